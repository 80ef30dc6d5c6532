"""Moving windows and groups of Dask arrays, as lazy Dask arrays."""

from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np

from tilefold.backends.array import grouping as grouping_arrays
from tilefold.backends.array import moving as moving_arrays
from tilefold.backends.dask.inputs import Lazy, chunked_alike, lazy_inputs, meta_of, unknown_sizes
from tilefold.core.call import resolve
from tilefold.core.windows import Grouping, Moving
from tilefold.cpu.runtime.threads import on_this_thread_only
from tilefold.dtypes import Array, supported


def _inputs(x: object, where: object) -> list[Lazy]:
    data, *masks = lazy_inputs(x, where, None, keeps_na=False)
    if np.isnan(data.shape).any():
        raise unknown_sizes(data)
    return [data, *(da.broadcast_to(mask, data.shape, data.chunks) for mask in masks)]


def _on_a_chunk(run: Callable[[Array, Array | None], Array], x: Array, where: Array | None = None) -> Array:
    with on_this_thread_only():
        return run(x, where)


def _with_empty_masked(spec: Moving, x: Array, where: Array | None) -> Array:
    return moving_arrays.run(spec, np.ma.asarray(x), where)


def _unmasked(found: Array) -> Array:
    moving_arrays.check_something_is_left(np.ma.getmaskarray(found), found.dtype)
    return np.asarray(found)


def _with_whole_axes(arrays: list[Lazy], axes: list[int]) -> list[Lazy]:
    x = arrays[0]
    if any(x.numblocks[axis] > 1 for axis in axes):
        x = x.rechunk(
            {axis: -1 if axis in axes else "auto" if x.size else None for axis in range(x.ndim)}, method="tasks"
        )
    return chunked_alike(x, *arrays[1:])


def moving(spec: Moving, x: object, where: object) -> Lazy:
    """Each chunk borrows a window's reach from its neighbours. Its own edges then spoil only what is trimmed off."""
    arrays = _inputs(x, where)
    reaches = [size // 2 if spec.is_centred else size - 1 for size in spec.sizes]
    arrays = _with_whole_axes(
        arrays, [axis for axis, reach in enumerate(reaches) if 2 * reach >= arrays[0].shape[axis]]
    )
    data, dtype = arrays[0], spec.result_type(supported(arrays[0].dtype))
    depth = {axis: reach * (data.numblocks[axis] > 1) for axis, reach in enumerate(reaches)}
    meta = meta_of(data, data.ndim, dtype, spec.request is None or spec.request.statistic.name != "count")
    boundary = "periodic" if spec.edges == "wrap" else "none"
    moving_arrays.check_fill_value(spec, dtype)
    overlap = {"depth": depth, "boundary": boundary, "align_arrays": False}
    if where is None or np.ma.isMaskedArray(meta) or not moving_arrays.lacks_value_of_nothing(spec, dtype):
        return da.map_overlap(partial(_on_a_chunk, partial(moving_arrays.run, spec)), *arrays, meta=meta, **overlap)
    # An empty window is an error only once it is known to lie outside what is trimmed off, so it is masked until then.
    function = partial(_on_a_chunk, partial(_with_empty_masked, spec))
    return da.map_overlap(function, *arrays, meta=np.ma.asarray(meta), **overlap).map_blocks(_unmasked, meta=meta)


def grouped(spec: Grouping, x: object, where: object) -> Lazy:
    arrays = _with_whole_axes(_inputs(x, where), [spec.axis])
    data, (dtype,) = arrays[0], resolve(spec.request, (1,), arrays[0].dtype).dtypes
    chunks = tuple((spec.groups,) if axis == spec.axis else cut for axis, cut in enumerate(data.chunks))
    meta = meta_of(data, data.ndim, dtype, spec.request.statistic.name != "count")
    own = spec._replace(labels=spec.labels.copy())  # the caller may change theirs before the result is computed
    return da.map_blocks(partial(_on_a_chunk, partial(grouping_arrays.run, own)), *arrays, chunks=chunks, meta=meta)
