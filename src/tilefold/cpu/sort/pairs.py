"""A stable sort of a list of keys, highest first, and of a list of items that go with them. All are 64-bit words.

Each pair becomes one word: as many bits of its key as fit, above its position. Those words are what is sorted.
"""

from tilefold.cpu.compiler.markers import helper
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.scalars import copy_bytes, get, leading_zeros, put
from tilefold.cpu.sort.words import LEAST_WORD, WORD_BITS, list_bytes, sort_words


def spare_bytes(count: int) -> int:
    return 2 * list_bytes(count)


@helper
def sort_by_field(keys: int, items: int, count: int, spare: int, highest: int, shift: int, arrays: int) -> int:
    """By the leading bits of `highest - key << shift`. Returns whether some keys are still out of order."""
    positions, is_mixed = (1 << 64 - leading_zeros(count)) - 1, 0
    for place in range(count):
        if must_stop(arrays, place):
            return 0
        leading = (highest - get(keys, place) << shift) >> (64 - WORD_BITS) & LEAST_WORD - 1
        put(spare, place, LEAST_WORD | leading & ~positions | place)
    words, moved = sort_words(spare, spare + list_bytes(count), count, arrays)
    for place in range(count):
        if must_stop(arrays, place):
            return 0
        position = get(words, place) & positions
        put(moved, place, get(keys, position))
        put(words, place, get(items, position))
    copy_bytes(keys, moved, 8 * count)
    copy_bytes(items, words, 8 * count)
    for place in range(1, count):
        is_mixed |= get(moved, place) > get(moved, place - 1)
    return is_mixed


def sort_pairs(keys: int, items: int, count: int, spare: int, arrays: int) -> int:
    """`spare` has `spare_bytes(count)`. If the job of these `arrays` is abandoned, the pairs are left in any order."""
    highest = lowest = get(keys, 0)
    for place in range(count):
        highest, lowest = max(highest, get(keys, place)), min(lowest, get(keys, place))
    unused, field = leading_zeros(highest - lowest | 1), leading_zeros(count) - (64 - WORD_BITS)
    # The leading field nearly always settles the order. If not, sort by every field, starting with the lowest.
    shift, following = unused, 64 - field
    while sort_by_field(keys, items, count, spare, highest, shift, arrays):
        shift, following = following, max(unused, following - field)
    return 0
