"""Reductions and selections of Dask arrays, as lazy Dask arrays."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.utils import parse_bytes

from tilefold.cpu.runtime.threads import on_this_thread_only
from tilefold.interop.dask.inputs import chunked_alike, lazy_inputs, meta_of
from tilefold.ops import median as medians
from tilefold.ops import reduce as reductions
from tilefold.ops.chunked import Partial, Search, Summation, unplaced
from tilefold.ops.operands import operand_of

_SLICES_SEARCHED_TOGETHER = 8  # each needs half a megabyte of counts for every element sought


def _known_shape(x: Any) -> tuple[int, ...]:
    return tuple(1 if math.isnan(size) else size for size in x.shape)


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


def _merge(summation: Summation, partials: Any, computing_meta: bool = False, **options: object) -> Any:
    return partials if computing_meta else summation.combine(*_flatten(partials))


def _finish(summation: Summation, partials: Any, **options: object) -> Any:
    return summation.advance(_merge(summation, partials)).results()[0]


def reduce(x: Any, where: Any, out: object, request: reductions.Request) -> Any:
    arrays = lazy_inputs(x, where, [out], request.skipna)
    x, shape = arrays[0], _known_shape(arrays[0])
    call = reductions.plan_call(request, unplaced(shape, x.dtype))
    summation = Summation(request._replace(axis=call.axes, keepdims=True), shape, x.dtype)
    merged = _each_chunk(partial(_scan, summation, ()), arrays, call.axes, "partial")
    if call.axes:
        merge, options = partial(_merge, summation), {"keepdims": True, "dtype": object, "concatenate": False}
        merged = da.reduction(
            merged, _unchanged, merge, call.axes, name="tilefold-merge", meta=meta_from_array(merged), **options
        )
    meta = meta_of(x, x.ndim, call.dtype, request.mode is not None)
    return _without(merged.map_blocks(partial(_finish, summation), meta=meta), call.axes, request.keepdims)


def _select_whole(request: medians.Request, x: Any, where: Any = None) -> list[Any]:
    with on_this_thread_only():
        return medians.select(x, where, dict.fromkeys(request.result_names), request)


def _with_whole_slices(arrays: list[Any], axes: tuple[int, ...], request: medians.Request) -> Any:
    """Bring each slice into one chunk, and select there."""
    x = arrays[0]
    if any(x.numblocks[axis] > 1 for axis in axes):
        free = "auto" if x.size > 0 else None
        # A peer-to-peer rechunk is the default on a cluster, but query planning has none.
        method = "tasks" if dask.config.get("array.query-planning", None) else None
        x = x.rechunk({axis: -1 if axis in axes else free for axis in range(x.ndim)}, method=method)
    return _each_chunk(partial(_select_whole, request), chunked_alike(x, *arrays[1:]), axes, "select")


def _by_searching(arrays: list[Any], axes: tuple[int, ...], request: medians.Request) -> Any:
    from tilefold.interop.dask.search import searched

    x, room, narrow = arrays[0], max(1, _SLICES_SEARCHED_TOGETHER // max(1, len(request.q))), {}
    for axis in reversed([axis for axis in range(x.ndim) if axis not in axes]):
        narrow[axis] = min(max(x.chunks[axis]), room)
        room //= narrow[axis]
    arrays = chunked_alike(x.rechunk(narrow, method="tasks"), *arrays[1:])
    cuts = tuple((1,) if axis in axes else cut for axis, cut in enumerate(arrays[0].chunks))
    first = {
        group: Search(request, [cut[number] for cut, number in zip(cuts, group, strict=True)], x.dtype)
        for group in np.ndindex(*map(len, cuts))
    }
    name = f"tilefold-search-{dask.base.tokenize([array.name for array in arrays], request)}"
    return searched(_scan, arrays, axes, first, da.empty(tuple(map(sum, cuts)), chunks=cuts, dtype=object, name=name))


def _results(found: Any, x: Any, call: medians.Call) -> list[Any]:
    """Each chunk of `found` is a list of results."""
    index = tuple(range(x.ndim))
    leading = {x.ndim + axis: size for axis, size in enumerate(call.request.q_shape or ())}
    results = []
    for number, dtype in enumerate(call.dtypes):
        meta = meta_of(x, len(leading) + x.ndim, dtype)
        result = da.blockwise(
            operator.itemgetter(number), (*leading, *index), found, index, new_axes=leading, meta=meta
        )
        results.append(_without(result, [len(leading) + axis for axis in call.axes], call.request.keepdims))
    return results


def select(x: Any, where: Any, outs: dict[str, Any], request: medians.Request) -> list[Any]:
    arrays = lazy_inputs(x, where, list(outs.values()), request.skipna)
    x = arrays[0]
    call = medians.plan_call(request, unplaced(_known_shape(x), x.dtype))
    slice_bytes = math.prod(x.shape[axis] for axis in call.axes) * x.dtype.itemsize
    is_cut = any(x.numblocks[axis] > 1 for axis in call.axes)
    unknown = {axis for axis, size in enumerate(x.shape) if math.isnan(size)}
    if is_cut and unknown and (request.with_indices or not unknown <= set(call.axes)):
        raise ValueError(f"the input's chunk sizes are unknown (shape {x.shape}); call its compute_chunk_sizes() first")
    fits = slice_bytes <= parse_bytes(dask.config.get("array.chunk-size"))
    method = _with_whole_slices if fits or not is_cut or call.is_empty else _by_searching
    return _results(method(arrays, call.axes, request._replace(keepdims=True)), x, call)
