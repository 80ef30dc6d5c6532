"""Fold elements into states, and states into fewer states or results. No atomics, so the order is always the same.

A program takes ROWS results and one *split* of the reduced elements. States lie in memory as int64 bits, by
part (the count comes last), then split, then result.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels import folds
from tilefold.gpu.kernels.addressing import blocks_in, locate, visible_in, widened
from tilefold.gpu.kernels.numbers import is_nan


@triton.jit
def _save(
    states: tl.tensor,
    places: tl.tensor,
    pitch: tl.tensor,
    state: tl.tuple,
    count: tl.tensor,
    mask: tl.tensor,
    PARTS: tl.constexpr,
) -> None:
    for part in tl.static_range(PARTS):
        value = state[part]
        bits = value.to(tl.int64, bitcast=True) if value.dtype == tl.float64 else value.to(tl.int64)
        tl.store(states + places + part * pitch, bits, mask=mask)
    tl.store(states + places + PARTS * pitch, count, mask=mask)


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
def _deliver(
    out: tl.tensor,
    offsets: tl.tensor,
    mask: tl.tensor,
    state: tl.tuple,
    count: tl.tensor,
    initial: tl.tuple,
    ELEMENT: tl.constexpr,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    FOLD: tl.constexpr,
    TERM: tl.constexpr,
    ENDING: tl.constexpr,
) -> None:
    if initial is not None:  # the halves of its bits, since an argument's type depends on its value
        bits = (((tl.zeros_like(count) + initial[0]) << 32) + initial[1]).to(ELEMENT)
        extra = folds.terms_of(bits, count >= 0, is_nan(bits, SOURCE), state[0], SOURCE, FOLD, TERM)
        state, count = folds.combine(state, extra, FOLD), count + 1
    result = folds.finish(state, count, FOLD, TERM, ENDING, SOURCE, ELEMENT, KIND, out.dtype.element_ty)
    tl.store(out + offsets, result, mask=mask)


@triton.jit
def fold_elements(
    x: tl.tensor,
    where: tl.tensor,
    out: tl.tensor,
    states: tl.tensor,
    kept: tl.tuple,
    inner: tl.tuple,
    outer: tl.tuple,
    results: tl.tensor,
    run: tl.tensor,
    runs: tl.tensor,
    splits: tl.tensor,
    steps_per_split: tl.tensor,
    initial: tl.tuple,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    FOLD: tl.constexpr,
    TERM: tl.constexpr,
    ENDING: tl.constexpr,
    PARTS: tl.constexpr,
    SKIPNA: tl.constexpr,
    COUNTS: tl.constexpr,
    WIDE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each group of axes is (sizes, then strides in x, where and out). A step reads COLUMNS of one `inner` run."""
    ELEMENT: tl.constexpr = x.dtype.element_ty
    program, tiles = widened(tl.program_id(0), WIDE), blocks_in(results, ROWS)
    rows, split = program % tiles * ROWS + tl.arange(0, ROWS), program // tiles
    in_x, in_where = locate(rows, kept[0], kept[1])[:, None], locate(rows, kept[0], kept[2])[:, None]
    keys = tl.zeros((ROWS, COLUMNS), tl.int64 if tl.int64 == ELEMENT else tl.int32)
    state, counts = folds.start(keys, FOLD), tl.zeros((ROWS, COLUMNS), tl.int32)
    steps_per_run = blocks_in(run, COLUMNS)
    step = split * steps_per_split
    stop = tl.minimum(step + steps_per_split, widened(tl.zeros_like(step), WIDE) + steps_per_run * runs)
    while step < stop:
        which, columns = step // steps_per_run, step % steps_per_run * COLUMNS + tl.arange(0, COLUMNS)
        inside = (rows < results)[:, None] & (columns < run)[None, :]
        offsets = in_x + (locate(columns, inner[0], inner[1]) + locate(which, outer[0], outer[1]))[None, :]
        bits = tl.load(x + offsets, mask=inside, other=0)
        offsets = in_where + (locate(columns, inner[0], inner[2]) + locate(which, outer[0], outer[2]))[None, :]
        used, nan = visible_in(where, offsets, inside), is_nan(bits, SOURCE)
        if SKIPNA:
            used &= ~nan
        state = folds.combine(state, folds.terms_of(bits, used, nan, keys, SOURCE, FOLD, TERM), FOLD)
        if COUNTS:
            counts += used.to(tl.int32)
        step += 1
    total = folds.collapse(state, FOLD)
    # Without a count of its own, the first split speaks for all elements.
    count = tl.sum(counts, 1).to(tl.int64) if COUNTS else (tl.zeros((ROWS,), tl.int64) + (split == 0)) * run * runs
    if states is None:
        _deliver(
            out,
            locate(rows, kept[0], kept[3]),
            rows < results,
            total,
            count,
            initial,
            ELEMENT,
            SOURCE,
            KIND,
            FOLD,
            TERM,
            ENDING,
        )
    else:
        pitch = (tl.zeros_like(split).to(tl.int64) + splits) * results
        _save(states, split.to(tl.int64) * results + rows, pitch, total, count, rows < results, PARTS)


@triton.jit
def fold_states(
    earlier: tl.tensor,
    out: tl.tensor,
    states: tl.tensor,
    kept: tl.tuple,
    results: tl.tensor,
    earlier_splits: tl.tensor,
    splits: tl.tensor,
    initial: tl.tuple,
    ELEMENT: tl.constexpr,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    FOLD: tl.constexpr,
    TERM: tl.constexpr,
    ENDING: tl.constexpr,
    PARTS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each new split joins COLUMNS earlier ones."""
    program, tiles = tl.program_id(0).to(tl.int64), blocks_in(results, ROWS)
    rows, split = program % tiles * ROWS + tl.arange(0, ROWS), program // tiles
    columns = split * COLUMNS + tl.arange(0, COLUMNS)
    inside = (rows < results)[:, None] & (columns < earlier_splits)[None, :]
    pointers, pitch = (
        earlier + rows[:, None] + columns[None, :] * results,
        (tl.zeros_like(split) + earlier_splits) * results,
    )
    nothing = folds.start(tl.zeros((ROWS, COLUMNS), tl.int64 if tl.int64 == ELEMENT else tl.int32), FOLD)
    state = (
        _restore(pointers, inside, nothing[0], PARTS > 0),
        _restore(pointers + pitch, inside, nothing[1], PARTS > 1),
        _restore(pointers + 2 * pitch, inside, nothing[2], PARTS > 2),
    )
    total, count = folds.collapse(state, FOLD), tl.sum(tl.load(pointers + PARTS * pitch, mask=inside, other=0), 1)
    if states is None:
        _deliver(
            out,
            locate(rows, kept[0], kept[3]),
            rows < results,
            total,
            count,
            initial,
            ELEMENT,
            SOURCE,
            KIND,
            FOLD,
            TERM,
            ENDING,
        )
    else:
        _save(
            states,
            split * results + rows,
            (tl.zeros_like(split) + splits) * results,
            total,
            count,
            rows < results,
            PARTS,
        )
