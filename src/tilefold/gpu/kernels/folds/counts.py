"""The count of the elements. The kernels keep it beside any fold, so this one has no state of its own."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.folds.common import integer_zeros, row_sums

start = integer_zeros
collapse = row_sums


@triton.jit
def step(state: tl.tuple, block: tl.tuple, SOURCE: tl.constexpr, TERM: tl.constexpr) -> tl.tuple:
    return state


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
    return count
