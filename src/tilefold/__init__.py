"""Fast, accurate reductions, NaN-ignoring medians with indices, and partial tile addition."""

from tilefold.cpu.runtime.threads import get_num_threads, set_num_threads
from tilefold.modes import ReduceMode
from tilefold.ops.median import MedianResult, median, median_dim, nanmedian, nanmedian_dim
from tilefold.ops.named import asum, l2norm, max, mean, min, prod, sum, sumsquare
from tilefold.ops.partadd import partadd
from tilefold.ops.reduce import reduce

__version__ = "0.1.0"

__all__ = [
    "MedianResult",
    "ReduceMode",
    "asum",
    "get_num_threads",
    "l2norm",
    "max",
    "mean",
    "median",
    "median_dim",
    "min",
    "nanmedian",
    "nanmedian_dim",
    "partadd",
    "prod",
    "reduce",
    "set_num_threads",
    "sum",
    "sumsquare",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # so that pickles outlive a move of the private modules
