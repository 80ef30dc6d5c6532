"""Fast, accurate statistics of large arrays, over whole axes, in moving windows and in groups.

The functions take NumPy, masked and Dask arrays, PyTorch tensors, and lists of
those. A result is of the input's kind, which the signatures call `AnyArray`.
With no axes left, a NumPy result is a scalar.

`tilefold.xarray` has the statistics by dimension name, and `tilefold.numpy` has
NumPy's own signatures. `accelerate` serves the calls of other libraries.
"""

from typing import TYPE_CHECKING

from tilefold import interrupts

__version__ = "0.1.0"

__all__ = [
    "Clipped",
    "MedianResult",
    "ReduceMode",
    "Selected",
    "absmax",
    "accelerate",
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

if TYPE_CHECKING:
    from tilefold.api.public import *  # noqa: F403
    from tilefold.hosts.speedup import accelerate
else:
    # Everything is loaded on first use. A script that is only accelerated then starts without NumPy or the engine.
    def __getattr__(name: str) -> object:
        if name == "accelerate":
            names = {name: interrupts.load("tilefold.hosts.speedup").accelerate}
        elif name in ("load_ipython_extension", "unload_ipython_extension"):
            names = {name: getattr(interrupts.load("tilefold.hosts.notebooks"), name)}
        elif name in __all__:
            public = interrupts.load("tilefold.api.public")
            names = {name: getattr(public, name) for name in public.__all__}
        else:
            raise AttributeError(f"module 'tilefold' has no attribute {name!r}")
        globals().update(names)
        return names[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
