"""The elements that are in a wide window, as marks on a sorted stretch of the series.

The stretch is sorted once, and each element then has a *place* in that order. One bit for each place says whether its
element is in the window. A Fenwick tree counts those bits by the 64-bit word, and so finds the window's n-th smallest
element in logarithmic time.
"""

from tilefold.cpu.compiler.markers import helper
from tilefold.cpu.simd.scalars import count_bits, get, put

# The addresses of the bits and of the tree; the number of words of bits, a power of two; the sorted keys' address.
Marks = tuple[int, int, int, int]


@helper
def toggle_bit(bits: int, place: int) -> None:
    word = place >> 6
    put(bits, word, get(bits, word) ^ (1 << (place & 63)))


@helper
def toggle(marks: Marks, place: int, change: int) -> None:
    """Put an element into the window, with a `change` of 1, or take it out, with -1."""
    bits, tree, words, _ = marks
    toggle_bit(bits, place)
    word = place >> 6
    # Visiting every level, if only to add 0, lets the processor predict the loop.
    span = 1
    while span < words:
        node = word & -span | span
        put(tree, node, get(tree, node) + (change & -((word & span) == 0)))
        span *= 2


@helper
def place_of(marks: Marks, rank: int) -> int:
    """Find the place of the window's element of this rank.

    Both descents, through the tree and then within a word, avoid branches: `is_past` has all bits set or none.
    """
    bits, tree, step, _ = marks
    word_number = 0
    while step > 1:
        step >>= 1
        below = get(tree, word_number + step)
        is_past = -(below <= rank)
        word_number += step & is_past
        rank -= below & is_past
    word = get(bits, word_number)
    bit = 0
    for level in range(6):
        width = 32 >> level
        below = count_bits((word >> bit) & ((1 << width) - 1))
        is_past = -(below <= rank)
        bit += width & is_past
        rank -= below & is_past
    return 64 * word_number + bit


@helper
def key_at(marks: Marks, place: int) -> int:
    """Give the address of the sorted key in this place."""
    return marks[3] + 8 * place


@helper
def key_of(marks: Marks, rank: int) -> int:
    """Give the address of the key of the window's element of this rank."""
    return key_at(marks, place_of(marks, rank))
