"""The example in each statistic's docstring. It follows the lines in `shared_docs` that make `rain`."""

_TEXT = """
mean
>>> tx.mean(rain, "time").values
array([4., 4.])

max
>>> tx.max(rain, "time").values
array([8., 6.])

min
>>> tx.min(rain, "time").values
array([1., 2.])

prod
>>> tx.prod(rain, "time").values
array([24., 48.])

sum
>>> tx.sum(rain, "time", where=rain > 3, min_count=2).values
array([nan, 10.])

sumsquare
>>> tx.sumsquare(rain, "time").values
array([74., 56.])

asum
>>> tx.asum(rain - 4, "time").values
array([8., 4.])

l2norm
>>> tx.l2norm(rain, "time").round(2).values
array([8.6 , 7.48])

absmax
>>> tx.absmax(rain - 5, "time").values
array([4., 3.])

average
>>> tx.average(rain, xr.DataArray([2.0, 1.0, 1.0], dims="time"), "time").values
array([3.25, 4.  ])

count
>>> tx.count(rain, "time", where=rain > 3).values
array([1, 2])

skew
>>> tx.skew(rain, "time").round(3).values
array([0.47, 0.  ])

kurtosis
>>> tx.kurtosis(rain).round(3).item()
-1.08

var
>>> tx.var(rain, "time", ddof=1).values
array([13.,  4.])

std
>>> tx.std(rain, "site").values
array([1.5, 3. , 1.5])

nanmedian
>>> tx.nanmedian(rain.where(rain < 8), "time").values
array([2., 4.])

median
>>> tx.median(rain, "time").values
array([3., 4.])

nanmedian_dim
>>> values, indices = tx.nanmedian_dim(rain.where(rain < 8), "time")
>>> values.values, indices.values
(array([1., 4.]), array([0, 0]))

median_dim
>>> tx.median_dim(rain, "time").indices.values
array([2, 0])

nanquantile
>>> tx.nanquantile(rain.where(rain < 8), 0.75, "time").values
array([2.5, 5. ])

quantile
>>> tx.quantile(rain, [0.25, 0.75], "time").sel(quantile=0.75).values
array([5.5, 5. ])

argmax
>>> tx.argmax(rain, "time").values
array([1, 2])

argmin
>>> tx.argmin(rain, "time").values
array([0, 1])

kthvalue
>>> tx.kthvalue(rain, 2, "time").indices.values
array([2, 0])

topk
>>> tx.topk(rain, 2, "time").indices.values
array([[1, 2],
       [2, 0]])

mad
>>> tx.mad(rain, "time").values
array([2., 2.])

trimmed_mean
>>> tx.trimmed_mean(rain, 0.2).item()
3.75

sigma_clipped
>>> tx.sigma_clipped(rain, "time", sigma=1.5, spread="mad").mean.values
array([2., 4.])
"""

# Each paragraph is a statistic's name on one line, and then its example.
EXAMPLES = dict(paragraph.split("\n", 1) for paragraph in _TEXT.strip().split("\n\n"))
