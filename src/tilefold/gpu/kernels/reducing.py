"""Fold elements into states, and states into fewer states or results. No atomics, so the order is always the same.

A program takes ROWS results and one *split* of the reduced elements. States lie in memory as int64 bits, by
part (the count comes last), then split, then result.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import blocks_in, locate, tile_of, visible_in, widened
from tilefold.gpu.kernels.folds import moments
from tilefold.gpu.kernels.numbers import UNSIGNED, is_nan, word_like

# The places in `words`: the bits of the fold's parameter, of `initial` and of `fill_value`. Each may be None.
_PARAMETER, _INITIAL, _FILL = map(tl.constexpr, range(3))


@triton.jit
def _save(
    states: tl.tensor,
    split: tl.tensor,
    splits: tl.tensor,
    rows: tl.tensor,
    results: tl.tensor,
    state: tl.tuple,
    count: tl.tensor,
    PARTS: tl.constexpr,
) -> None:
    places, pitch = states + split.to(tl.int64) * results + rows, word_like(splits, split) * results
    for part in tl.static_range(PARTS):
        value = state[part]
        bits = value.to(tl.int64, bitcast=True) if value.dtype == tl.float64 else value.to(tl.int64)
        tl.store(places + part * pitch, bits, mask=rows < results)
    tl.store(places + PARTS * pitch, count, mask=rows < results)


@triton.jit
def _restore(pointers: tl.tensor, mask: tl.tensor, nothing: tl.tensor, IS_USED: tl.constexpr) -> tl.tensor:
    value = nothing
    if IS_USED:
        bits = tl.load(pointers, mask=mask, other=0)
        value = tl.where(
            mask, bits.to(tl.float64, bitcast=True) if nothing.dtype == tl.float64 else bits.to(nothing.dtype), nothing
        )
    return value


@triton.jit
def _scales(scales: tl.tensor, rows: tl.tensor, results: tl.tensor, IS_RETRY: tl.constexpr) -> tl.tensor:
    scale = tl.full(rows.shape, 1.0, tl.float64)
    if IS_RETRY:
        bits = tl.load(scales + rows, mask=rows < results, other=0)
        scale = tl.where(rows < results, bits.to(tl.float64, bitcast=True), scale)
    return scale


@triton.jit
def _with_initial(
    state: tl.tuple,
    count: tl.tensor,
    initial: tl.tensor,
    STEP: tl.constexpr,
    SOURCE: tl.constexpr,
    ELEMENT: tl.constexpr,
    TERM: tl.constexpr,
) -> tl.tuple:
    """Take in one more element, which has the bits `initial`."""
    bits = word_like(initial, count).to(ELEMENT)
    return STEP(state, (bits, count >= 0, is_nan(bits, SOURCE), count, count, count), SOURCE, TERM), count + 1


@triton.jit
def _deliver(
    out: tl.tensor,
    overflows: tl.tensor,
    scales: tl.tensor,
    kept: tl.tuple,
    rows: tl.tensor,
    results: tl.tensor,
    state: tl.tuple,
    count: tl.tensor,
    words: tl.tuple,
    ELEMENT: tl.constexpr,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    STEP: tl.constexpr,
    FINISH: tl.constexpr,
    WHOLE: tl.constexpr,
    TERM: tl.constexpr,
    ENDING: tl.constexpr,
    IS_RETRY: tl.constexpr,
) -> None:
    """Finish the totals, and write the results."""
    if words[_INITIAL] is not None:
        state, count = _with_initial(state, count, words[_INITIAL], STEP, SOURCE, ELEMENT, TERM)
    scale = _scales(scales, rows, results, IS_RETRY)
    is_written = rows < results
    if IS_RETRY:
        is_written &= scale != 1
    elif scales is not None:
        tl.store(scales + rows, moments.rescaling(state, count).to(tl.int64, bitcast=True), mask=is_written)
    STORED: tl.constexpr = out.dtype.element_ty
    result = FINISH(state, count, words[_PARAMETER], scale, TERM, ENDING, SOURCE, ELEMENT, KIND, STORED)
    if overflows is not None:
        low, high = WHOLE(state)
        fits = high == (tl.zeros_like(low) if KIND == UNSIGNED else low >> 63)
        tl.store(overflows + tl.zeros_like(rows), 1, mask=is_written & ~fits)
    if words[_FILL] is not None:
        result = tl.where(count == 0, word_like(words[_FILL], count).to(STORED), result)
    tl.store(out + locate(rows, kept[0], kept[3]), result, mask=is_written)


@triton.jit
def fold_elements(
    x: tl.tensor,
    where: tl.tensor,
    out: tl.tensor,
    overflows: tl.tensor,
    scales: tl.tensor,
    states: tl.tensor,
    kept: tl.tuple,
    inner: tl.tuple,
    outer: tl.tuple,
    results: tl.tensor,
    run: tl.tensor,
    runs: tl.tensor,
    splits: tl.tensor,
    steps_per_split: tl.tensor,
    words: tl.tuple,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    START: tl.constexpr,
    STEP: tl.constexpr,
    COLLAPSE: tl.constexpr,
    FINISH: tl.constexpr,
    WHOLE: tl.constexpr,
    TERM: tl.constexpr,
    ENDING: tl.constexpr,
    PARTS: tl.constexpr,
    IS_RETRY: tl.constexpr,
    SKIPNA: tl.constexpr,
    COUNTS: tl.constexpr,
    FASTEST: tl.constexpr,
    WIDE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each group of axes has sizes, then strides in x, in where, and in out or among a slice's positions.

    A step reads COLUMNS of one `inner` run.
    """
    ELEMENT: tl.constexpr = x.dtype.element_ty
    program, tiles = widened(tl.program_id(0), WIDE), blocks_in(results, ROWS)
    rows, split = program % tiles * ROWS + tl.arange(0, ROWS), program // tiles
    scale = _scales(scales, rows, results, IS_RETRY)
    if IS_RETRY:  # noqa: SIM102 - this one is decided when compiling
        if tl.max((scale != 1).to(tl.int32), 0) == 0:
            return
    in_x, in_where = locate(rows, kept[0], kept[1]), locate(rows, kept[0], kept[2])
    state = START(tl.zeros((ROWS, COLUMNS), tl.int64 if tl.int64 == ELEMENT else tl.int32), SOURCE, WIDE)
    counts = tl.zeros((ROWS, COLUMNS), tl.int32)
    steps_per_run = blocks_in(run, COLUMNS)
    step = split * steps_per_split
    stop = tl.minimum(step + steps_per_split, widened(tl.zeros_like(step), WIDE) + steps_per_run * runs)
    while step < stop:
        which, columns = step // steps_per_run, step % steps_per_run * COLUMNS + tl.arange(0, COLUMNS)
        inside = (rows < results)[:, None] & (columns < run)[None, :]
        offsets = tile_of(in_x, locate(columns, inner[0], inner[1]) + locate(which, outer[0], outer[1]), FASTEST)
        bits = tl.load(x + offsets, mask=inside, other=0)
        offsets = tile_of(in_where, locate(columns, inner[0], inner[2]) + locate(which, outer[0], outer[2]), FASTEST)
        used, nan = visible_in(where, offsets, inside), is_nan(bits, SOURCE)
        if SKIPNA:
            used &= ~nan
        positions = (locate(columns, inner[0], inner[3]) + locate(which, outer[0], outer[3]))[None, :]
        state = STEP(state, (bits, used, nan, positions, counts, scale[:, None]), SOURCE, TERM)
        if COUNTS:
            counts += used.to(tl.int32)
        step += 1
    total = COLLAPSE(state, counts)
    # Without a count of its own, the first split speaks for all elements.
    count = tl.sum(counts, 1).to(tl.int64) if COUNTS else (tl.zeros((ROWS,), tl.int64) + (split == 0)) * run * runs
    if splits == 1:
        _deliver(
            out,
            overflows,
            scales,
            kept,
            rows,
            results,
            total,
            count,
            words,
            ELEMENT,
            SOURCE,
            KIND,
            STEP,
            FINISH,
            WHOLE,
            TERM,
            ENDING,
            IS_RETRY,
        )
    else:
        _save(states, split, splits, rows, results, total, count, PARTS)


