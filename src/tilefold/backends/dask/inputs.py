"""A call's data and mask as Dask arrays, whose chunks are what they are declared to be."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from statistics import mode
from typing import Any, NamedTuple, Self, TypeAlias

import dask
import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from tilefold.backends.array import run as run_on_arrays
from tilefold.backends.array.missing_integers import exactly_with_nan
from tilefold.core.arrays import is_masked
from tilefold.core.call import Request
from tilefold.core.foreign import as_numpy, is_list_of_arrays
from tilefold.core.operands import check_broadcasts, check_where
from tilefold.core.weights import Axes, laid
from tilefold.cpu.runtime.threads import on_this_thread_only
from tilefold.dtypes import Array, DType, supported

Lazy: TypeAlias = da.Array

_UNKNOWN = -1  # stands for a size that Dask gives as NaN, which would not equal itself


def unknown_sizes(x: Lazy) -> ValueError:
    return ValueError(f"the input's chunk sizes are unknown (shape {x.shape}); call its compute_chunk_sizes() first")


class _Sizes(NamedTuple):
    """The chunks' sizes along one axis. Every task carries them, so the commonest is listed only once."""

    usual: float
    others: dict[int, float]  # by the chunk's number

    @classmethod
    def of(cls, sizes: Sequence[float]) -> Self:
        known = [_UNKNOWN if math.isnan(size) else size for size in sizes]
        usual = mode(known)
        return cls(usual, {number: size for number, size in enumerate(known) if size != usual})


def _as_declared(dtype: DType, sizes: Sequence[_Sizes], chunk: object, block_id: Sequence[int] = ()) -> object:
    """Check a chunk, and cast it if need be. Dask trusts the type and shape from `from_delayed` or `map_blocks`."""
    array = as_numpy(chunk, "a chunk")
    shape = tuple(axis.others.get(number, axis.usual) for axis, number in zip(sizes, block_id, strict=True))
    pairs = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(declared not in (_UNKNOWN, found) for declared, found in pairs):
        raise ValueError(f"chunk {tuple(block_id)} has shape {array.shape}, but its Dask array declares {shape}")
    if is_masked(array) and not np.ma.isMaskedArray(array):
        array = np.ma.MaskedArray(np.asarray(array), np.broadcast_to(array.mask, array.shape))
    return array if array.dtype.newbyteorder("=") == dtype.newbyteorder("=") else _cast(array, dtype)


def _cast(chunk: Array, dtype: DType) -> Array:
    """Cast a chunk. A float type may round its values, an integer type must hold them, and bool takes their truth."""
    with np.errstate(invalid="ignore"):
        cast = chunk.astype(dtype)
    if dtype.kind in "iu" and not np.ma.allequal(cast, chunk):
        raise TypeError(f"a chunk has {chunk.dtype} values that do not fit {dtype}, which its Dask array declares")
    return cast


def _stacked(x: Any) -> Lazy:
    if is_list_of_arrays(x):
        return da.stack([_stacked(item) for item in x])
    return x if isinstance(x, da.Array) else da.from_array(as_numpy(x), asarray=False)


def _lazy(given: object) -> Lazy:
    """Make a Dask array that checks its chunks, before any rechunking casts them to each other's types."""
    x = _stacked(given)
    check = partial(_as_declared, x.dtype, [_Sizes.of(sizes) for sizes in x.chunks])
    return x.map_blocks(check, meta=meta_of(x, x.ndim, x.dtype))


def meta_of(x: Lazy, ndim: int, dtype: DType, can_be_masked: bool = True) -> Array:
    """Make the empty array that tells Dask what a result's chunks are."""
    is_masked = can_be_masked and np.ma.isMaskedArray(meta_from_array(x))
    return (np.ma.empty if is_masked else np.empty)((0,) * ndim, dtype)


def _lazy_weights(given: object, x: Lazy, axis: Axes) -> Lazy:
    weights = _lazy(given)
    supported(weights.dtype, "weights")
    for lazy in (x, weights):
        if axis is not None and 0 < weights.ndim < x.ndim and any(map(math.isnan, lazy.shape)):
            raise unknown_sizes(lazy)  # only the sizes can tell which axes the weights lie along
    weights = laid(weights, x.shape, axis)
    check_broadcasts("weights", weights.shape, x.shape)
    return weights


def lazy_inputs(data: object, mask: object, weights: object, keeps_na: bool, axis: Axes = None) -> list[Lazy]:
    """List the data, then any `where` and any weights, as Dask arrays with the same axes and chunks.

    Unless the call `keeps_na`, pandas's NA becomes NaN, since a mask over it would hide it.
    """
    x = _lazy(data if keeps_na else exactly_with_nan(data, "a lazy call"))
    others = []
    if mask is not None:
        others.append(_lazy(mask))
        check_where(others[-1].dtype, others[-1].shape, x.shape)
    if weights is not None:
        others.append(_lazy_weights(weights, x, axis))
    return chunked_alike(x, *(other[(None,) * (x.ndim - other.ndim)] for other in others))


def with_whole_axes(arrays: Sequence[Lazy], axes: Collection[int]) -> list[Lazy]:
    """Rechunk the data and its masks so that each of `axes` lies in one chunk."""
    x, *masks = arrays
    if any(x.numblocks[axis] > 1 for axis in axes):
        free = "auto" if x.size > 0 else None
        # A peer-to-peer rechunk is the default on a cluster. It is not meant for masks, and query planning has none.
        needs_tasks = np.ma.isMaskedArray(meta_from_array(x)) or dask.config.get("array.query-planning", None)
        method = "tasks" if needs_tasks else None
        x = x.rechunk({axis: -1 if axis in axes else free for axis in range(x.ndim)}, method=method)
    return chunked_alike(x, *masks)


def broadcast_alike(arrays: Sequence[Lazy]) -> list[Lazy]:
    """Give the mask and the weights the data's shape."""
    data, *others = arrays
    return [data, *(da.broadcast_to(other, data.shape, data.chunks) for other in others)]


def compute_chunk(request: Request, x: Array, *others: Array) -> list[Array]:
    """Compute on one chunk. `others` has any `where`, and then any weights, which must have the chunk's shape."""
    weights = others[-1] if request.statistic.takes_weights else None
    where = others[0] if len(others) > request.statistic.takes_weights else None
    with on_this_thread_only():  # Dask runs the chunks in parallel already.
        return run_on_arrays(request, x, where, None, weights)


def chunked_alike(x: Lazy, *masks: Lazy) -> list[Lazy]:
    """Cut the masks as `x` is cut. An axis of length 1 in a mask stays so, and is broadcast within each chunk."""
    cuts = [tuple((1,) if size == 1 else cut for size, cut in zip(mask.shape, x.chunks, strict=True)) for mask in masks]
    return [x, *(mask.rechunk(chunks, method="tasks") for mask, chunks in zip(masks, cuts, strict=True))]
