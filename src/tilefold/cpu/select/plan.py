"""Plan a median or quantiles, by the method that should take the least time.

short: sort many slices at once, one in each lane of a vector; the plain median of a large input is fused
medium: one slice at a time, by counting along its length, one byte of an order-preserving key after another
long: a sample brackets the median, and one parallel pass keeps what lies inside

For many quantiles, medium and long slices are first dealt into buckets.
"""

import math
from collections.abc import Callable, Sequence

from tilefold.cpu.access import copy, panels
from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result, Traversal, Walk, is_inner
from tilefold.cpu.access.panels import PanelSource
from tilefold.cpu.access.plan import has_runs, plan_destination, plan_source
from tilefold.cpu.fused import medians
from tilefold.cpu.fused import tasks as fused
from tilefold.cpu.fused.middles import Median
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.runtime.target import compresses
from tilefold.cpu.select import bracket_scan, buckets, costs, medium, medium_bracket, medium_buckets, short
from tilefold.cpu.select.job import CELLS, CELLS_BYTES, DISTANCES_BYTES, SelectPlan, cells_bytes
from tilefold.cpu.select.key_planes import highest_key
from tilefold.cpu.select.long_bucket_plan import LongBuckets
from tilefold.cpu.select.long_plan import LongSelection, long_tiling
from tilefold.cpu.select.medium_bracket import Narrowing
from tilefold.cpu.select.medium_buckets import BucketPlan
from tilefold.cpu.select.problem import Problem, Selection, Wanted
from tilefold.cpu.sort import plan as sorting
from tilefold.dtypes import I64, is_float, quiet_nan_bits
from tilefold.sizes import ceil_div, round_up

LONGEST_MEDIUM = 1 << 18

_NARROWED_FROM = {1: math.inf, 2: 4000, 4: 4500, 8: 1800}  # lengths, by element size; measured on Zen 5
_TASK_ELEMENTS = 1 << 15
_COST_PER_ELEMENT = 12  # in bytes that could be read in the same time
_COST_PER_QUANTILE = 1000


def _can_fuse(problem: Problem, kept: Walk, reduced: Walk) -> bool:
    wanted = problem.wanted
    is_plain_median = not (problem.masks or wanted.quantiles or wanted.nan_last or wanted.tells_empty)
    return is_plain_median and reduced.size <= medians.LONGEST and fused.is_large(kept, reduced)


def _fused_median(problem: Problem, kept: Walk, reduced: Walk) -> Job:
    wanted = problem.wanted
    outs = [plan_destination(problem.result.walk(wanted.strides), wanted.dtype.itemsize)]
    if wanted.index_strides is not None:
        outs.append(plan_destination(problem.result.walk(wanted.index_strides), I64.itemsize))
    median = Median(wanted.skipna, wanted.method.interpolates, wanted.dtype, has_index=len(outs) == 2)
    return medians.median_job(problem.layout, kept, reduced, median, outs, problem.forms)


