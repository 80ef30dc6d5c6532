"""Short slices: each thread reads one into its registers and sorts it, with no word to any other thread.

The keys are a tuple with a tensor for each place in the slice.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import widened
from tilefold.gpu.kernels.keys import read_column, rows_of, slices_at
from tilefold.gpu.kernels.numbers import BFLOAT
from tilefold.gpu.kernels.targets import aim, deliver_place, deliver_value, results_at


@triton.jit
def _every_other(keys: tl.tuple, FIRST: tl.constexpr) -> tl.tuple:
    some = (keys[FIRST],)
    for place in tl.static_range(FIRST + 2, len(keys), 2):
        some += (keys[place],)
    return some


@triton.jit
def _merged(a: tl.tuple, b: tl.tuple) -> tl.tuple:
    """Batcher's odd-even merge."""
    if len(a) == 1:
        keys = tl.minimum(a[0], b[0]), tl.maximum(a[0], b[0])
    else:
        evens, odds = _merged(_every_other(a, 0), _every_other(b, 0)), _merged(_every_other(a, 1), _every_other(b, 1))
        keys = (evens[0],)
        for place in tl.static_range(1, len(a)):
            keys += tl.minimum(evens[place], odds[place - 1]), tl.maximum(evens[place], odds[place - 1])
        keys += (odds[len(a) - 1],)
    return keys


@triton.jit
def _sorted(keys: tl.tuple) -> tl.tuple:
    if len(keys) > 1:
        keys = _merged(_sorted(_every_other(keys, 0)), _sorted(_every_other(keys, 1)))
    return keys


@triton.jit
def _key_at(keys: tl.tuple, rank: tl.tensor) -> tl.tensor:
    key = keys[0]
    for place in tl.static_range(1, len(keys)):
        key = tl.where(rank == place, keys[place], key)
    return key


@triton.jit
def _place_of(keys: tl.tuple, shown: tl.tuple, key: tl.tensor, rank: tl.tensor, NEEDS_SHOWN: tl.constexpr) -> tl.tensor:
    """Equal keys take their ranks in the order of their places."""
    for place in tl.static_range(len(keys)):
        rank -= (keys[place] < key).to(tl.int32)
    index = tl.zeros_like(rank)
    for place in tl.static_range(len(keys) - 1):
        rank -= ((keys[place] == key) & shown[place] if NEEDS_SHOWN else keys[place] == key).to(tl.int32)
        index += (rank >= 0).to(tl.int32)
    return index


@triton.jit
def select_by_network(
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
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    rows = rows_of(tl.program_id(0), WIDE, ROWS)
    slices = (x, where) + slices_at(kept, reduced, sizes, rows)
    goal = (values, indices, table, wanted) + results_at(kept, rows)
    keys, shown, visible, nans = (), (), tl.zeros((ROWS,), tl.int32), tl.zeros((ROWS,), tl.int32)
    for place in tl.static_range(COLUMNS):
        column = widened(tl.zeros_like(tl.program_id(0)), WIDE) + place
        key, is_shown, nan = read_column(slices, column, SOURCE, indices is not None)
        keys, shown = keys + (key,), shown + (is_shown,)
        visible, nans = visible + is_shown.to(tl.int32), nans + nan.to(tl.int32)
    in_order, target = _sorted(keys), tl.zeros_like(tl.program_id(0))
    while target < wanted[0]:
        aimed = aim(goal, target, slices[4], visible, nans, RULE, SKIPNA)
        lower = _key_at(in_order, aimed[0])
        if indices is None:
            deliver_value(slices, goal, target, aimed, lower, _key_at(in_order, aimed[0] + 1), SOURCE, KIND)
        else:  # only an integer's key can equal a hidden element's
            index = _place_of(keys, shown, lower, aimed[0], where is not None and SOURCE < BFLOAT)
            deliver_place(slices, goal, target, aimed, index, SOURCE, RULE)
        target += 1
