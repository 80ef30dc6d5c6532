"""The table of the calls that can be served: where each lives, what serves it, and what it costs in its host."""

import enum
from collections.abc import Iterator
from typing import NamedTuple

DATA_KEYWORDS = "a", "x", "data", "input", "volume"  # what the hosts' functions call their data


class Cost(enum.Enum):
    """Roughly the seconds that a host takes for each element. `benchmarks/accelerating.py` measures them."""

    EXTREME = 0.5e-9  # a vectorised minimum or maximum
    SCAN = 1.5e-9  # one pass, an element at a time
    SUM = 5e-9
    SELECTION = 25e-9
    REPEATED = 100e-9  # a selection for each window, each group or each pass of clipping


class Rounding(enum.Enum):
    """How far a sound answer may lie from the host's."""

    NONE = enum.auto()  # The result is an element, or an index.
    ONCE = enum.auto()  # It lies between two elements.
    ACCUMULATED = enum.auto()


class Target(NamedTuple):
    """One function or method of a host."""

    name: str  # as the report shows it
    module: str
    path: str  # within the module: a function's name, or "Class.method"
    adapter: str  # the function in `serve/` that gives its answer, as "module.function"
    cost: Cost
    rounding: Rounding
    data: str = ""  # A method finds its data in this attribute of `self`; by default `self` is the data.
    data_place: int = 0  # of the data among the positional arguments

    @property
    def is_method(self) -> bool:
        return "." in self.path

    @property
    def calls_others(self) -> bool:
        """Tell whether the host's own code may call another target."""
        if self.module == "numpy":
            return self.path in ("nanmedian", "nanquantile", "nanpercentile", "nanstd")
        return self.module != "bottleneck"


def _functions(module: str, adapters: str, cost: Cost, rounding: Rounding, names: str) -> Iterator[Target]:
    """List functions whose adapters have the same names."""
    for name in names.split():
        yield Target(f"{module}.{name}", module, name, f"{adapters}.{name}", cost, rounding)


def _numpy() -> Iterator[Target]:
    quantiles = "median nanmedian quantile nanquantile percentile nanpercentile"
    yield from _functions("numpy", "numpy", Cost.SELECTION, Rounding.ONCE, quantiles)
    yield from _functions("numpy", "numpy", Cost.SUM, Rounding.ACCUMULATED, "nansum nanmean nanvar nanstd")
    yield from _functions("numpy", "numpy", Cost.EXTREME, Rounding.NONE, "nanmin nanmax")
    yield from _functions("numpy", "numpy", Cost.SUM, Rounding.NONE, "nanargmin nanargmax")


def _scipy() -> Iterator[Target]:
    filters = "median_filter rank_filter percentile_filter"
    yield from _functions("scipy.ndimage", "scipy_filters", Cost.REPEATED, Rounding.NONE, filters)
    yield from _functions("scipy.signal", "scipy_filters", Cost.REPEATED, Rounding.NONE, "medfilt medfilt2d")
    statistics = "trim_mean median_abs_deviation iqr"
    yield from _functions("scipy.stats", "scipy_stats", Cost.SELECTION, Rounding.ACCUMULATED, statistics)
    yield from _functions("scipy.stats", "scipy_shapes", Cost.SUM, Rounding.ACCUMULATED, "skew kurtosis")


def _bottleneck() -> Iterator[Target]:
    for cost, rounding, names in [
        (Cost.SELECTION, Rounding.ONCE, "median nanmedian"),
        (Cost.SUM, Rounding.ACCUMULATED, "nanvar nanstd move_sum move_mean move_var move_std"),
        (Cost.SCAN, Rounding.ACCUMULATED, "nansum nanmean ss"),
        (Cost.SCAN, Rounding.NONE, "nanmin nanmax nanargmin nanargmax"),
        (Cost.SUM, Rounding.NONE, "move_min move_max move_argmin move_argmax"),
        (Cost.SELECTION, Rounding.ONCE, "move_median"),
    ]:
        yield from _functions("bottleneck", "bottleneck", cost, rounding, names)


def _astropy() -> Iterator[Target]:
    module = "astropy.stats"
    clipping = "sigma_clip sigma_clipped_stats"
    yield from _functions(module, "astropy_clipping", Cost.REPEATED, Rounding.ACCUMULATED, clipping)
    spreads = "median_absolute_deviation mad_std"
    yield from _functions(module, "astropy_spreads", Cost.SELECTION, Rounding.ACCUMULATED, spreads)
    yield Target(
        name="astropy.stats.SigmaClip",
        module=module,
        path="SigmaClip.__call__",
        adapter="astropy_clipping.clip_with",
        cost=Cost.REPEATED,
        rounding=Rounding.ACCUMULATED,
        data_place=1,
    )


def _xarray_methods(modules: str, suffix: str, adapters: str, data: str, methods: str) -> Iterator[Target]:
    """List the methods of a class that xarray has both for arrays and for Datasets."""
    for module in modules.split():
        for kind in ("DataArray", "Dataset"):
            for method in methods.split():
                path = f"{kind}{suffix}.{method}"
                is_spread = method in ("std", "var")
                rounding = Rounding.ACCUMULATED if is_spread else Rounding.ONCE
                cost = Cost.SUM if is_spread else Cost.SELECTION
                yield Target(f"xarray.{path}", module, path, f"{adapters}_{method}", cost, rounding, data)


def _xarray() -> Iterator[Target]:
    basic = "median std var"
    yield from _xarray_methods("xarray", "", "xarray_reductions.whole", "", basic)
    # The quantiles of an array and of a Dataset are those of each variable.
    adapter = "xarray_reductions.variable_quantile"
    yield Target("xarray.Variable.quantile", "xarray", "Variable.quantile", adapter, Cost.REPEATED, Rounding.ONCE)
    windows = "xarray.computation.rolling xarray.core.rolling"  # The second is its name before 2025.3.
    yield from _xarray_methods(windows, "Rolling", "xarray_windows.rolling", "obj", basic)
    yield from _xarray_methods(windows, "Coarsen", "xarray_windows.coarsened", "obj", basic)
    for module, suffix in [("xarray.core.groupby", "GroupBy"), ("xarray.core.resample", "Resample")]:
        yield from _xarray_methods(module, suffix, "xarray_groups.grouped", "_obj", f"{basic} quantile")


def _pandas() -> Iterator[Target]:
    for method in ("median", "quantile"):
        path = f"Rolling.{method}"
        adapter = f"pandas.rolling_{method}"
        yield Target(f"pandas.{path}", "pandas.core.window.rolling", path, adapter, Cost.REPEATED, Rounding.ONCE, "obj")


TARGETS = [*_numpy(), *_scipy(), *_bottleneck(), *_astropy(), *_xarray(), *_pandas()]
