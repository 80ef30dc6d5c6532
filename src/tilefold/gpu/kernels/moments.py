"""The variance in one pass, however large the mean is beside the spread.

A state is an anchor, the sum of the distances from it, and the sum of their squares. An anchor is a float64, but for
64-bit integers, which it holds exactly.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.numbers import as_double, nan_like, ordered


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
def stepped(
    state: tl.tuple, counts: tl.tensor, bits: tl.tensor, used: tl.tensor, scale: tl.tensor, KIND: tl.constexpr
) -> tl.tuple:
    """A lane's first element is its anchor. An outlier there costs some roundings for each pair of its steps."""
    x = as_double(bits, KIND) * scale if state[0].dtype == tl.float64 else ordered(bits, KIND)
    anchor = tl.where(used & (counts == 0), x, state[0])
    distance = tl.where(used, _distance(x, anchor), 0.0)
    return anchor, state[1] + distance, state[2] + distance * distance


@triton.jit
def joined(state: tl.tuple, counts: tl.tensor) -> tl.tuple:
    """Each row's states as one, anchored at their mean, so that nothing cancels later."""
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
def variance(state: tl.tuple, count: tl.tensor, ddof: tl.tensor) -> tl.tensor:
    size = count.to(tl.float64)
    squares = tl.abs(state[2] - state[1] * (state[1] / size))
    return tl.where((size > ddof) & (count > 0), squares / (size - ddof), nan_like(count))


@triton.jit
def rescaling(state: tl.tuple, count: tl.tensor) -> tl.tensor:
    """For float64: 1 if the total is sound, and else what to multiply the elements by in a second attempt."""
    one = tl.full(count.shape, 1.0, tl.float64)
    # Around a larger mean, neighbouring floats lie too far apart for a square to underflow.
    is_tiny = (state[2] < one * 2.0**-900) & (tl.abs(state[0]) < one * 2.0**-380) & (count > 1)
    return tl.where(is_tiny, one * 2.0**600, tl.where(tl.abs(state[2]) < one * 2.0**900, one, one * 2.0**-600))
