"""Many quantiles: write each slice's keys in a row of scratch, sort those, and pick from them."""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import blocks_in, widened
from tilefold.gpu.kernels.keys import key_of, read_block, rows_of, signed_of, slices_at
from tilefold.gpu.kernels.numbers import word_like
from tilefold.gpu.kernels.targets import aim, deliver_value, results_at

WORDS = tl.constexpr(32)


@triton.jit
def write_words(table: tl.tensor, first: tl.tensor, words: tl.tuple) -> None:
    """Numbers reach the device as arguments. A copy would wait for it, or outlive its source in a captured graph."""
    for place in tl.static_range(WORDS):
        tl.store(table + first + place, word_like(words[place], tl.program_id(0)))


@triton.jit
def _sorted_rows(keys: tl.tensor, STAGES: tl.constexpr, SPREAD: tl.constexpr) -> tl.tuple:
    """A bitonic network on signed keys, in which a run that has to fall is inverted. Also gives each column's rank.

    A column's low SPREAD bits choose its thread. They are its rank's high bits, which the network compares least often.
    """
    SHAPE: tl.constexpr = keys.shape
    columns, is_second = tl.arange(0, SHAPE[1]), tl.arange(0, 2)[None, :, None] == 1
    ranks = (columns >> SPREAD) | ((columns << (STAGES - SPREAD)) & (SHAPE[1] - 1))
    for stage in tl.static_range(1, STAGES + 1):
        falls = -((ranks >> stage) & 1).to(keys.dtype)[None, :]
        keys ^= falls
        for level in tl.static_range(stage - 1 + SPREAD, SPREAD - 1, -1):
            pairs = tl.reshape(keys, (SHAPE[0] * SHAPE[1] // 2 >> level % STAGES, 2, 1 << level % STAGES))
            keys = tl.reshape(tl.where(is_second, tl.max(pairs, 1)[:, None, :], tl.min(pairs, 1)[:, None, :]), SHAPE)
        keys ^= falls
    return keys, ranks


@triton.jit
def write_keys(
    x: tl.tensor,
    where: tl.tensor,
    keys: tl.tensor,
    counts: tl.tensor,
    kept: tl.tuple,
    reduced: tl.tuple,
    sizes: tl.tuple,
    SOURCE: tl.constexpr,
    STAGES: tl.constexpr,
    SPREAD: tl.constexpr,
    WIDE: tl.constexpr,
    FASTEST: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """With STAGES, a tile has whole slices and sorts them. `counts` gets the numbers of hidden elements and of NaN."""
    ELEMENT: tl.constexpr = x.dtype.element_ty
    tiles = blocks_in(sizes[0], ROWS)
    rows = rows_of(tl.program_id(0) % tiles, WIDE, ROWS)
    columns = widened(tl.program_id(0) // tiles, WIDE) * COLUMNS + tl.arange(0, COLUMNS)
    unsigned, shown, nan = read_block(
        (x, where) + slices_at(kept, reduced, sizes, rows), columns, SOURCE, False, FASTEST
    )
    signed = signed_of(unsigned, ELEMENT).to(tl.int64 if tl.int64 == ELEMENT else tl.int32)
    inside, own = (rows < sizes[0])[:, None] & (columns < sizes[1])[None, :], counts + 2 * rows.to(tl.int64)
    hidden, nans = tl.sum((inside & ~shown).to(tl.int32), 1), tl.sum(nan.to(tl.int32), 1)
    tl.atomic_add(own, hidden, mask=hidden > 0, sem="relaxed")
    tl.atomic_add(own + 1, nans, mask=nans > 0, sem="relaxed")
    if STAGES > 0:
        signed, columns = _sorted_rows(signed, STAGES, SPREAD)
        inside = (rows < sizes[0])[:, None] & (columns < sizes[1])[None, :]
    tl.store(keys + rows[:, None] * sizes[1] + columns[None, :], signed.to(ELEMENT), mask=inside)


@triton.jit
def pick_sorted(
    x: tl.tensor,
    where: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    table: tl.tensor,
    keys: tl.tensor,
    counts: tl.tensor,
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
) -> None:
    target, rows = tl.program_id(0) % wanted[0], rows_of(tl.program_id(0) // wanted[0], WIDE, ROWS)
    slices = (x, where) + slices_at(kept, reduced, sizes, rows)
    goal = (values, indices, table, wanted) + results_at(kept, rows)
    own = counts + 2 * rows.to(tl.int64)
    hidden, nans = tl.load(own, mask=slices[4], other=0), tl.load(own + 1, mask=slices[4], other=0)
    aimed = aim(goal, target, slices[4], sizes[1] - hidden, nans, RULE, SKIPNA)
    place = keys + rows * sizes[1] + aimed[0]
    lower, upper = tl.load(place, mask=slices[4], other=0), tl.load(place + 1, mask=slices[4] & (aimed[1] > 0), other=0)
    deliver_value(slices, goal, target, aimed, key_of(lower), key_of(upper), SOURCE, KIND)
