"""One quantile of slices that fit one thread's scratch: select only among the elements near a sample's quantile."""

from typing import NamedTuple

from tilefold.cpu.compiler.markers import driver, helper
from tilefold.cpu.select.bisect_line import NEXT_IS_EQUAL
from tilefold.cpu.select.bracket_scan import BELOW, INSIDE, MISSING, SHOWN
from tilefold.cpu.select.job import CELLS, EMPTY, INDICES, LOWER, PICKS, TALLY, UPPER, SelectPlan
from tilefold.cpu.select.steps import key_of_rank, ranks_of, split_run
from tilefold.cpu.simd.scalars import call, copy_bytes, count_bits, get, lowest_bit, put, put_byte, whole_root

_REACH = 2  # standard deviations of the sample's quantile: a few slices in 100 miss, and are selected in full


class Narrowing(NamedTuple):
    select: int = 0  # 0 where it does not pay
    scan: int = 0
    gather: int = 0
    sample: int = 0  # a table of offsets in a slice
    sample_size: int = 0
    highest_key: int = 0
    kept: int = 0  # offsets in the scratch
    chosen: int = 0


@helper
def position_of(chosen: int, number: int) -> int:
    """Of set bit number `number`."""
    word = 0
    while count_bits(get(chosen, word)) <= number:
        number, word = number - count_bits(get(chosen, word)), word + 1
    bits = get(chosen, word)
    for _ in range(number):
        bits &= bits - 1
    return 64 * word + lowest_bit(bits)


@driver
def select(plan: SelectPlan, narrowing: Narrowing, q: int, address: int, bits: int, slot: int, scratch: int) -> int:
    """Fill the slot and return 1, or return 0 if the bracket missed or a NaN decides the result."""
    kept, cells, tally, size = scratch + narrowing.kept, scratch + CELLS, scratch + TALLY, narrowing.sample_size
    call(narrowing.gather, kept, address, narrowing.sample, size)
    if bits:
        size = 0
        for draw in range(narrowing.sample_size):
            position = get(narrowing.sample, draw) >> lowest_bit(plan.itemsize)
            copy_bytes(kept + size * plan.itemsize, kept + draw * plan.itemsize, plan.itemsize)
            size += get(bits, position >> 6) >> (position & 63) & 1
    valid = split_run(plan, kept, size, cells, scratch)
    centre = ranks_of(plan, q, valid, slot, scratch)[0]
    reach = whole_root(_REACH * _REACH * (centre + 1) * (valid - centre) // (valid + 1)) + 2
    low = key_of_rank(plan, cells, size, centre - reach, valid, scratch) if centre >= reach else 0
    high = narrowing.highest_key
    if centre + reach < valid:
        high = key_of_rank(plan, cells, size, centre + reach, valid, scratch)
    ahead = plan.source.lines.step  # the next slice, whose sample would otherwise wait for memory
    call(narrowing.scan, address, plan.length, low, high, kept, tally, bits, scratch + narrowing.chosen, ahead)
    below, inside, valid = get(tally, BELOW), get(tally, INSIDE), get(tally, SHOWN) - get(tally, MISSING)
    rank, upper_rank = ranks_of(plan, q, valid, slot, scratch)
    if rank < below or upper_rank >= below + inside or not inside or (get(tally, MISSING) and not plan.skipna):
        return 0
    if split_run(plan, kept, inside, cells, scratch) < inside:  # another thread wrote to the input
        return 0
    index = call(plan.select, cells, inside, plan.itemsize, rank - below, inside, scratch + PICKS)
    lower, upper = scratch + LOWER + slot * plan.itemsize, scratch + UPPER + slot * plan.itemsize
    copy_bytes(lower, kept + index * plan.itemsize, plan.itemsize)
    if upper_rank > rank and not get(scratch + PICKS, NEXT_IS_EQUAL):
        call(plan.follow, cells, inside, lower, upper)
    else:
        copy_bytes(upper, lower, plan.itemsize)
    if plan.indices.write:
        put(scratch + INDICES, slot, position_of(scratch + narrowing.chosen, index))
    put_byte(scratch + EMPTY + slot, 0)
    return 1
