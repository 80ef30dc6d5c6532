"""Long slices: each pass counts one hexadecimal digit of the keys that are still candidates.

A *search* is a tuple: the candidates' lowest possible key, how many of its low bits are still open, the rank among the
candidates, and their number. It ends early once no slice of the program has two.

`search_alone` makes all passes in one program. With too few slices for that, each pass is a launch of `tally`, whose
programs add up the counts of their splits. `survey` then looks at the last candidates, and `conclude` joins the splits.
"""

import triton
import triton.language as tl

from tilefold.gpu.kernels.addressing import blocks_in, widened
from tilefold.gpu.kernels.bisection import place_among
from tilefold.gpu.kernels.keys import inverted, key_of, least, read_block, rows_of, slices_at
from tilefold.gpu.kernels.targets import aim, deliver_place, deliver_value, results_at

DIGIT_BITS, DIGITS = tl.constexpr(4), tl.constexpr(16)
MOST_SPLITS = tl.constexpr(1024)


@triton.jit
def _count_digits(
    slices: tl.tuple,
    start: tl.tensor,
    stop: tl.tensor,
    search: tl.tuple,
    KIND: tl.constexpr,
    TIES_ZEROS: tl.constexpr,
    FASTEST: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tuple:
    """Each slice's counts of the next digit, and of NaN.

    A lane keeps its 16 counters in one word, 4 bits each, and is emptied after 15 steps. The sums across up to 4,096
    lanes then fit 16 bits, so four words carry them all.
    """
    ROWS: tl.constexpr = slices[2].shape[0]
    low, shift, every = search[0], (search[1] - DIGIT_BITS).to(search[0].dtype), tl.arange(0, DIGITS)[None, :]
    counts, nans, at = tl.zeros((ROWS, DIGITS), start.dtype), tl.zeros((ROWS, COLUMNS), tl.int32), start
    while at < stop:
        counters, end = tl.zeros((ROWS, COLUMNS), tl.uint64), tl.minimum(stop, at + 15 * COLUMNS)
        while at < end:
            keys, shown, nan = read_block(slices, at + tl.arange(0, COLUMNS), KIND, TIES_ZEROS, FASTEST)
            digits = (keys - low[:, None]) >> shift
            counters += (shown & (digits < DIGITS)).to(tl.uint64) << (digits % DIGITS * 4).to(tl.uint64)
            nans += nan.to(tl.int32)
            at += COLUMNS
        for part in tl.static_range(4):
            sums = tl.sum((counters >> 4 * part) & 0x000F000F000F000F, 1)
            fields = (sums[:, None] >> (every // 4 * 16).to(tl.uint64)) & 0xFFFF
            counts += tl.where(every % 4 == part, fields.to(start.dtype), 0)
    return counts, tl.sum(nans.to(start.dtype), 1)


@triton.jit
def _new_search(slices: tl.tuple, rank: tl.tensor) -> tl.tuple:
    ELEMENT: tl.constexpr = slices[0].dtype.element_ty
    lowest = key_of(tl.full(rank.shape, ELEMENT.get_int_min_value(), ELEMENT))
    return lowest, tl.zeros_like(tl.program_id(0)) + ELEMENT.primitive_bitwidth, rank, tl.zeros_like(rank) + 2


@triton.jit
def _narrowed(search: tl.tuple, counts: tl.tensor) -> tl.tuple:
    passed, open_bits = tl.cumsum(counts, 1) <= search[2][:, None], search[1] - DIGIT_BITS
    digit = tl.minimum(tl.sum(passed.to(tl.int32), 1), DIGITS - 1)
    low = search[0] + (digit.to(search[0].dtype) << open_bits.to(search[0].dtype))
    candidates = tl.sum(tl.where(tl.arange(0, DIGITS)[None, :] == digit[:, None], counts, 0), 1)
    return low, open_bits, search[2] - tl.sum(tl.where(passed, counts, 0), 1), candidates


@triton.jit
def _goes_on(search: tl.tuple) -> tl.tensor:
    return (search[1] > 0) & (tl.max(search[3], 0) > 1)


@triton.jit
def _are_candidates(search: tl.tuple, keys: tl.tensor, shown: tl.tensor) -> tl.tensor:
    return shown & ((keys - search[0][:, None]) >> search[1].to(keys.dtype) == 0)


@triton.jit
def _least_keys(
    slices: tl.tuple,
    start: tl.tensor,
    stop: tl.tensor,
    search: tl.tuple,
    KIND: tl.constexpr,
    FASTEST: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tuple:
    """Among the candidates, and above them."""
    last = inverted(tl.zeros((slices[2].shape[0], COLUMNS), search[0].dtype))
    among, above, at = last, last, start
    while at < stop:
        keys, shown, _ = read_block(slices, at + tl.arange(0, COLUMNS), KIND, False, FASTEST)
        candidates = _are_candidates(search, keys, shown)
        among = tl.minimum(among, tl.where(candidates, keys, last))
        above = tl.minimum(above, tl.where(~candidates & (keys > search[0][:, None]), keys, last))
        at += COLUMNS
    return tl.min(among, 1), tl.min(above, 1)


@triton.jit
def _place_from(
    slices: tl.tuple,
    start: tl.tensor,
    search: tl.tuple,
    skipped: tl.tensor,
    KIND: tl.constexpr,
    FASTEST: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """Of the candidate that comes after `skipped` others."""
    index, at, skipped = tl.zeros_like(skipped), start, tl.where(search[3] > 0, skipped, -1)
    while (at < slices[6]) & (tl.max(skipped, 0) >= 0):
        keys, shown, _ = read_block(slices, at + tl.arange(0, COLUMNS), KIND, True, FASTEST)
        candidates = _are_candidates(search, keys, shown)
        found = tl.sum(candidates.to(tl.int32), 1)
        is_here = (skipped >= 0) & (skipped < found)
        if tl.max(is_here.to(tl.int32), 0) > 0:
            index = tl.where(is_here, at + place_among(candidates, tl.where(is_here, skipped, 0).to(tl.int32)), index)
        skipped -= found
        at += COLUMNS
    return index


@triton.jit
def search_alone(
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
    target, rows = tl.program_id(0) % wanted[0], rows_of(tl.program_id(0) // wanted[0], WIDE, ROWS)
    slices = (x, where) + slices_at(kept, reduced, sizes, rows)
    goal = (values, indices, table, wanted) + results_at(kept, rows)
    start = widened(tl.zeros_like(target), WIDE)
    search = _new_search(slices, tl.zeros_like(rows))
    counts, nans = _count_digits(slices, start, sizes[1], search, SOURCE, indices is not None, FASTEST, COLUMNS)
    aimed = aim(goal, target, slices[4], tl.sum(counts, 1), nans, RULE, SKIPNA)
    search = _narrowed(_new_search(slices, aimed[0]), counts)
    while _goes_on(search):
        search = _narrowed(
            search, _count_digits(slices, start, sizes[1], search, SOURCE, indices is not None, FASTEST, COLUMNS)[0]
        )
    if indices is None:
        lower, above = _least_keys(slices, start, sizes[1], search, SOURCE, FASTEST, COLUMNS)
        deliver_value(
            slices, goal, target, aimed, lower, tl.where(search[2] + 1 < search[3], lower, above), SOURCE, KIND
        )
    else:
        deliver_place(
            slices,
            goal,
            target,
            aimed,
            _place_from(slices, start, search, search[2], SOURCE, FASTEST, COLUMNS),
            SOURCE,
            RULE,
        )


@triton.jit
def _tallies_of(tallies: tl.tensor, slices: tl.tuple, searches: tl.tensor) -> tl.tensor:
    """Each search has a row for its count of NaN, and then one for each pass."""
    return tallies + searches * ((slices[0].dtype.element_ty.primitive_bitwidth // DIGIT_BITS + 1) * DIGITS)


@triton.jit
def _resumed(
    slices: tl.tuple,
    goal: tl.tuple,
    target: tl.tensor,
    own: tl.tensor,
    passes: tl.tensor,
    RULE: tl.constexpr,
    SKIPNA: tl.constexpr,
) -> tl.tuple:
    """The aim and the search, after some passes. Working them out again saves a launch between two."""
    rows, is_slice = own[:, None] + tl.arange(0, DIGITS)[None, :], tl.where(slices[4], passes, 0) > 0
    visible = tl.sum(tl.load(rows + DIGITS, mask=is_slice[:, None], other=0), 1)
    aimed = aim(goal, target, slices[4], visible, tl.load(own, mask=is_slice, other=0), RULE, SKIPNA)
    search, done = _new_search(slices, aimed[0]), tl.zeros_like(target)
    while (done < passes) & _goes_on(search):
        done += 1
        search = _narrowed(search, tl.load(rows + done * DIGITS, mask=is_slice[:, None], other=0))
    return aimed, search


@triton.jit
def _share_of_program(
    sizes: tl.tuple, wanted: tl.tuple, blocks: tl.tensor, WIDE: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tuple:
    """Its target, rows and split, and where that starts and stops. Neighbouring programs read the same memory."""
    rest, tiles = tl.program_id(0) // wanted[0], blocks_in(sizes[0], ROWS)
    start = widened(rest // tiles, WIDE) * blocks * COLUMNS
    stop = start + tl.minimum(sizes[1] - start, (tl.zeros_like(start) + blocks) * COLUMNS)
    return tl.program_id(0) % wanted[0], rows_of(rest % tiles, WIDE, ROWS), rest // tiles, start, stop


@triton.jit
def tally(
    x: tl.tensor,
    where: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    table: tl.tensor,
    tallies: tl.tensor,
    kept: tl.tuple,
    reduced: tl.tuple,
    sizes: tl.tuple,
    wanted: tl.tuple,
    blocks: tl.tensor,
    passes: tl.tensor,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    RULE: tl.constexpr,
    SKIPNA: tl.constexpr,
    WIDE: tl.constexpr,
    FASTEST: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    target, rows, _, start, stop = _share_of_program(sizes, wanted, blocks, WIDE, ROWS, COLUMNS)
    slices = (x, where) + slices_at(kept, reduced, sizes, rows)
    goal = (values, indices, table, wanted) + results_at(kept, rows)
    own = _tallies_of(tallies, slices, rows.to(tl.int64) * wanted[0] + target)
    search = _resumed(slices, goal, target, own, passes, RULE, SKIPNA)[1]
    if _goes_on(search):
        counts, nans = _count_digits(slices, start, stop, search, SOURCE, indices is not None, FASTEST, COLUMNS)
        row = own[:, None] + (passes + 1) * DIGITS + tl.arange(0, DIGITS)[None, :]
        tl.atomic_add(row, counts, mask=counts > 0, sem="relaxed")
        tl.atomic_add(own, nans, mask=tl.where(passes == 0, nans, 0) > 0, sem="relaxed")


@triton.jit
def survey(
    x: tl.tensor,
    where: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    table: tl.tensor,
    tallies: tl.tensor,
    findings: tl.tensor,
    kept: tl.tuple,
    reduced: tl.tuple,
    sizes: tl.tuple,
    wanted: tl.tuple,
    blocks: tl.tensor,
    passes: tl.tensor,
    splits: tl.tensor,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    RULE: tl.constexpr,
    SKIPNA: tl.constexpr,
    WIDE: tl.constexpr,
    FASTEST: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each split finds two words: its least keys or, for an index, the number of its candidates."""
    target, rows, split, start, stop = _share_of_program(sizes, wanted, blocks, WIDE, ROWS, COLUMNS)
    slices = (x, where) + slices_at(kept, reduced, sizes, rows)
    goal = (values, indices, table, wanted) + results_at(kept, rows)
    searches = rows.to(tl.int64) * wanted[0] + target
    search = _resumed(slices, goal, target, _tallies_of(tallies, slices, searches), passes, RULE, SKIPNA)[1]
    own = findings + 2 * (searches * splits + split)
    if indices is None:
        among, above = _least_keys(slices, start, stop, search, SOURCE, FASTEST, COLUMNS)
        tl.store(own, among.to(tl.int64), mask=slices[4])
        tl.store(own + 1, above.to(tl.int64), mask=slices[4])
    else:
        found = tl.zeros((ROWS, COLUMNS), tl.int32)
        while start < stop:
            keys, shown, _ = read_block(slices, start + tl.arange(0, COLUMNS), SOURCE, True, FASTEST)
            found += _are_candidates(search, keys, shown).to(tl.int32)
            start += COLUMNS
        tl.store(own, tl.sum(found.to(tl.int64), 1), mask=slices[4])


@triton.jit
def conclude(
    x: tl.tensor,
    where: tl.tensor,
    values: tl.tensor,
    indices: tl.tensor,
    table: tl.tensor,
    tallies: tl.tensor,
    findings: tl.tensor,
    kept: tl.tuple,
    reduced: tl.tuple,
    sizes: tl.tuple,
    wanted: tl.tuple,
    share: tl.tensor,
    passes: tl.tensor,
    splits: tl.tensor,
    SOURCE: tl.constexpr,
    KIND: tl.constexpr,
    RULE: tl.constexpr,
    SKIPNA: tl.constexpr,
    WIDE: tl.constexpr,
    FASTEST: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """For one slice. An index needs a last look, but only at the split that holds it."""
    target, rows = tl.program_id(0) % wanted[0], rows_of(tl.program_id(0) // wanted[0], WIDE, ROWS)
    slices = (x, where) + slices_at(kept, reduced, sizes, rows)
    goal = (values, indices, table, wanted) + results_at(kept, rows)
    searches, every = rows.to(tl.int64) * wanted[0] + target, tl.arange(0, MOST_SPLITS)[None, :]
    aimed, search = _resumed(slices, goal, target, _tallies_of(tallies, slices, searches), passes, RULE, SKIPNA)
    own = findings + 2 * (searches[:, None] * splits + every)
    first = tl.load(own, mask=every < splits, other=0)
    if indices is None:
        lower = least(first.to(search[0].dtype), every < splits)
        above = least(tl.load(own + 1, mask=every < splits, other=0).to(search[0].dtype), every < splits)
        deliver_value(
            slices, goal, target, aimed, lower, tl.where(search[2] + 1 < search[3], lower, above), SOURCE, KIND
        )
    else:
        passed = (tl.cumsum(first, 1) <= search[2][:, None]) & (every < splits - 1)
        skipped = search[2] - tl.sum(tl.where(passed, first, 0), 1).to(rows.dtype)
        start = tl.sum(tl.sum(passed.to(rows.dtype), 1), 0) * share
        deliver_place(
            slices,
            goal,
            target,
            aimed,
            _place_from(slices, start, search, skipped, SOURCE, FASTEST, COLUMNS),
            SOURCE,
            RULE,
        )
