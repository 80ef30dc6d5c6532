"""Reductions and selections of Dask arrays, as lazy Dask arrays."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.utils import parse_bytes

from tilefold.cpu.runtime.threads import on_this_thread_only
from tilefold.dtypes import DType
from tilefold.interop.regenerate import regenerated
from tilefold.ops import median as medians
from tilefold.ops import reduce as reductions
from tilefold.ops.chunked import Partial, Search, Summation, unplaced
from tilefold.ops.foreign import as_numpy, is_list_of_arrays
from tilefold.ops.operands import check_where, operand_of

_FAN_IN = 8
_SLICES_SEARCHED_TOGETHER = 8  # each needs half a megabyte of counts for every element sought

_task = partial(dask.delayed, pure=True)


def _lazy(x: Any) -> Any:
    if is_list_of_arrays(x):
        return da.stack([_lazy(item) for item in x])
    return x if isinstance(x, da.Array) else da.from_array(as_numpy(x), asarray=False)


def _inputs(x: Any, where: Any, outs: Sequence[object]) -> list[Any]:
    """The data, then any `where` with as many axes."""
    if any(out is not None for out in outs):
        raise TypeError("out= cannot take a lazy result; compute it, or use dask.array.store")
    x = _lazy(x)
    if where is None:
        return [x]
    where = _lazy(where)
    check_where(where.dtype, where.shape, x.shape)
    return _chunked_alike(x, where[(None,) * (x.ndim - where.ndim)])


def _chunked_alike(x: Any, *masks: Any) -> list[Any]:
    """An axis of length 1 in a mask stays so, and is broadcast within each chunk."""
    cuts = [tuple((1,) if size == 1 else cut for size, cut in zip(mask.shape, x.chunks, strict=True)) for mask in masks]
    return [x, *(mask.rechunk(chunks, method="tasks") for mask, chunks in zip(masks, cuts, strict=True))]


def _known_shape(x: Any) -> tuple[int, ...]:
    return tuple(1 if math.isnan(size) else size for size in x.shape)


def _meta(x: Any, ndim: int, dtype: DType, can_be_masked: bool = True) -> Any:
    is_masked = can_be_masked and np.ma.isMaskedArray(x._meta)
    return (np.ma.empty if is_masked else np.empty)((0,) * ndim, dtype)


def _each_chunk(function: Callable[..., Any], arrays: list[Any], axes: tuple[int, ...], name: str) -> Any:
    """An array of whatever `function` returns for each chunk, with one position for each chunk along `axes`."""
    index = tuple(range(arrays[0].ndim))
    operands = [part for array in arrays for part in (array, index)]
    options = {"adjust_chunks": dict.fromkeys(axes, 1), "meta": np.empty((0,) * len(index), object)}
    return da.blockwise(function, index, *operands, token=f"tilefold-{name}", align_arrays=False, **options)


def _without(result: Any, axes: Sequence[int], keepdims: bool) -> Any:
    return result if keepdims else result[tuple(0 if axis in axes else slice(None) for axis in range(result.ndim))]


def _scan(state: Summation | Search, start: Sequence[int], x: Any, where: Any = None) -> Any:
    with on_this_thread_only():  # Dask runs the chunks in parallel already
        return state.scan(operand_of(x, where, None), start)


def _flatten(nested: Any) -> list[Any]:
    return [item for part in nested for item in _flatten(part)] if isinstance(nested, list) else [nested]


def _unchanged(partial: Partial, **options: object) -> Partial:
    return partial


def _merge(summation: Summation, partials: Any, **options: object) -> Partial:
    return summation.combine(*_flatten(partials))


def _finish(summation: Summation, partials: Any, **options: object) -> Any:
    return summation.advance(_merge(summation, partials)).results()[0]


def reduce(x: Any, where: Any, out: object, request: reductions.Request) -> Any:
    arrays = _inputs(x, where, [out])
    x, shape = arrays[0], _known_shape(arrays[0])
    call = reductions.plan_call(request, unplaced(shape, x.dtype))
    summation = Summation(request._replace(axis=call.axes, keepdims=True), shape, x.dtype)
    merged = _each_chunk(partial(_scan, summation, ()), arrays, call.axes, "partial")
    if call.axes:
        merge, options = partial(_merge, summation), {"keepdims": True, "dtype": object, "concatenate": False}
        merged = da.reduction(merged, _unchanged, merge, call.axes, name="tilefold-merge", meta=merged._meta, **options)
    meta = _meta(x, x.ndim, call.dtype, request.mode is not None)
    return _without(merged.map_blocks(partial(_finish, summation), meta=meta), call.axes, request.keepdims)


def _select_whole(request: medians.Request, x: Any, where: Any = None) -> list[Any]:
    with on_this_thread_only():
        return medians.select(x, where, dict.fromkeys(request.result_names), request)


def _with_whole_slices(arrays: list[Any], call: medians.Call, request: medians.Request) -> list[Any]:
    """Bring each slice into one chunk, and select there."""
    x, index = arrays[0], tuple(range(arrays[0].ndim))
    if any(x.numblocks[axis] > 1 for axis in call.axes):
        free = "auto" if x.size > 0 else None
        x = x.rechunk({axis: -1 if axis in call.axes else free for axis in index})
    found = _each_chunk(partial(_select_whole, request), _chunked_alike(x, *arrays[1:]), call.axes, "select")
    leading = {x.ndim + axis: size for axis, size in enumerate(request.q_shape or ())}
    out_index = (*leading, *index)
    return [
        da.blockwise(
            operator.itemgetter(i), out_index, found, index, new_axes=leading, meta=_meta(x, len(out_index), dtype)
        )
        for i, dtype in enumerate(call.dtypes)
    ]


def _search_pass(
    arrays: list[Any], searches: dict[tuple[int, ...], Any], axes: tuple[int, ...]
) -> dict[tuple[int, ...], Any]:
    x = arrays[0]
    starts, chunks = [np.cumsum((0, *cut)) for cut in x.chunks], [array.to_delayed() for array in arrays]
    findings: dict[tuple[int, ...], list[Any]] = {key: [] for key in searches}
    for at in np.ndindex(x.numblocks):
        key = tuple(0 if axis in axes else number for axis, number in enumerate(at))
        parts = [grid[tuple(np.minimum(at, np.array(grid.shape) - 1))] for grid in chunks]
        start = [starts[axis][number] for axis, number in enumerate(at)]
        findings[key].append(_task(_scan)(searches[key], start, *parts))
    for key, level in findings.items():
        while len(level) > 1:
            level[:] = [
                _task(Search.combine)(searches[key], *level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)
            ]
    return {key: _task(Search.advance)(search, findings[key][0]) for key, search in searches.items()}


def _nothing(*inputs: object) -> None:
    return None


def _by_searching(arrays: list[Any], call: medians.Call, request: medians.Request) -> list[Any]:
    """Each pass computes the chunks anew, after the last has ended, so that none has to be kept."""
    x, room, narrow = arrays[0], max(1, _SLICES_SEARCHED_TOGETHER // max(1, len(request.q))), {}
    for axis in reversed([axis for axis in range(x.ndim) if axis not in call.axes]):
        narrow[axis] = min(x.chunksize[axis], room)
        room //= narrow[axis]
    arrays = _chunked_alike(x.rechunk(narrow, method="tasks"), *arrays[1:])
    cuts = [(1,) if axis in call.axes else cut for axis, cut in enumerate(arrays[0].chunks)]
    shapes = {key: [cut[number] for cut, number in zip(cuts, key, strict=True)] for key in np.ndindex(*map(len, cuts))}
    first = {key: Search(request, shape, x.dtype) for key, shape in shapes.items()}
    searches = _search_pass(arrays, first, call.axes)
    for _ in range(1, next(iter(first.values())).passes):
        gate = _task(_nothing)(*searches.values())
        searches = _search_pass([regenerated(array, gate) for array in arrays], searches, call.axes)
    results, leading = [], request.q_shape or ()
    for i, dtype in enumerate(call.dtypes):
        grid, meta = np.empty(tuple(map(len, cuts)), object), _meta(x, len(leading) + x.ndim, dtype)
        for key, search in searches.items():
            grid[key] = da.from_delayed(_task(Search.results)(search)[i], (*leading, *shapes[key]), meta=meta)
        results.append(da.block(grid.tolist()))
    return results


def select(x: Any, where: Any, outs: dict[str, Any], request: medians.Request) -> list[Any]:
    arrays = _inputs(x, where, list(outs.values()))
    x = arrays[0]
    call = medians.plan_call(request, unplaced(_known_shape(x), x.dtype))
    slice_bytes = math.prod(x.shape[axis] for axis in call.axes) * x.dtype.itemsize
    is_cut = any(x.numblocks[axis] > 1 for axis in call.axes)
    unknown = {axis for axis, size in enumerate(x.shape) if math.isnan(size)}
    if is_cut and unknown and (request.with_indices or not unknown <= set(call.axes)):
        raise ValueError(f"the input's chunk sizes are unknown (shape {x.shape}); call its compute_chunk_sizes() first")
    fits = slice_bytes <= parse_bytes(dask.config.get("array.chunk-size"))
    method = _with_whole_slices if fits or not is_cut or call.is_empty else _by_searching
    found = method(arrays, call, request._replace(keepdims=True))
    return [
        _without(result, [len(request.q_shape or ()) + axis for axis in call.axes], request.keepdims)
        for result in found
    ]
