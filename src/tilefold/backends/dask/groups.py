"""Groups of Dask arrays. Neighbouring groups that lie in the same chunks form a *batch*, which reads only those."""

from dataclasses import replace
from functools import partial

import dask.array as da
import numpy as np

from tilefold.backends.dask.inputs import Lazy, broadcast_alike, compute_chunk, meta_of, with_whole_axes
from tilefold.core.call import Call, Request
from tilefold.core.scopes import Groups
from tilefold.core.statistic import Scale
from tilefold.dtypes import I64, Array

_BATCHES_PER_CHUNK = 4  # Where the labels would need more, they are scattered, and all groups form one batch.
_SLACK = 1.25  # A batch reads at most this many times the chunks that any of its groups needs.


def grouped(request: Request, groups: Groups, call: Call, arrays: list[Lazy]) -> Lazy:
    """`arrays` has the data, and any mask and weights."""
    assert groups.labels is not None
    axis = call.axes[0]
    members = np.arange(len(groups.labels)) if groups.members is None else groups.members
    has_group = groups.labels >= 0
    is_batched = len(call.axes) == 1 and arrays[0].numblocks[axis] > 1 and arrays[0].size and has_group.any()
    # An error about an empty group names it by its number in the whole.
    if not is_batched or (call.lacks_value_of_nothing and len(np.unique(groups.labels[has_group])) < groups.number):
        # The caller may change their labels before the result is computed.
        own = replace(groups, labels=groups.labels.copy())
        # Rechunking comes first, since it would copy broadcast weights out to the data's size.
        whole = broadcast_alike(with_whole_axes(arrays, call.axes))
        return _of_whole_axes(request._replace(scope=own), call, whole, None)

    arrays = broadcast_alike(arrays)
    by_label = np.argsort(groups.labels[has_group], kind="stable")
    labels = groups.labels[has_group][by_label].astype(I64)
    members = members[has_group][by_label]
    chunk_of_member = np.searchsorted(np.cumsum(arrays[0].chunks[axis]), members, "right")
    starts = _batch_starts(labels, chunk_of_member, groups.number, arrays[0].numblocks[axis])
    cuts = np.searchsorted(labels, [*starts, groups.number])

    batches = []
    for first, stop, low, high in zip(starts, [*starts[1:], groups.number], cuts, cuts[1:], strict=False):
        positions, own_members = np.unique(members[low:high], return_inverse=True)
        own = replace(groups, number=stop - first, labels=labels[low:high] - first, members=own_members)
        is_a_run = positions[-1] - positions[0] + 1 == len(positions)
        chosen = (slice(None),) * axis + (slice(positions[0], positions[-1] + 1) if is_a_run else positions,)
        batches.append((request._replace(scope=own), positions, [lazy[chosen] for lazy in arrays]))
    # All batches are cut alike along the other axes, as the longest needs.
    _, _, longest = max(batches, key=lambda batch: len(batch[1]))
    other_chunks = dict(enumerate(with_whole_axes(longest, [axis])[0].chunks)) | {axis: -1}
    found = [
        _of_whole_axes(own, call, [lazy.rechunk(other_chunks, method="tasks") for lazy in parts], positions)
        for own, positions, parts in batches
    ]
    return da.concatenate(found, len(call.leading_shape) + axis)


def _batch_starts(labels: Array, chunks: Array, groups: int, chunk_count: int) -> list[int]:
    """List each batch's first group. `labels` ascend, and `chunks` has the chunk of each. No batch is empty."""
    own_labels, own_chunks = np.divmod(np.unique(labels * chunk_count + chunks), chunk_count)
    present, firsts = np.unique(own_labels, return_index=True)
    starts = [0]
    in_batch: set[int] = set()
    fewest = chunk_count
    for group, part in zip(present.tolist(), np.split(own_chunks, firsts[1:]), strict=True):
        own = set(part.tolist())
        in_batch |= own
        fewest = min(fewest, len(own))
        if len(in_batch) > _SLACK * fewest:
            starts.append(group)
            in_batch, fewest = own, len(own)
        if len(starts) > _BATCHES_PER_CHUNK * chunk_count:
            return [0]
    return starts


def _of_whole_axes(request: Request, call: Call, arrays: list[Lazy], positions: Array | None) -> Lazy:
    """Each of the grouped axes lies in one chunk. `positions` tells where their elements lay in the whole input."""
    assert isinstance(request.scope, Groups)
    data = arrays[0]
    scale = call.statistic.outputs[0].scale
    index = tuple(range(data.ndim))
    new_axes = {data.ndim + number: size for number, size in enumerate((*call.leading_shape, request.scope.number))}
    *leading, group_axis = new_axes
    kept = [group_axis if axis == call.axes[0] else axis for axis in index if axis not in call.axes[1:]]
    meta = meta_of(data, len(leading) + len(kept), call.dtypes[0], can_be_masked=scale is not Scale.COUNT)
    function = partial(_of_chunk, request, positions if scale is Scale.INDEX else None)
    operands = [part for lazy in arrays for part in (lazy, index)]
    return da.blockwise(
        function, (*leading, *kept), *operands, new_axes=new_axes, concatenate=True, meta=meta, token="tilefold-groups"
    )


def _of_chunk(request: Request, positions: Array | None, *arrays: Array) -> Array:
    (result,) = compute_chunk(request, *arrays)
    if positions is not None:
        indices = np.ma.getdata(result)
        indices[...] = np.where(indices < 0, -1, positions[indices])
    return result
