"""The only median kernels that know the input's type: they turn elements into unsigned keys in the same order.

A *cell* holds the keys of 64 elements as planes of 64 bytes. The first marks those that are missing (NaN, or past
the end). The others hold one byte of each key, the most significant first.
"""

from collections.abc import Callable

from tilefold.cpu.median.plan import CELL_LANES
from tilefold.cpu.simd.bridge import inline
from tilefold.cpu.simd.floats import load_elements
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import copy_bytes, count_bits, get, lowest_bit, put
from tilefold.cpu.simd.shuffles import GROUP_BYTES, byte_planes, concatenate
from tilefold.cpu.simd.vector import Vec, bitmask, constant, full
from tilefold.dtypes import I8, I64, U8, DType, infinity_bits, is_float, sign_bit, signed, unsigned

# Words of a tally: how a part of a slice compares with a bracket.
BELOW, AT_LOW, INSIDE, AT_HIGH, MISSING = range(5)


def keys_of(raw: Vec, dtype: DType) -> Vec:
    """-0 and +0 share a key, and every NaN has the one with all bits set."""
    key_type = unsigned(dtype.itemsize)
    if not is_float(dtype):
        return raw.view(key_type) ^ sign_bit(dtype) if dtype.kind == "i" else raw
    bits = raw.view(signed(dtype.itemsize))
    is_nan = raw != raw if raw.dtype.kind == "f" else (bits & sign_bit(dtype) - 1) > infinity_bits(dtype)
    return (abs(bits) | ~bits & sign_bit(dtype) | is_nan.spread(bits.dtype)).view(key_type)


def splitter(dtype: DType) -> Callable[[int, int, int, int, int, int], None]:
    itemsize = dtype.itemsize
    block_bytes = CELL_LANES * itemsize

    @inline
    def split_block(cell: int, address: int) -> None:
        def part(number: int) -> Vec:
            starts = range(number * GROUP_BYTES, block_bytes, itemsize * GROUP_BYTES)
            return concatenate([load_elements(address + start, dtype, GROUP_BYTES // itemsize) for start in starts])

        planes = byte_planes([keys_of(part(number), dtype) for number in range(itemsize)])
        # Even infinity's key has a zero in its first two bytes.
        missing = ((planes[0] & planes[1]) == 0xFF).spread(U8) if is_float(dtype) else planes[0].like(0)
        for number, plane in enumerate([missing, *planes]):
            store(cell + number * CELL_LANES, plane)

    @inline
    def fetch_block(address: int) -> None:
        for start in range(0, block_bytes, 64):
            prefetch(address + start)

    @inline
    def mark_missing_from(cell: int, lane: int) -> None:
        store(cell, load(cell, U8, CELL_LANES) | (constant(range(CELL_LANES), I8) >= lane).spread(U8))

    def split(panel: int, lines: int, count: int, cells: int, line_pitch: int, block_pitch: int) -> None:
        for line in range(lines):
            address, cell = get(panel, line), cells + line * line_pitch
            ahead = get(panel, line + 1) - address if line + 1 < lines else 1024
            for left in range(count, 0, -CELL_LANES):
                if left < CELL_LANES:  # a whole block would reach past the line
                    copy_bytes(cell, address, left * itemsize)
                    address = cell
                fetch_block(address + ahead)
                split_block(cell, address)
                if left < CELL_LANES:
                    mark_missing_from(cell, left)
                address += block_bytes
                cell += block_pitch

    return split


def sieve(dtype: DType) -> Callable[[int, int, int, int, int, int], None]:
    itemsize = dtype.itemsize
    block_bytes = 64 * itemsize
    lanes = min(64, 128 // itemsize)
    unconditional = 4  # copying a few elements whether or not they are wanted is cheaper than a mispredicted loop

    @inline
    def classify(address: int, low: int, high: int) -> tuple[int, ...]:
        """Bit masks of 64 elements: below `low`, not above it, below `high`, not above it, and missing."""
        masks = [full(0, I64, 0).as_int()] * 5
        for first in range(0, 64, lanes):
            prefetch_at = address + first * itemsize + 2048
            for line in range(0, lanes * itemsize, 64):
                prefetch(prefetch_at + line)
            keys = keys_of(load_elements(address + first * itemsize, dtype, lanes), dtype)
            ordered, lowest, highest = (
                (key ^ sign_bit(dtype)).view(signed(itemsize)) for key in (keys, keys.like(low), keys.like(high))
            )
            tests = [ordered < lowest, ordered <= lowest, ordered < highest, ordered <= highest]
            for i, test in enumerate([*tests, keys == -1] if is_float(dtype) else tests):
                masks[i] |= bitmask(test) << first
        return tuple(masks)

    @inline
    def keep(target: int, address: int, lane: int) -> None:
        store(target, load(address + (lane & 63) * itemsize, unsigned(itemsize), 0))

    def sift(address: int, count: int, low: int, high: int, kept: int, tally: int) -> None:
        """Tally elements against two keys, and copy those strictly between to `kept`, which has two spare blocks."""
        below = at_most_low = inside = at_most_high = missing = 0
        for done in range(0, count, 64):
            block, real = address + done * itemsize, -1
            if count - done < 64:
                spare = kept + count * itemsize + block_bytes
                copy_bytes(spare, block, (count - done) * itemsize)
                block, real = spare, (1 << count - done) - 1
            under_low, upto_low, under_high, upto_high, absent = classify(block, low, high)
            below += count_bits(under_low & real)
            at_most_low += count_bits(upto_low & real)
            at_most_high += count_bits(upto_high & real)
            missing += count_bits(absent & real)
            wanted = under_high & ~upto_low & real
            target = kept + inside * itemsize
            inside += count_bits(wanted)
            while wanted:
                for _ in range(unconditional):
                    keep(target, block, lowest_bit(wanted))
                    target += itemsize
                    wanted &= wanted - 1
        put(tally, BELOW, below)
        put(tally, AT_LOW, at_most_low - below)
        put(tally, INSIDE, inside)
        put(tally, AT_HIGH, at_most_high - at_most_low - inside)
        put(tally, MISSING, missing)

    return sift
