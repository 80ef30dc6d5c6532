"""What several folds share."""

import triton
import triton.language as tl

# The places in a block: the elements' bits; which are used; which are NaN; their positions in the slice; how many
# elements each lane has had before; and the factor by which a second attempt scales each row.
BITS, USED, NAN, POSITIONS, COUNTS, SCALE = map(tl.constexpr, range(6))
# Terms say what is made of each element first. REVERSED turns the order round, so that the smallest element wins.
PLAIN, MAGNITUDE, SQUARE, REVERSED = map(tl.constexpr, range(4))
# Endings say what is made of a total. LOW_WORD is for an integer that is known to fit 64 bits.
CONVERT, LOW_WORD, DIVIDE, ROOT = map(tl.constexpr, range(4))


@triton.jit
def integer_zeros(like: tl.tensor, SOURCE: tl.constexpr, WIDE: tl.constexpr) -> tl.tuple:
    zeros = tl.zeros(like.shape, tl.int64)
    return zeros, zeros, zeros


@triton.jit
def float_zeros(like: tl.tensor, SOURCE: tl.constexpr, WIDE: tl.constexpr) -> tl.tuple:
    zeros = tl.zeros(like.shape, tl.float64)
    return zeros, zeros, zeros


@triton.jit
def lowest_like(like: tl.tensor) -> tl.tensor:
    return tl.full(like.shape, like.dtype.get_int_min_value(), like.dtype)


@triton.jit
def used_bits(block: tl.tuple) -> tl.tensor:
    """Give the elements, with 0 for those that are not used."""
    return tl.where(block[USED], block[BITS], tl.zeros_like(block[BITS]))


@triton.jit
def added(state: tl.tuple, terms: tl.tuple) -> tl.tuple:
    return state[0] + terms[0], state[1] + terms[1], state[2] + terms[2]


@triton.jit
def row_sums(state: tl.tuple, counts: tl.tensor) -> tl.tuple:
    return tl.sum(state[0], 1), tl.sum(state[1], 1), tl.sum(state[2], 1)
