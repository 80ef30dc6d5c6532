"""Gather the array API, which the package loads on first use."""

from tilefold.api.addition import partadd
from tilefold.api.centres import geomedian, medoid
from tilefold.api.groups import grouped
from tilefold.api.medians import median, median_dim, nanmedian, nanmedian_dim, nanquantile, quantile
from tilefold.api.positions import argmax, argmin, kthvalue, topk
from tilefold.api.reductions import absmax, asum, average, count, l2norm, max, mean, min, prod, reduce, sum, sumsquare
from tilefold.api.robust import mad, sigma_clipped, trimmed_mean
from tilefold.api.shapes import kurtosis, skew
from tilefold.api.spreads import std, var
from tilefold.api.windows import median_filter, moving
from tilefold.cpu.runtime.threads import get_num_threads, set_num_threads
from tilefold.modes import ReduceMode
from tilefold.stats.medians import MedianResult
from tilefold.stats.positions import Selected
from tilefold.stats.robust import Clipped

__all__ = [
    "Clipped",
    "MedianResult",
    "ReduceMode",
    "Selected",
    "absmax",
    "argmax",
    "argmin",
    "asum",
    "average",
    "count",
    "geomedian",
    "get_num_threads",
    "grouped",
    "kthvalue",
    "kurtosis",
    "l2norm",
    "mad",
    "max",
    "mean",
    "median",
    "median_dim",
    "median_filter",
    "medoid",
    "min",
    "moving",
    "nanmedian",
    "nanmedian_dim",
    "nanquantile",
    "partadd",
    "prod",
    "quantile",
    "reduce",
    "set_num_threads",
    "sigma_clipped",
    "skew",
    "std",
    "sum",
    "sumsquare",
    "topk",
    "trimmed_mean",
    "var",
]

for _name in __all__:
    globals()[_name].__module__ = "tilefold"  # so that pickles outlive a move of the private modules
