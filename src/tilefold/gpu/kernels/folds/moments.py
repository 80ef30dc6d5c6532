"""The variance in one pass, however large the mean is beside the spread.

A state is an anchor, the sum of the distances from it, and the sum of their squares. An anchor is a float64, but for
64-bit integers, which it holds exactly.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.folds.common import BITS, COUNTS, ROOT, SCALE, USED
from tilefold.gpu.kernels.numbers import BFLOAT, as_double, double_of_word, from_double, nan_like, ordered


@triton.jit
def _distance(x: tl.tensor, anchor: tl.tensor) -> tl.tensor:
    if x.dtype == tl.float64:
        distance = x - anchor
    else:
        size = (tl.maximum(x, anchor) - tl.minimum(x, anchor)).to(tl.uint64, bitcast=True).to(tl.float64)
        distance = tl.where(x < anchor, -size, size)
    return distance


@triton.jit
def _moved(anchor: tl.tensor, offset: tl.tensor) -> tl.tensor:
    if anchor.dtype == tl.float64:
        moved = anchor + offset
    else:  # falling a little short keeps a rounded offset from carrying the anchor out of its type's range
        move = (tl.abs(offset) * (1 - 2.0**-30) + 0.5).to(tl.uint64).to(tl.int64, bitcast=True)
        moved = tl.where(offset < 0, anchor - move, anchor + move)
    return moved


@triton.jit
def start(like: tl.tensor, SOURCE: tl.constexpr, WIDE: tl.constexpr) -> tl.tuple:
    zeros = tl.zeros(like.shape, tl.float64)
    has_integer_anchor: tl.constexpr = SOURCE < BFLOAT and like.dtype == tl.int64
    return tl.zeros(like.shape, tl.int64) if has_integer_anchor else zeros, zeros, zeros


@triton.jit
def step(state: tl.tuple, block: tl.tuple, SOURCE: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    """A lane's first element is its anchor. An outlier there costs some roundings for each pair of its steps."""
    bits = block[BITS]
    x = as_double(bits, SOURCE) * block[SCALE] if state[0].dtype == tl.float64 else ordered(bits, SOURCE)
    anchor = tl.where(block[USED] & (block[COUNTS] == 0), x, state[0])
    distance = tl.where(block[USED], _distance(x, anchor), 0.0)
    return anchor, state[1] + distance, state[2] + distance * distance


@triton.jit
def collapse(state: tl.tuple, counts: tl.tensor) -> tl.tuple:
    """Join each row's states into one, anchored at their mean, so that nothing cancels later."""
    anchors, sums, squares, sizes = state[0], state[1], state[2], counts.to(tl.float64)
    if anchors.dtype == tl.float64:
        any_anchor = tl.max(tl.where(counts > 0, anchors, -float("inf")), 1)
    else:
        any_anchor = tl.max(tl.where(counts > 0, anchors, anchors.dtype.get_int_min_value()), 1)
    apart = tl.where(counts > 0, _distance(anchors, any_anchor[:, None]), 0.0)
    mean = _moved(any_anchor, tl.sum(sums + sizes * apart, 1) / tl.maximum(tl.sum(counts, 1), 1).to(tl.float64))
    apart = tl.where(counts > 0, _distance(anchors, mean[:, None]), 0.0)
    moved_sums = sums + sizes * apart
    return mean, tl.sum(moved_sums, 1), tl.sum(squares + apart * (sums + moved_sums), 1)


@triton.jit
def finish(
    state: tl.tuple,
    count: tl.tensor,
    parameter: tl.tensor,
    scale: tl.tensor,
    TERM: tl.constexpr,
    ENDING: tl.constexpr,
    SOURCE: tl.constexpr,
    ELEMENT: tl.constexpr,
    KIND: tl.constexpr,
    STORED: tl.constexpr,
) -> tl.tensor:
    """The parameter has the bits of `ddof`."""
    size = count.to(tl.float64)
    ddof = double_of_word(parameter, count)
    squares = tl.abs(state[2] - state[1] * (state[1] / size))
    variance = tl.where((size > ddof) & (count > 0), squares / (size - ddof), nan_like(count))
    undo = 1 / scale
    return from_double(tl.sqrt(variance) * undo if ENDING == ROOT else variance * undo * undo, KIND, STORED)


@triton.jit
def rescaling(state: tl.tuple, count: tl.tensor) -> tl.tensor:
    """For float64: 1 if the total is sound, and else what to multiply the elements by in a second attempt."""
    one = tl.full(count.shape, 1.0, tl.float64)
    # Around a larger mean, neighbouring floats lie too far apart for a square to underflow.
    is_tiny = (state[2] < one * 2.0**-900) & (tl.abs(state[0]) < one * 2.0**-380) & (count > 1)
    return tl.where(is_tiny, one * 2.0**600, tl.where(tl.abs(state[2]) < one * 2.0**900, one, one * 2.0**-600))
