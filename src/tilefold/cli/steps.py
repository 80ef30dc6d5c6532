"""Cut a computation on files into steps that fit in memory and read the files in long stretches."""

import math
from typing import NamedTuple

from tilefold.backends import chunks
from tilefold.cli.source import InputFiles
from tilefold.core.blocks import Block, blocks
from tilefold.core.call import Call

BLOCK_BYTES = 64 << 20
_SHORTEST_RUN_BYTES = 4096  # of a block's stretches in a file, where the reduced axes allow


class SliceBlock(NamedTuple):
    block: Block  # whole slices
    parts: list[Block] | None = None  # the pieces of the block for each pass, if it is too large to take at once


def sizes(block: Block) -> list[int]:
    return [cut.stop - cut.start for cut in block]


def _slices_at_once(source: InputFiles, call: Call, is_merged: bool) -> int:
    """Parts of more slices than fit whole are worth taking, for longer stretches, unless that costs several passes."""
    order, itemsize = source.innermost_first, source.dtype.itemsize
    run = math.prod(source.shape[axis] for axis in order[: min(map(order.index, call.axes), default=0)])
    fewest = min(run, _SHORTEST_RUN_BYTES // itemsize) if source.is_plain or is_merged else 1
    return max(BLOCK_BYTES // itemsize // max(call.length, 2 * math.prod(call.leading_shape)), fewest)


def plan_steps(source: InputFiles, call: Call) -> list[SliceBlock]:
    is_merged, order = chunks.merger_of(call.statistic) is not None, source.innermost_first
    slices = _slices_at_once(source, call, is_merged)
    outer = blocks(source.shape, [axis for axis in order if axis not in call.axes], slices)
    # Selecting in a mapped file takes no memory, however long the slices are.
    if not is_merged and (source.is_plain or chunks.searcher_of(call.statistic) is None):
        return [SliceBlock(block) for block in outer]
    reduced, most = [axis for axis in order if axis in call.axes], BLOCK_BYTES // source.dtype.itemsize // slices
    inner = [blocks(sizes(block), reduced, most) for block in outer]
    return [SliceBlock(block, parts if len(inner[0]) > 1 else None) for block, parts in zip(outer, inner, strict=True)]
