"""The read-only pass over a long slice: tally its elements against two keys, and keep those that lie between."""

from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.select.key_planes import keys_of
from tilefold.cpu.simd.floats import load_elements
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import copy_bytes, count_bits, get, lowest_bit, put
from tilefold.cpu.simd.vector import bitmask, full
from tilefold.dtypes import I64, DType, is_float, sign_bit, signed, unsigned

# Words of a tally. INSIDE counts what was kept.
BELOW, AT_LOW, INSIDE, AT_HIGH, MISSING, SHOWN = range(6)

BLOCK = 64
COPIED_BLINDLY = 4  # copying a few elements whether or not they are wanted is cheaper than a mispredicted loop


def scanner(dtype: DType, ties: bool, swapped: bool = False) -> Callable[[int, int, int, int, int, int, int], None]:
    """With `ties`, elements equal to a bound are only counted. Without, which is faster, they count as inside."""
    itemsize, ordered = dtype.itemsize, signed(dtype.itemsize)
    block_bytes, lanes = BLOCK * itemsize, min(BLOCK, 128 // itemsize)

    @inline
    def classify(address: int, low: int, high: int) -> tuple[int, ...]:
        """Bit masks of a block: under `low`, not over it, not under `high`, over it, and missing."""
        for line in range(0, block_bytes, 64):
            prefetch(address + line + 2048)
        lowest, highest = (full(bound, ordered, lanes) ^ sign_bit(dtype) for bound in (low, high))
        masks = [0] * 5
        for first in range(0, BLOCK, lanes):
            keys = keys_of(load_elements(address + first * itemsize, dtype, lanes, swapped), dtype).view(ordered)
            missing = bitmask(keys == -1) if is_float(dtype) else 0
            keys ^= sign_bit(dtype)
            under, over = bitmask(keys < lowest), bitmask(keys > highest)
            upto_low, from_high = (bitmask(keys <= lowest), bitmask(keys >= highest)) if ties else (under, over)
            for i, bits in enumerate((under, upto_low, from_high, over, missing)):
                masks[i] = full(bits, I64, 0).as_int() << first | masks[i]
        return tuple(masks)

    @inline
    def keep(target: int, address: int, lane: int) -> None:
        store(target, load(address + (lane & BLOCK - 1) * itemsize, unsigned(itemsize), 0))

    def scan(address: int, count: int, low: int, high: int, kept: int, tally: int, visible: int) -> None:
        """`kept` has room for `count` elements and two more blocks. `visible` is 0, or has a bit for each element."""
        below = at_most_low = inside = above = missing = shown = 0
        for done in range(0, count, BLOCK):
            block, present = address + done * itemsize, -1
            if count - done < BLOCK:
                spare = kept + count * itemsize + block_bytes
                copy_bytes(spare, block, (count - done) * itemsize)
                block, present = spare, (1 << count - done) - 1
            if visible:
                present = get(visible, done // BLOCK)
            shown += count_bits(present)
            under, upto_low, from_high, over, absent = classify(block, low, high)
            below += count_bits(under & present)
            at_most_low += count_bits(upto_low & present)
            above += count_bits(over & present)
            missing += count_bits(absent & present)
            wanted = present & ~(upto_low | from_high)
            target = kept + inside * itemsize
            inside += count_bits(wanted)
            while True:
                for _ in range(COPIED_BLINDLY):
                    keep(target, block, lowest_bit(wanted))
                    target += itemsize
                    wanted &= wanted - 1
                if not wanted:
                    break
        put(tally, BELOW, below)
        put(tally, AT_LOW, at_most_low - below)
        put(tally, INSIDE, inside)
        put(tally, AT_HIGH, shown - at_most_low - inside - above)
        put(tally, MISSING, missing)
        put(tally, SHOWN, shown)

    return scan
