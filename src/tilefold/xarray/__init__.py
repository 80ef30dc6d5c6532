"""Every statistic for xarray objects, by dimension name, eager or lazy.

A DataArray gives a DataArray, and a Dataset gives a Dataset. See :doc:`/docs/dask-xarray`
for missing elements, packed variables, units and attributes.
"""

# `reductions`, `windows` and `groups` each give a result its dimensions and coordinates. They leave the numbers to
# `values`, which sees to missing elements, packing and units in the same way for all three.

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, TypeVar

from tilefold.stats import STATISTICS
from tilefold.stats.medians import MedianResult
from tilefold.stats.positions import Selected
from tilefold.stats.robust import Clipped

try:
    import xarray as xr
except ImportError as error:
    raise ImportError(
        "tilefold.xarray needs xarray; install tilefold's `xarray` extra, or pip install xarray"
    ) from error

from tilefold.xarray.arguments import Dims
from tilefold.xarray.centres import geomedian, medoid
from tilefold.xarray.groups import grouped
from tilefold.xarray.signatures import function_for, reduce
from tilefold.xarray.windows import moving

__all__ = ["geomedian", "grouped", "medoid", "moving", "reduce", *STATISTICS]

globals().update({name: function_for(statistic) for name, statistic in STATISTICS.items()})

# A pickle names a function's module, so this must be the public one.
for _name in __all__:
    globals()[_name].__module__ = __name__

if TYPE_CHECKING:
    _Labelled = TypeVar("_Labelled", xr.DataArray, xr.Dataset)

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
