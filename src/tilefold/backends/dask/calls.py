"""Statistics of Dask arrays, as lazy Dask arrays.

A slice that spans chunks is served in one of three ways: by merging the chunks' totals, by rechunking so that it lies
in one, or by searching it in several passes. Each way gives an array whose chunks are lists of results.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

import dask
import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.utils import parse_bytes

from tilefold.backends import chunks
from tilefold.backends.chunks.passes import Passes
from tilefold.backends.dask import groups, windows
from tilefold.backends.dask.inputs import (
    Lazy,
    broadcast_alike,
    chunked_alike,
    compute_chunk,
    lazy_inputs,
    meta_of,
    unknown_sizes,
    with_whole_axes,
)
from tilefold.core.call import Call, Request, resolve
from tilefold.core.methods import KthRank, TopRanks
from tilefold.core.operands import operand_of
from tilefold.core.results import Outs
from tilefold.core.scopes import Groups, Slices, Window
from tilefold.core.statistic import Scale
from tilefold.cpu.runtime.threads import on_this_thread_only
from tilefold.dtypes import Array
from tilefold.interrupts import load

_SLICES_SEARCHED_TOGETHER = 8  # each needs half a megabyte of counts for every element sought
_COUNTS_BYTES = 1 << 20  # of one quantile, which lies between two elements
_FEW_QUANTILES = 128


def _known_shape(x: Lazy) -> tuple[int, ...]:
    """Give the shape, with 1 in place of each size that is unknown."""
    return tuple(1 if math.isnan(size) else size for size in x.shape)


def _each_chunk(
    function: Callable[..., object], arrays: list[Lazy], axes: tuple[int, ...], name: str, told_starts: bool = False
) -> Lazy:
    """Make an array of whatever `function` returns for each chunk, with one position for each chunk along `axes`.

    If it is `told_starts`, its first arguments are an array for each of `axes`, with where the chunk starts.
    """
    index = tuple(range(arrays[0].ndim))
    operands: list[object] = []  # `blockwise` takes each array followed by its axes.
    if told_starts:
        for axis in axes:
            starts = np.cumsum([0, *arrays[0].chunks[axis][:-1]])
            operands += da.from_array(starts, chunks=1), (axis,)
    for lazy in arrays:
        operands += lazy, index
    options = {"adjust_chunks": dict.fromkeys(axes, 1), "meta": np.empty((0,) * len(index), object)}
    return da.blockwise(function, index, *operands, token=f"tilefold-{name}", align_arrays=False, **options)


def _without(result: Lazy, axes: Sequence[int], keepdims: bool) -> Lazy:
    """Drop these axes of length 1, unless they are to be kept."""
    return result if keepdims else result[tuple(0 if axis in axes else slice(None) for axis in range(result.ndim))]


def _scan(state: Passes, start: Sequence[int], x: Array, where: Array | None = None) -> object:
    with on_this_thread_only():  # Dask runs the chunks in parallel already
        return state.scan(operand_of(x, where, None), start)


def _scan_to_merge(state: Passes, axes: tuple[int, ...], is_weighted: bool, *parts: Array) -> object:
    """Scan one chunk. `parts` has its start along each of `axes`, then its data, any `where` and any weights."""
    starts = dict(zip(axes, parts, strict=False))
    x, *others = parts[len(axes) :]
    start = [starts[axis].item() if axis in starts else 0 for axis in range(x.ndim)]
    weights = others.pop() if is_weighted else None
    where = others[0] if others else None
    with on_this_thread_only():
        return state.scan(operand_of(x, where, None, weights), start)


def _flatten(nested: object) -> list[object]:
    return [item for part in nested for item in _flatten(part)] if isinstance(nested, list) else [nested]


def _unchanged(finding: object, **options: object) -> object:
    return finding


def _merge(state: Passes, findings: object, computing_meta: bool = False, **options: object) -> object:
    return findings if computing_meta else state.combine(*_flatten(findings))


def _finish(state: Passes, findings: object, **options: object) -> list[Array]:
    return state.advance(_merge(state, findings)).finish()


def _has_index(call: Call) -> bool:
    return any(output.scale is Scale.INDEX for output in call.statistic.outputs)


def _by_merging(arrays: list[Lazy], call: Call, state: Passes) -> Lazy:
    """Scan each chunk, and merge the findings in a tree. Only an index needs to know where its chunk starts."""
    axes = call.axes
    has_index = _has_index(call)
    if has_index and any(map(math.isnan, arrays[0].shape)):
        raise unknown_sizes(arrays[0])
    scan = partial(_scan_to_merge, state, axes if has_index else (), call.statistic.takes_weights)
    merged = _each_chunk(scan, arrays, axes, "partial", told_starts=has_index)
    meta = meta_from_array(merged)
    if axes:
        options = {"keepdims": True, "dtype": object, "concatenate": False, "meta": meta}
        merged = da.reduction(merged, _unchanged, partial(_merge, state), axes, name="tilefold-merge", **options)
    return merged.map_blocks(partial(_finish, state), meta=meta)


def _with_whole_slices(arrays: list[Lazy], axes: tuple[int, ...], request: Request) -> Lazy:
    """Bring each slice into one chunk, and compute there."""
    together = (*axes, request.options["bands"] % arrays[0].ndim) if request.statistic.has_bands else axes
    arrays = with_whole_axes(arrays, together)
    if request.statistic.takes_weights:
        arrays = broadcast_alike(arrays)
    return _each_chunk(partial(compute_chunk, request), arrays, axes, "select")


def _by_searching(arrays: list[Lazy], axes: tuple[int, ...], request: Request, searcher: chunks.Starter) -> Lazy:
    """Search the slices in several passes, a few slices in each search."""
    load("tilefold.backends.dask.search")
    from tilefold.backends.dask.search import searched

    sought = len(request.leading.flat) if request.leading else 1
    x = arrays[0]
    # Cut the kept axes, last first, until a chunk has no more slices than a search has room for.
    room = max(1, _SLICES_SEARCHED_TOGETHER // sought)
    narrow = {}
    for axis in reversed([axis for axis in range(x.ndim) if axis not in axes]):
        narrow[axis] = min(max(x.chunks[axis]), room)
        room //= narrow[axis]
    arrays = chunked_alike(x.rechunk(narrow, method="tasks"), *arrays[1:])
    cuts = tuple((1,) if axis in axes else cut for axis, cut in enumerate(arrays[0].chunks))
    first = {
        group: searcher(request, [cut[number] for cut, number in zip(cuts, group, strict=True)], x.dtype)
        for group in np.ndindex(*map(len, cuts))
    }
    name = f"tilefold-search-{dask.base.tokenize([lazy.name for lazy in arrays], request)}"
    like = da.empty(tuple(map(sum, cuts)), chunks=cuts, dtype=object, name=name)
    return searched(_scan, arrays, axes, first, like)


def _results(found: Lazy, x: Lazy, call: Call) -> list[Lazy]:
    """Split `found`, each of whose chunks is a list of results, into one array for each result."""
    index = tuple(range(x.ndim))
    leading = {x.ndim + axis: size for axis, size in enumerate(call.leading_shape)}
    results = []
    for number, (output, dtype) in enumerate(zip(call.statistic.outputs, call.dtypes, strict=True)):
        meta = meta_of(x, len(leading) + x.ndim, dtype, output.scale is not Scale.COUNT)
        result = da.blockwise(
            operator.itemgetter(number), (*leading, *index), found, index, new_axes=leading, meta=meta
        )
        results.append(_without(result, [len(leading) + axis for axis in call.axes], call.keepdims))
    return results


def _is_worth_searching(x: Lazy, call: Call) -> bool:
    """Tell whether the slices span chunks, and are too large to be brought into one."""
    if call.is_empty or all(x.numblocks[axis] == 1 for axis in call.axes):
        return False
    slice_bytes = math.prod(x.shape[axis] for axis in call.axes) * x.dtype.itemsize
    # With very many quantiles, the counts of a search would take more memory than the slice itself.
    quantiles = math.prod(call.leading_shape)
    if quantiles > _FEW_QUANTILES and slice_bytes < quantiles * _COUNTS_BYTES:
        return False
    return not slice_bytes <= parse_bytes(dask.config.get("array.chunk-size"))  # so too if its size is unknown


def _check_sizes_are_known(x: Lazy, call: Call, is_searched: bool) -> None:
    """Refuse unknown sizes if slices span chunks. A search for values can do without those of the reduced axes."""
    unknown = {axis for axis, size in enumerate(x.shape) if math.isnan(size)}
    spared = set(call.axes) if is_searched and not _has_index(call) else set()
    if unknown - spared and any(x.numblocks[axis] > 1 for axis in call.axes):
        raise unknown_sizes(x)


def run(request: Request, x: object, where: object, outs: Outs, weights: object) -> list[Lazy]:
    if outs is not None:
        raise TypeError("out= cannot take a lazy result; compute it, or use dask.array.store")
    scope = request.scope
    if isinstance(scope, Slices):
        return _of_slices(request, lazy_inputs(x, where, weights, request.options["skipna"], request.axis))
    arrays = lazy_inputs(x, where, weights, keeps_na=False, axis=request.axis)
    data = arrays[0]
    if any(map(math.isnan, data.shape)):
        raise unknown_sizes(data)
    call = resolve(request, data.shape, data.dtype)
    match scope:
        case Window():
            return [windows.moving(request, scope, call, arrays)]
        case Groups():
            return [groups.grouped(request, scope, call, arrays)]


def _of_slices(request: Request, arrays: list[Lazy]) -> list[Lazy]:
    data = arrays[0]
    whole = request._replace(keepdims=True)  # Chunks keep all their axes, and `_results` drops the reduced ones.
    counts_places = isinstance(request.statistic.method, KthRank | TopRanks)  # whose `k` is checked against the length
    if counts_places and any(math.isnan(data.shape[axis]) for axis in request.axes(data.ndim)):
        raise unknown_sizes(data)
    call = resolve(request, _known_shape(data), data.dtype)
    if merger := chunks.merger_of(call.statistic):
        return _results(_by_merging(arrays, call, merger(whole, call.input_shape, data.dtype)), data, call)
    searcher = chunks.searcher_of(call.statistic)
    _check_sizes_are_known(data, call, searcher is not None)
    if searcher and _is_worth_searching(data, call):
        return _results(_by_searching(arrays, call.axes, whole, searcher), data, call)
    return _results(_with_whole_slices(arrays, call.axes, whole), data, call)
