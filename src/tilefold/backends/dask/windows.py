"""Moving windows of Dask arrays, as lazy Dask arrays."""

from functools import partial

import dask.array as da
import numpy as np

from tilefold.backends.array.moving import check_no_window_is_empty
from tilefold.backends.dask import spans
from tilefold.backends.dask.inputs import Lazy, broadcast_alike, compute_chunk, meta_of, with_whole_axes
from tilefold.core.call import Call, Request
from tilefold.core.scopes import Window
from tilefold.core.statistic import Numbers, Scale
from tilefold.dtypes import I64, Array, integer_range

_NO_OFFSET = integer_range(I64)[0]  # stands for an index of -1 while indices are relative


def moving(request: Request, window: Window, call: Call, arrays: list[Lazy]) -> Lazy:
    """Let each chunk borrow a window's reach from its neighbours. Its own edges then spoil only what is trimmed off."""
    if call.leading_shape:
        return _for_each_quantile(request, window, call, arrays)
    if window.spans is not None:
        return spans.moving(request, window, call, broadcast_alike(arrays), _meta(call, arrays[0]))
    reaches = window.reaches
    too_short = [axis for axis, reach in enumerate(reaches) if 2 * reach >= call.input_shape[axis]]
    arrays = broadcast_alike(with_whole_axes(arrays, too_short))
    data = arrays[0]
    meta = _meta(call, data)
    overlapping = partial(
        da.map_overlap,
        depth={axis: reach if data.numblocks[axis] > 1 else 0 for axis, reach in enumerate(reaches)},
        boundary="periodic" if window.edges == "wrap" else "none",
        align_arrays=False,
    )

    if call.statistic.outputs[0].scale is Scale.INDEX:
        # A chunk does not know where it starts, so it tells how far each index lies from its window's own element.
        (axis,) = call.axes
        offsets = overlapping(partial(_offsets_in_chunk, request, axis), *arrays, meta=meta)
        length = call.input_shape[axis]
        positions = _along(da.arange(length, chunks=(offsets.chunks[axis],)), axis, data.ndim)
        return da.map_blocks(partial(_indices_from, length), offsets, positions, meta=meta)
    if call.lacks_value_of_nothing and len(arrays) > 1 and not np.ma.isMaskedArray(meta):
        # An empty window is no error in the part that is trimmed off, so it is masked until after the trimming.
        masked = overlapping(partial(_with_empty_masked, request), *arrays, meta=np.ma.asarray(meta))
        return masked.map_blocks(partial(_unmasked, call), meta=meta)
    return overlapping(partial(_of_chunk, request), *arrays, meta=meta)


def _for_each_quantile(request: Request, window: Window, call: Call, arrays: list[Lazy]) -> Lazy:
    assert request.leading is not None
    shape = (*call.leading_shape, *call.shape)
    of_one = call._replace(leading_shape=())
    each = [moving(request._replace(leading=Numbers((), (q,))), window, of_one, arrays) for q in request.leading.flat]
    return da.stack(each).reshape(shape) if each else da.empty(shape, dtype=call.dtypes[0])


def _meta(call: Call, data: Lazy) -> Array:
    can_be_masked = call.statistic.outputs[0].scale is not Scale.COUNT
    return meta_of(data, data.ndim, call.dtypes[0], can_be_masked)


def _of_chunk(request: Request, x: Array, where: Array | None = None) -> Array:
    return compute_chunk(request, x, *([] if where is None else [where]))[0]


def _along(positions: Lazy, axis: int, ndim: int) -> Lazy:
    """Lay a series along one axis, so that it broadcasts over the others."""
    return positions[tuple(slice(None) if other == axis else None for other in range(ndim))]


def _offsets_in_chunk(request: Request, axis: int, x: Array, where: Array | None = None) -> Array:
    result = _of_chunk(request, x, where)
    indices = np.ma.getdata(result)
    indices[...] = np.where(indices < 0, _NO_OFFSET, indices - _along(np.arange(x.shape[axis]), axis, x.ndim))
    return result


def _indices_from(length: int, offsets: Array, positions: Array) -> Array:
    result = offsets.copy()
    indices = np.ma.getdata(result)
    # Only a window whose edges wrap can point past an end.
    indices[...] = np.where(indices == _NO_OFFSET, -1, (indices + positions) % length)
    return result


def _with_empty_masked(request: Request, x: Array, where: Array) -> Array:
    return _of_chunk(request, np.ma.asarray(x), where)


def _unmasked(call: Call, found: Array) -> Array:
    check_no_window_is_empty(np.ma.getmaskarray(found), call)
    return np.asarray(found)
