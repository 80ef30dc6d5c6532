"""Cut short slices into panels, and name the kernels that sort them."""

from tilefold.cpu.access import panels
from tilefold.cpu.access.layout import Cuts, Layout, Walk, is_inner
from tilefold.cpu.access.panels import PanelSource
from tilefold.cpu.access.plan import has_runs, plan_source
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.sort import networks, strips
from tilefold.cpu.sort.strips import Strips, block_rows
from tilefold.dtypes import DType
from tilefold.sizes import ceil_div, round_up

MOST_SLICES = 1024  # in a panel
_IN_CACHE_BYTES = 16 << 10
_LARGEST_PANEL_BYTES = 256 << 10  # stays in the second-level cache
_STREAM_BYTES = 1024  # a line that comes from memory needs about this length to get going


def longest(dtype: DType) -> int:
    """A lane must hold the count, and a panel the lines."""
    return 255 if dtype.itemsize == 1 else panels.MAX_LINES - 64


def lanes_for(dtype: DType) -> int:
    return vector_bytes() // dtype.itemsize


def strip_tiling(
    layout: Layout, kept: Walk, reduced: Walk, keyed: DType | None = None
) -> tuple[PanelSource, Cuts] | None:
    """The source leaves the bytes in the input's order. None if a panel would not fit."""
    keyed = layout.dtype if keyed is None else keyed
    raw, itemsize, lanes = layout._replace(swapped=False), keyed.itemsize, lanes_for(keyed)
    source = plan_source(raw, reduced, kept, has_runs(raw, kept, min(kept.size, 4 * lanes)))
    line_bytes = _IN_CACHE_BYTES // reduced.size
    if is_inner(kept, reduced):
        line_bytes = max(line_bytes, min(_STREAM_BYTES, _LARGEST_PANEL_BYTES // reduced.size))
    width = min(source.span, max(lanes, min(line_bytes // itemsize, MOST_SLICES) // lanes * lanes))
    if reduced.size * (round_up(width * itemsize, 64) + source.overrun | 64) > panels.PANEL_BYTES - panels.STAGED:
        return None
    per_span = ceil_div(source.span, width)
    return source, Cuts(kept.size // source.span * per_span, source.span, per_span, width)


def strips_in_cache(plan: Strips) -> int:
    """How many strips to sort before their rows are used."""
    return max(1, _IN_CACHE_BYTES // plan.pitch)


def plan_strips(
    layout: Layout,
    length: int,
    masked: bool,
    skipna: bool,
    ties_zeros: bool = False,
    nan_last: bool = False,
    keyed: DType | None = None,
) -> Strips:
    dtype, height, size = layout.dtype if keyed is None else keyed, block_rows(), vector_bytes()
    in_blocks = length > 2 * height
    rows = round_up(length, height) if in_blocks else length
    pairs = networks.exchanges(rows // height) if in_blocks else []
    return Strips(
        load=kernel(strips.loader, layout.dtype, layout.swapped, masked, ties_zeros, dtype),
        sort=kernel(strips.block_sorter, dtype.itemsize) if in_blocks else kernel(strips.sorter, dtype.itemsize, rows),
        census=kernel(strips.counter, dtype, masked, skipna, nan_last),
        length=length,
        rows=rows,
        lanes=lanes_for(dtype),
        pitch=round_up(rows * size, 64) | 64,  # an odd number of cache lines spreads the strips over the cache
        merges=Packed(tuple(block * height * size for pair in pairs for block in pair)),
        merge_count=len(pairs),
    )