@triton.jit
def fold_states(
    earlier: tl.tensor,
    out: tl.tensor,
    overflows: tl.tensor,
    scales: tl.tensor,
    states: tl.tensor,
    kept: tl.tuple,
    results: tl.tensor,
    earlier_splits: tl.tensor,
    splits: tl.tensor,
    words: tl.tuple,
    ELEMENT: tl.constexpr,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    START: tl.constexpr,
    STEP: tl.constexpr,
    COLLAPSE: tl.constexpr,
    FINISH: tl.constexpr,
    WHOLE: tl.constexpr,
    TERM: tl.constexpr,
    ENDING: tl.constexpr,
    PARTS: tl.constexpr,
    IS_RETRY: tl.constexpr,
    WIDE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each new split joins COLUMNS earlier ones."""
    program, tiles = tl.program_id(0).to(tl.int64), blocks_in(results, ROWS)
    rows, split = program % tiles * ROWS + tl.arange(0, ROWS), program // tiles
    columns = split * COLUMNS + tl.arange(0, COLUMNS)
    inside = (rows < results)[:, None] & (columns < earlier_splits)[None, :]
    pointers = earlier + rows[:, None] + columns[None, :] * results
    pitch = word_like(earlier_splits, split) * results
    nothing = START(tl.zeros((ROWS, COLUMNS), tl.int64 if tl.int64 == ELEMENT else tl.int32), SOURCE, WIDE)
    state = (
        _restore(pointers, inside, nothing[0], PARTS > 0),
        _restore(pointers + pitch, inside, nothing[1], PARTS > 1),
        _restore(pointers + 2 * pitch, inside, nothing[2], PARTS > 2),
    )
    counts = tl.load(pointers + PARTS * pitch, mask=inside, other=0)
    total, count = COLLAPSE(state, counts), tl.sum(counts, 1)
    if splits == 1:
        _deliver(
            out,
            overflows,
            scales,
            kept,
            rows,
            results,
            total,
            count,
            words,
            ELEMENT,
            SOURCE,
            KIND,
            STEP,
            FINISH,
            WHOLE,
            TERM,
            ENDING,
            IS_RETRY,
        )
    else:
        _save(states, split, splits, rows, results, total, count, PARTS)
