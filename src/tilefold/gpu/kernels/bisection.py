"""Medium slices: a program reads a few into its registers, and halves the range of their keys."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import widened
from tilefold.gpu.kernels.keys import least, read_block, rows_of, slices_at
from tilefold.gpu.kernels.numbers import BFLOAT
from tilefold.gpu.kernels.targets import aim, deliver_place, deliver_value, results_at


@triton.jit
def _bisected(keys: tl.tensor, low: tl.tensor, high: tl.tensor, visible: tl.tensor, rank: tl.tensor) -> tl.tuple:
    """A range whose keys are one element or all equal, and how many keys come before it and up to its end."""
    below, upto = tl.zeros_like(visible), visible
    while tl.max(((low < high) & (upto - below > 1)).to(tl.int32), 0) > 0:
        threshold = high - ((high - low) >> 1)
        under = tl.sum((keys < threshold[:, None]).to(tl.int32), 1)
        upper = under <= rank
        low, below = tl.where(upper, threshold, low), tl.where(upper, under, below)
        high, upto = tl.where(upper, high, threshold - 1), tl.where(upper, upto, under)
    return low, high, below, upto


@triton.jit
def place_among(candidates: tl.tensor, skipped: tl.tensor) -> tl.tensor:
    """In each row, the place of the candidate that comes after `skipped` others, or the row's length."""
    if tl.max(skipped, 0) > 0:  # a running sum is slow, and only ties need it
        candidates &= tl.cumsum(candidates.to(tl.int32), 1) > skipped[:, None]
    return tl.min(tl.where(candidates, tl.arange(0, candidates.shape[1])[None, :], candidates.shape[1]), 1)


@triton.jit
def select_by_bisection(
    x: tl.tensor,
    where: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    table: tl.tensor,
    kept: tl.tuple,
    reduced: tl.tuple,
    sizes: tl.tuple,
    wanted: tl.tuple,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    RULE: tl.constexpr,
    SKIPNA: tl.constexpr,
    WIDE: tl.constexpr,
    FASTEST: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    rows = rows_of(tl.program_id(0), WIDE, ROWS)
    slices = (x, where) + slices_at(kept, reduced, sizes, rows)
    goal = (values, indices, table, wanted) + results_at(kept, rows)
    keys, shown, nan = read_block(slices, widened(tl.arange(0, COLUMNS), WIDE), SOURCE, indices is not None, FASTEST)
    visible, nans = tl.sum(shown.to(tl.int32), 1), tl.sum(nan.to(tl.int32), 1)
    lowest = tl.min(keys, 1)
    highest = tl.maximum(lowest, tl.max(tl.where(shown, keys, tl.zeros_like(keys)), 1))
    target = tl.zeros_like(tl.program_id(0))
    while target < wanted[0]:
        aimed = aim(goal, target, slices[4], visible, nans, RULE, SKIPNA)
        low, high, below, upto = _bisected(keys, lowest, highest, visible, aimed[0])
        if indices is None:
            lower = least(keys, keys >= low[:, None])
            upper = tl.where(aimed[0] + 1 < upto, lower, least(keys, keys > high[:, None]))
            deliver_value(slices, goal, target, aimed, lower, upper, SOURCE, KIND)
        else:
            candidates = (keys >= low[:, None]) & (keys <= high[:, None])
            if where is not None and SOURCE < BFLOAT:  # only an integer's key can equal a hidden element's
                candidates &= shown
            deliver_place(slices, goal, target, aimed, place_among(candidates, aimed[0] - below), SOURCE, RULE)
        target += 1
