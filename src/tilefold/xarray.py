"""Every statistic for xarray objects, by dimension name, eager or lazy."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Protocol, TypeVar

from numpy.typing import DTypeLike

from tilefold.core.statistic import Statistic
from tilefold.modes import ReduceMode
from tilefold.stats import STATISTICS, by_mode
from tilefold.stats.medians import MedianResult
from tilefold.stats.positions import Selected
from tilefold.stats.robust import Clipped

try:
    import xarray as xr
except ImportError as error:
    raise ImportError(
        "tilefold.xarray needs xarray; install tilefold's `xarray` extra, or pip install xarray"
    ) from error

from tilefold.api.labelled import MADE_UNTRUE, Dims, apply
from tilefold.api.labelled_windows import grouped, moving

__all__ = ["grouped", "moving", "reduce", *STATISTICS]
grouped.__module__ = moving.__module__ = __name__  # so that pickles outlive a move of the private module

_Labelled = TypeVar("_Labelled", xr.DataArray, xr.Dataset)


def reduce(
    x: _Labelled,
    mode: ReduceMode | int | str,
    dim: Dims = None,
    *,
    where: xr.DataArray | None = None,
    skipna: bool = False,
    dtype: DTypeLike | None = None,
    keep_attrs: bool = True,
) -> _Labelled:
    """`tilefold.reduce` over the dimensions `dim`, or all. Unlike xarray's own, it skips NaN only if asked."""
    result: _Labelled = apply(by_mode(mode), x, dim, where, keep_attrs, skipna=skipna, dtype=dtype)
    return result


def _signature(statistic: Statistic) -> Signature:
    required = [
        "x",
        *["weights"] * statistic.takes_weights,
        *(own.name for own in statistic.all_options if own.is_required),
    ]
    keywords = {"where": None, **{own.name: own.default for own in statistic.options if not own.is_required}}
    if statistic.takes_dtype:
        keywords["dtype"] = None
    if statistic.outputs[0].scale in MADE_UNTRUE:
        keywords["keep_attrs"] = True
    return Signature(
        [
            *(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in required),
            Parameter("dim", Parameter.POSITIONAL_OR_KEYWORD, default=Parameter.empty if statistic.takes_dim else None),
            *(Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in keywords.items()),
        ]
    )


def _by_dimension(statistic: Statistic) -> Callable[..., object]:
    signature = _signature(statistic)

    def function(*arguments: object, **keywords: object) -> object:
        return apply(statistic, **signature.bind(*arguments, **keywords).arguments)

    function.__name__ = function.__qualname__ = statistic.name
    function.__doc__ = f"{statistic.summary}, over `dim`. See `tilefold.{statistic}`."
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


globals().update({name: _by_dimension(statistic) for name, statistic in STATISTICS.items()})

if TYPE_CHECKING:

    class _GivesLabelled(Protocol):
        def __call__(self, x: _Labelled, *arguments: object, **keywords: object) -> _Labelled: ...

    class _GivesMedianResult(Protocol):
        def __call__(self, x: _Labelled, dim: Dims, **keywords: object) -> MedianResult[_Labelled]: ...

    class _GivesSelected(Protocol):
        def __call__(self, x: _Labelled, k: int, dim: Dims, **keywords: object) -> Selected[_Labelled]: ...

    class _GivesClipped(Protocol):
        def __call__(self, x: _Labelled, dim: Dims = None, **keywords: object) -> Clipped[_Labelled]: ...

    nanmedian_dim: _GivesMedianResult
    median_dim: _GivesMedianResult
    kthvalue: _GivesSelected
    topk: _GivesSelected
    sigma_clipped: _GivesClipped

    def __getattr__(name: str) -> _GivesLabelled: ...
