"""The paragraphs that several functions' docstrings share. A line such as `{axis, keepdims}` there stands for them."""

from tilefold.docstrings import parameters_in, sharing

_PARAMETERS = """
x : array_like
    The input, which is never changed. It may be a NumPy, masked or Dask array,
    or a tensor. A list of those stands for their stack.
axis : int or sequence of int, optional
    The axes to reduce. By default all are reduced.
dim : int, default -1
    The one axis to work along. An input with no axes takes 0 or -1.
keepdims : bool, default False
    Whether the reduced axes stay in the result, with length 1.
keepdim : bool, default False
    Whether `dim` stays in the result, with length 1.
dtype : dtype, optional
    The result's type. It never narrows the arithmetic: the result is converted
    once, at the end.
out : array, optional
    Receives the result, and is returned. It must have the result's type and shape.
where : array_like of bool, optional
    Only the elements where this is true are used. It broadcasts to `x`.
skipna : bool, default False
    Whether to ignore NaN. Otherwise a NaN makes its slice's result NaN.
    An infinity is a value either way.
fill_value : number, optional
    The result of a slice that a mask, skipped NaN or a length of 0 leaves empty.
    It must fit the result's type. See :ref:`docs/api:When nothing is left` for the default.
initial : number, optional
    Joins every slice as one more element. It is rounded to a float input's type,
    and must fit an integer one. With neither this nor `fill_value`, an axis of
    length 0 is a ValueError.
ddof : float, default 0
    The divisor is the number of elements less this. Pass 1 for a sample.
q : float or array_like of float
    The quantiles, from 0 to 1. One that is narrower than float64 stands for the
    shortest decimal that rounds to it, so float32 0.7 is 0.7.
method : str, optional
    Any of the thirteen methods of `numpy.quantile`. "lower", "higher", "nearest",
    "inverted_cdf" and "closest_observation" pick an element. The others
    interpolate in float64, with no overflow, and beside an infinity give it.
    The default is "linear". With weights it is "inverted_cdf", and can be no other.
bias : bool, default True
    With False, the result is corrected for the size of the sample, if it has
    enough elements: 3 for the skewness, and 4 for the kurtosis.
bands : int
    The axis of each observation's coordinates.
statistic : str
    One of "sum", "mean", "prod", "min", "max", "absmax", "asum", "sumsquare",
    "l2norm", "count", "var", "std", "skew", "kurtosis", "median", "quantile",
    "mad", "trimmed_mean", "argmin" and "argmax", in any letter case.
"""

_OTHERS = {
    "out_pair": """\
out : pair of arrays, optional
    Receives the values and the indices. Each must have its result's type and shape.""",
    "repeats": """\
weights : array_like, optional
    How many times each element counts, which may be a fraction. Weights with the
    shape of the reduced axes lie along those, and others broadcast to `x`.
    0 hides an element, and a negative or NaN weight is a ValueError.""",
    "skipna_in_scope": """\
skipna : bool, default True
    Whether to ignore NaN. Otherwise a NaN makes its result NaN, or wins an index.
    "count", "mad" and "trimmed_mean" always ignore it.""",
    "observations": """\
axis : int
    The axis that numbers the observations.""",
    "shape": """\
array
    Floats keep their type, and integers give float64. It is NaN, with no warning,
    if the slice is constant or has an infinity.""",
    "one_axis": """\
axis : int, optional
    The one axis to search. By default the index counts in the flattened array,
    in C order. An axis of length 0 is a ValueError.""",
    "skipna_of_positions": """\
skipna : bool, default False
    Whether to ignore NaN. Otherwise the first NaN wins.""",
    "exact_integers": """\
Raises
------
OverflowError
    If an integer result, which is always exact, does not fit 64 bits.
    Pass `dtype="f8"` for the nearest float.""",
    "lower_median": """\
MedianResult
    `values` has the input's type. `indices` is int64, and counts along `dim`.

Raises
------
ValueError
    If `dim` has length 0, and there is no `fill_value`.""",
    "position": """\
array
    The int64 indices, or -1 where nothing is left. Of equal values the first
    wins, and -0 equals +0.""",
    "quantiles": """\
array
    The axes of `q` come first. Integers give float64, unless `method` picks
    an element.""",
    "selected": """\
Selected
    `values` has the input's type, and `indices` is int64. -0 ties with +0.
    A place that a mask leaves unfilled has the index -1, and the value of an
    empty `tilefold.max`.""",
}

documented = sharing(parameters_in(_PARAMETERS) | _OTHERS)
