"""Leave dates, durations, complex numbers and text to xarray's own methods, since the engine has no such types."""

import xarray as xr

from tilefold.dtypes import is_supported
from tilefold.xarray.alignment import aligned
from tilefold.xarray.arguments import Job
from tilefold.xarray.attributes import still_true
from tilefold.xarray.scope import Scope
from tilefold.xarray.storage import MARKER_NAMES, PACKING_NAMES, numbers_in

# What xarray computes besides a count, for each of NumPy's kinds of type.
_METHODS = {
    "M": ("min", "max", "mean"),
    "m": ("min", "max", "mean", "median", "sum"),
    "c": ("mean", "sum", "prod", "var", "std"),
    "U": ("min", "max"),
}


def suits_the_engine(array: xr.DataArray) -> bool:
    return is_supported(getattr(array.dtype, "numpy_dtype", array.dtype))


def _decoded(array: xr.DataArray) -> xr.DataArray:
    """Apply the markers and the packing of complex numbers."""
    attrs = array.attrs
    if attrs.keys().isdisjoint((*MARKER_NAMES, *PACKING_NAMES)):
        return array
    markers = [marker for name in MARKER_NAMES if name in attrs for marker in numbers_in(attrs[name])]
    decoded: xr.DataArray = array.where(~array.isin(markers)) * attrs.get("scale_factor", 1) + attrs.get(
        "add_offset", 0
    )
    decoded.attrs = {name: value for name, value in attrs.items() if name not in (*MARKER_NAMES, *PACKING_NAMES)}
    return decoded


def by_xarray(job: Job, array: xr.DataArray, scope: Scope) -> xr.Variable | None:
    """Return the result, or None if xarray cannot compute it for this variable."""
    method = job.statistic.name.removeprefix("nan")
    holds_cftime = array.dtype == object and hasattr(array, "dt")
    kind = "M" if holds_cftime else array.dtype.kind
    if job.weights is not None or (method != "count" and method not in _METHODS.get(kind, ())):
        return None
    if kind == "c":
        array = _decoded(array)
    if job.where is not None:
        if any(size > 1 and name not in array.dims for name, size in job.where.sizes.items()):
            return None
        if not job.skipna:
            return None  # A hidden element becomes NaN or NaT here, and could not be told from a missing one.
        mask = aligned(job.where, array, "where")
        array = array.where(mask.isel({dim: 0 for dim, size in mask.sizes.items() if size == 1}))
    options = {name: value for name, value in job.options.items() if name == "ddof"}
    if method != "count":
        options.update(skipna=job.skipna, keep_attrs=job.keep_attrs)
    else:
        options.update(keep_attrs=False)
    result = scope.by_xarray(method, array, options)
    if result is None:
        return None
    attrs = still_true(result.attrs, job.statistic.outputs[0].scale)
    if job.min_count > 0 and (counts := scope.by_xarray("count", array, {})) is not None:
        result = result.where(counts >= job.min_count)  # type: ignore[no-untyped-call]
    return xr.Variable(result.dims, result.data, attrs)
