"""`SigmaClip`, `sigma_clip` and `sigma_clipped_stats` of `astropy.stats`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import astropy.stats
import numpy as np
from astropy.utils.exceptions import AstropyUserWarning

from tilefold.api.dispatch import compute
from tilefold.core.arguments import reduced_axes
from tilefold.core.blocks import Block, blocks
from tilefold.core.statistic import Statistic
from tilefold.dtypes import BOOL, F64, Array, DType
from tilefold.hosts.answers import Declined, Warned
from tilefold.hosts.serve import arrays
from tilefold.hosts.serve.astropy_inputs import Data, parts_of
from tilefold.stats.robust import SIGMA_CLIPPED, Clipped

# Here an element that one pass has rejected stays out, though later bounds would hold it. So the results' bounds are
# the narrowest of all passes. astropy's statistics of a whole array follow this rule.
CLIPPED_FOR_GOOD = replace(SIGMA_CLIPPED, fixed={"skipna": True, "takes_back": False})

_INVALID_VALUES = "Input data contains invalid values (NaNs or infs), which were automatically clipped."
_SPREADS = {"std": "std", "mad_std": "mad"}
# The engine has six results for each slice, where astropy has two. Blocks bound that, and keep the masking in cache.
_BLOCK_ELEMENTS = 1 << 20
_LEAST_BLOCKS = 4
_SMALLEST_BLOCK_ELEMENTS = 1 << 14


class _Clipping(NamedTuple):
    """An input, and how to clip it."""

    data: Data
    axes: tuple[int, ...] | None  # None is astropy's way for a whole array, which has rules of its own.
    options: Mapping[str, object]  # for the engine
    warnings: list[Warning]

    def of_block(self, block: Block, statistic: Statistic, dtype: DType | None = None) -> Clipped[Array]:
        """Clip the slices in a block. The results keep their axes, so that they broadcast against it."""
        found = compute(statistic, self.data.for_engine[block], self.axes, True, dtype, None, None, **self.options)
        clipped = Clipped(*map(np.ma.getdata, found))
        if not clipped.count.all() and np.isfinite(clipped.lower[clipped.count == 0]).any():
            raise Declined("a slice of which clipping leaves nothing")
        return clipped

    def blocks(self) -> Iterator[tuple[Block, Block]]:
        """Give each block of the input, with that of the results."""
        x = self.data.values
        axes = range(x.ndim) if self.axes is None else self.axes
        kept = sorted(set(range(x.ndim)) - set(axes), key=lambda axis: abs(x.strides[axis]))
        elements = max(_SMALLEST_BLOCK_ELEMENTS, min(_BLOCK_ELEMENTS, x.size // _LEAST_BLOCKS))
        for block in blocks(x.shape, kept, elements // arrays.slice_length(x.shape, self.axes)):
            yield block, tuple(slice(None) if axis in axes else cut for axis, cut in enumerate(block))

    def new_result(self, dtype: DType) -> Array:
        shape = self.data.values.shape
        return np.empty(
            [1 if self.axes is None or axis in self.axes else size for axis, size in enumerate(shape)], dtype
        )

    def as_returned(self, result: Array) -> Any:
        return self.data.with_unit(result.squeeze(self.axes)[()])


def _clipping(clipper: Any, data: Any, axis: object) -> _Clipping:
    if clipper.grow:
        raise Declined("grow=")
    if not (type(clipper.cenfunc) is str and type(clipper.stdfunc) is str):
        raise Declined("a function as cenfunc= or stdfunc=")
    sigmas = arrays.as_real(clipper.sigma_lower, "sigma"), arrays.as_real(clipper.sigma_upper, "sigma")
    if not all(0 < sigma < math.inf for sigma in sigmas):
        raise Declined("sigma= that is not positive and finite")
    maxiters = None if clipper.maxiters == math.inf else arrays.as_whole(clipper.maxiters, "maxiters")
    options = {"sigma": sigmas, "maxiters": maxiters, "center": clipper.cenfunc, "spread": _SPREADS[clipper.stdfunc]}

    if any(kind.__name__ == "NDDataArray" for kind in type(data).__mro__):  # such as CCDData
        data = np.asanyarray(data)
    parts = parts_of(data)
    x = parts.values
    axes = None if axis is None else reduced_axes(arrays.as_axes(axis), x.ndim)
    return _Clipping(parts, axes, options, _warnings_for(parts, axes))


def _warnings_for(data: Data, axes: tuple[int, ...] | None) -> list[Warning]:
    x = data.values
    if x.dtype.kind != "f":
        return []
    # Along axes astropy computes in float64, and otherwise in the input's type.
    limit = arrays.limit_for_squares(x.dtype if axes is None else F64, arrays.slice_length(x.shape, axes))
    largest = arrays.largest_magnitude(data.for_engine)
    if math.isfinite(largest):
        if largest > limit:
            raise Declined("values near the limit of their type")
        return []
    if arrays.largest_magnitude_of_valid(data.for_engine) > limit:
        arrays.check_within(data.for_engine, limit, where=np.isfinite(x))
    return [AstropyUserWarning(_INVALID_VALUES)]


def _mark_rejected(rejected: Array, clipping: _Clipping, block: Block, clipped: Clipped[Array]) -> None:
    """The bounds are finite, so NaN and infinities lie outside them too."""
    x = clipping.data.values[block]
    np.greater_equal(x, clipped.lower, out=rejected)
    rejected &= x <= clipped.upper
    np.logical_not(rejected, out=rejected)
    if clipping.data.hidden is not None:
        rejected |= clipping.data.hidden[block]


def _along_axes(clipping: _Clipping, masked: bool, return_bounds: bool, copy: bool) -> Any:
    data = clipping.data
    x = data.values
    if not masked and x.dtype.kind != "f":
        raise Declined("integers with masked=False")  # The result's type differs between versions.
    if not (masked or copy or x.flags.writeable):
        raise Declined("read-only input with copy=False")
    rejected = np.empty_like(x, BOOL)
    bounds = [clipping.new_result(F64) for _ in range(2 if return_bounds else 0)]
    for block, of_results in clipping.blocks():
        clipped = clipping.of_block(block, SIGMA_CLIPPED, F64 if return_bounds else None)
        _mark_rejected(rejected[block], clipping, block, clipped)
        for bound, values in zip(bounds, (clipped.lower, clipped.upper), strict=False):
            bound[of_results] = values

    if masked:
        result: Array = np.ma.array(x, mask=rejected, copy=copy)
    else:
        copied_type = arrays.type_from(astropy.stats.sigma_clip, x.dtype, axis=1, masked=False)
        result = x.astype(copied_type) if copy else x
        np.copyto(result, np.nan, where=rejected)
    return (data.with_unit(result), *map(clipping.as_returned, bounds)) if return_bounds else data.with_unit(result)


def _of_whole(clipping: _Clipping, given: Any, masked: bool, return_bounds: bool, copy: bool) -> Any:
    data = clipping.data
    x = data.values
    if data.unit is not None and masked:
        raise Declined("a Quantity with masked=True and no axis")
    if masked and not copy and np.ma.isMaskedArray(given):
        raise Declined("a masked array with copy=False and no axis")  # Its own mask is then changed.
    if return_bounds and _class_of_lone_statistics(F64, is_whole=True) is float:
        raise Declined("return_bounds= with no axis, in this astropy")
    ((everything, _),) = clipping.blocks()
    last = clipping.of_block(everything, SIGMA_CLIPPED) if masked or return_bounds else None
    clipped = last if masked and last is not None else clipping.of_block(everything, CLIPPED_FOR_GOOD)
    if not clipped.count.all():
        raise Declined("no valid element")
    rejected = np.empty(x.shape, BOOL)
    _mark_rejected(rejected, clipping, everything, clipped)
    if masked:
        result = np.ma.array(given if np.ma.isMaskedArray(given) else x, copy=copy)
        result.mask = rejected
    else:
        result = data.with_unit(x[np.logical_not(rejected, out=rejected)])
    if last is None or not return_bounds:
        return result
    return result, clipping.as_returned(last.lower), clipping.as_returned(last.upper)


def clip_with(self: Any, data: Any, axis: object, masked: object, return_bounds: object, copy: object) -> Warned:
    if type(self) is not astropy.stats.SigmaClip:
        raise Declined("a subclass of SigmaClip")
    flags = {"masked": masked, "return_bounds": return_bounds, "copy": copy}
    wanted = {name: arrays.as_flag(flag, name) for name, flag in flags.items()}
    clipping = _clipping(self, data, axis)
    if clipping.axes is None:
        return Warned(_of_whole(clipping, data, **wanted), clipping.warnings)
    if clipping.data.unit is not None and masked:
        raise Declined("a Quantity with masked=True")
    return Warned(_along_axes(clipping, **wanted), clipping.warnings)


def sigma_clip(
    data: object,
    sigma: object,
    sigma_lower: object,
    sigma_upper: object,
    maxiters: object,
    cenfunc: object,
    stdfunc: object,
    axis: object,
    masked: object,
    return_bounds: object,
    copy: object,
    grow: object,
) -> Warned:
    clipper = _clipper(sigma, sigma_lower, sigma_upper, maxiters, cenfunc, stdfunc, grow)
    return clip_with(clipper, data, axis, masked, return_bounds, copy)


def _clipper(
    sigma: object, lower: object, upper: object, maxiters: object, cenfunc: object, stdfunc: object, grow: object
) -> Any:
    """Let astropy itself read these, since it takes a 0 to mean a default."""
    return astropy.stats.SigmaClip(
        sigma=sigma,
        sigma_lower=lower,
        sigma_upper=upper,
        maxiters=maxiters,
        cenfunc=cenfunc,
        stdfunc=stdfunc,
        grow=grow,
    )


def sigma_clipped_stats(
    data: Any,
    mask: Any,
    sigma: object,
    sigma_lower: object,
    sigma_upper: object,
    maxiters: object,
    cenfunc: object,
    stdfunc: object,
    std_ddof: object,
    axis: object,
    grow: object,
) -> Warned:
    if mask is not None:
        is_plain_mask = type(mask) is np.ndarray and (mask.shape, mask.dtype) == (np.shape(data), BOOL)
        if not is_plain_mask or type(data) not in (np.ndarray, np.memmap, np.ma.MaskedArray):
            raise Declined("mask= that is not plain, or beside a unit")
        data = np.ma.MaskedArray(data, mask)
    ddof = arrays.as_whole(std_ddof, "std_ddof")
    clipping = _clipping(_clipper(sigma, sigma_lower, sigma_upper, maxiters, cenfunc, stdfunc, grow), data, axis)
    is_whole = clipping.axes is None
    dtype = arrays.type_from(
        astropy.stats.sigma_clipped_stats, clipping.data.values.dtype, axis=None if is_whole else 1
    )

    mean, median, std = results = [clipping.new_result(dtype) for _ in range(3)]
    for block, of_results in clipping.blocks():
        clipped = clipping.of_block(block, CLIPPED_FOR_GOOD if is_whole else SIGMA_CLIPPED, F64)
        if clipped.count.min() <= max(ddof, 0):
            raise Declined("a slice with too few valid elements")  # Its warnings depend on bottleneck.
        mean[of_results] = clipped.mean
        median[of_results] = clipped.median
        std[of_results] = clipped.std * np.sqrt(clipped.count / (clipped.count - ddof)) if ddof else clipped.std
    returned = tuple(map(clipping.as_returned, results))
    if isinstance(returned[0], np.generic):
        returned = tuple(map(_class_of_lone_statistics(clipping.data.values.dtype, is_whole), returned))
    return Warned(returned, clipping.warnings)


@cache
def _class_of_lone_statistics(dtype: DType, is_whole: bool) -> type:
    """Before version 7, astropy passes on bottleneck's plain floats."""
    mean, _, _ = astropy.stats.sigma_clipped_stats(np.arange(3).astype(dtype), axis=None if is_whole else 0)
    return type(mean)