def _narrowing(problem: Problem, selection: SelectPlan) -> Narrowing:
    (dtype, swapped, nan_last), length = problem.keyed, selection.length
    chosen = CELLS + cells_bytes(length, dtype.itemsize)
    kept = chosen + round_up(length // 8 + 8, 64)
    pays = compresses(dtype.itemsize) and length >= _NARROWED_FROM[dtype.itemsize] and selection.quantiles == 1
    if not pays or kept + (length + 128) * dtype.itemsize > CELLS + CELLS_BYTES:
        return Narrowing()
    size = round_up(int(length ** (2 / 3) / 3), 64)
    # Steps of the golden ratio keep the sample from falling in step with periodic data.
    positions = (int((draw + draw * 0.618034 % 1) * length / size) for draw in range(size))
    return Narrowing(
        select=kernel(medium_bracket.select),
        scan=kernel(bracket_scan.scanner, dtype, False, swapped, nan_last),
        gather=kernel(copy.gatherer, dtype.itemsize),
        sample=Packed(tuple(position * dtype.itemsize for position in positions)),
        sample_size=size,
        highest_key=highest_key(dtype, nan_last),
        kept=kept,
        chosen=chosen,
    )


def _bucket_plan(layout: Layout, selection: SelectPlan) -> BucketPlan | None:
    """None if the slice and its copy do not fit."""
    dtype, length = layout.dtype, selection.length
    fineness = min(8, (length >> 9).bit_length())
    dealt = CELLS + round_up(8 * (buckets.bucket_count(fineness) + buckets.SPARE_BUCKETS), 64)
    cells = dealt + round_up(max(length, 2 * medium_buckets.SAMPLE_SIZE) * dtype.itemsize, 64)
    if cells + max(cells_bytes(length, dtype.itemsize), 4 * length) + 1024 > CELLS + CELLS_BYTES:
        return None
    nan = quiet_nan_bits(dtype) if is_float(dtype) else 0
    return BucketPlan(
        selection=selection,
        number=kernel(buckets.numberer, dtype, layout.swapped, False),
        tally=kernel(buckets.tally),
        deal=kernel(buckets.dealer, dtype.itemsize),
        fineness=fineness,
        buckets=buckets.bucket_count(fineness),
        nan=int.from_bytes(nan.to_bytes(dtype.itemsize, "little"), "big") if layout.swapped else nan,
        counts=CELLS,
        dealt=dealt,
        cells=cells,
    )


def _short_plan(problem: Problem, selection: SelectPlan) -> short.ShortPlan:
    layout, wanted, masked = problem.layout, problem.wanted, bool(problem.masks)
    has_index = wanted.index_strides is not None
    strips = sorting.plan_strips(layout, selection.length, masked, wanted.skipna, has_index, problem.keyed[2])
    if has_index:
        pick = kernel(short.element_and_index, layout.dtype, layout.swapped, masked, wanted.q_for_each)
    elif wanted.quantiles:
        pick = kernel(short.quantiles, layout.dtype, wanted.method, wanted.q_for_each)
    else:
        pick = kernel(short.middles, layout.dtype)
    in_tile = ceil_div(selection.tiles.widest, strips.lanes)
    together = min(in_tile, sorting.strips_in_cache(strips) * min(8, selection.quantiles))
    assert (in_tile + together * has_index) * strips.pitch <= CELLS_BYTES
    sorted_rows = CELLS + in_tile * strips.pitch if has_index else 0
    return short.ShortPlan(selection, strips, pick, together * strips.lanes, sorted_rows)


def _medium_tiling(layout: Layout, kept: Walk, reduced: Walk, distances: bool) -> tuple[PanelSource, Cuts] | None:
    itemsize = layout.dtype.itemsize
    lines = min(1024, max(1, (32 << 10) // (reduced.size * itemsize)))
    if not is_inner(reduced, kept):  # read neighbouring slices together, at least a transposer's 16 bytes
        fit = (panels.PANEL_BYTES - panels.STAGED) // (reduced.size * itemsize + panels.MOST_PADDING)
        if fit < min(kept.run, 16 // itemsize):
            return None
        stretch = max(128, min(1024, (256 << 10) // reduced.size))  # as long as the second-level cache allows
        lines = max(lines, min(fit, stretch // itemsize))
    if distances and not (lines := min(lines, DISTANCES_BYTES // (8 * reduced.size + 64))):
        return None
    source = plan_source(layout, kept, reduced, has_runs(layout, reduced, reduced.size))
    return source, Cuts.of(kept.size, kept.size, lines)


def plan_selection(
    layout: Layout, axes: tuple[int, ...], result: Result, wanted: Wanted, masks: Sequence[Mask] = ()
) -> Selection:
    order = Traversal.along_memory(layout, axes) if wanted.index_strides is None else Traversal(axes[::-1])
    problem = Problem(layout, masks, order, result, wanted)
    kept, reduced = layout.walk(result.kept), layout.walk(order)
    raw = layout._replace(swapped=False)  # bytes are swapped on the way to keys, which saves a pass
    slices = costs.Slices(layout.dtype, kept.size, reduced.size, are_lines=is_inner(reduced, kept))
    ranks = max(1, wanted.quantiles)
    apart = costs.by_bisection(slices, ranks, wanted.method.interpolates)
    by_lines = min(apart, costs.in_buckets(slices, ranks))
    shares_work = by_lines < apart
    passes = min(4, ranks)
    cost = (reduced.size + 4) * _COST_PER_ELEMENT * passes + _COST_PER_QUANTILE * wanted.quantiles

    def plan(source: PanelSource, tiles: Cuts, in_lanes: bool = False) -> SelectPlan:
        return problem.plan(source, tiles, max(1, _TASK_ELEMENTS // (tiles.width * reduced.size)), in_lanes)

    def job(task: Callable[..., int], selection: SelectPlan, whole_plan: tuple[object, ...]) -> Job:
        tasks = ceil_div(selection.tiles.pieces, selection.tiles_per_task)
        return Job(kernel(task), whole_plan, tasks, kept.size * cost, problem.forms)

    fits_lanes = reduced.size <= sorting.longest(layout.dtype) and not wanted.distances
    has_index = wanted.index_strides is not None
    if fits_lanes and _can_fuse(problem, kept, reduced) and costs.fused_median(slices, has_index) < by_lines:
        return _fused_median(problem, kept, reduced)
    is_short = fits_lanes and costs.sorted_in_lanes(slices, has_index) < by_lines
    if is_short and (tiling := sorting.strip_tiling(layout, kept, reduced)):
        selection = plan(*tiling, in_lanes=True)
        return job(short.select_tiles, selection, _short_plan(problem, selection))
    if reduced.size <= LONGEST_MEDIUM and (tiling := _medium_tiling(raw, kept, reduced, wanted.distances)):
        selection = plan(*tiling)
        if not shares_work:
            return job(medium.select_tiles, selection, medium.MediumPlan(selection, _narrowing(problem, selection)))
        if dealing := _bucket_plan(layout, selection):
            return job(medium_buckets.select_tiles, selection, dealing)
    source, tiles, parts = long_tiling(raw, kept, reduced, problem.keyed[0].itemsize)
    return (LongBuckets if shares_work else LongSelection)(problem, plan(source, tiles), parts)
