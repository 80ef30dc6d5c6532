"""The read-only pass over a long slice: tally its elements against two keys, and keep those that lie between."""

from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.target import compresses
from tilefold.cpu.select.key_planes import elements_of, highest_key, keys_of
from tilefold.cpu.simd.floats import is_nan, load_elements, storage
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import copy_bytes, count_bits, get, lowest_bit, put
from tilefold.cpu.simd.vector import Vec, bitmask, compress, full, mask_of, maximum
from tilefold.dtypes import DType, is_float, sign_bit, signed, unsigned

# Words of a tally. INSIDE counts what was kept.
BELOW, AT_LOW, INSIDE, AT_HIGH, MISSING, SHOWN = range(6)

BLOCK = 64
AHEAD = 2048  # bytes that are worth fetching ahead within a slice
COPIED_BLINDLY = 4  # copying a few elements whether or not they are wanted is cheaper than a mispredicted loop


def scanner(dtype: DType, ties: bool, swapped: bool = False, nan_last: bool = False) -> Callable[..., None]:
    """With `ties`, elements equal to a bound are only counted. Without, which is faster, they count as inside."""
    itemsize, key_type = dtype.itemsize, unsigned(dtype.itemsize)
    block_bytes, packs = BLOCK * itemsize, compresses(itemsize)
    lanes = min(BLOCK, (64 if packs else 128) // itemsize)
    # Only a search by halving has bounds that stand for no element, and it counts ties.
    as_elements = not is_float(dtype) or (itemsize >= 4 and not ties and not nan_last)

    @inline
    def comparable(bound: int) -> Vec:
        key = full(bound, key_type, lanes)
        if not as_elements:
            return key.view(signed(itemsize)) ^ sign_bit(dtype)
        key = maximum(key, 2 * sign_bit(dtype) - highest_key(dtype)) if is_float(dtype) else key
        return elements_of(key, dtype, False).view(storage(dtype))

    @inline
    def classify(address: int, low: Vec, high: Vec, present: int, target: int, ahead: int) -> tuple[int, ...]:
        """Of a block: how many are under `low`, not over it, inside, over `high` and missing; and which are inside.

        Where the processor can pack lanes, this also writes the elements inside to `target`.
        """
        for line in range(0, block_bytes, 64):
            prefetch(address + line + ahead)
        counts, chosen = [0] * 5, 0
        for first in range(0, BLOCK, lanes):
            start = address + first * itemsize
            x = raw = load_elements(start, dtype, lanes, swapped)
            if not as_elements:
                x = keys_of(raw, dtype).view(low.dtype) ^ sign_bit(dtype)
            inside = (x > low) & (x < high) if ties else (x >= low) & (x <= high)
            shown = None if isinstance(present, int) else present >> first
            if packs:
                packed = inside if shown is None else inside & mask_of(shown, lanes)
                store(target + counts[2] * itemsize, compress(load(start, key_type, lanes), packed))
            masks = (
                x < low,
                x <= low,
                inside,
                x > high,
                is_nan(raw, dtype) if is_float(dtype) and not nan_last else None,
            )
            for number, mask in enumerate(masks):
                if mask is not None and (ties or number % 2 == 0):
                    counts[number] += count_bits(bitmask(mask) if shown is None else bitmask(mask) & shown)
            chosen = bitmask(inside) << first | chosen
        return *counts, chosen & present

    @inline
    def keep(target: int, address: int, lane: int) -> None:
        store(target, load(address + (lane & BLOCK - 1) * itemsize, unsigned(itemsize), 0))

    def scan(
        address: int, count: int, low: int, high: int, kept: int, tally: int, visible: int, chosen: int, ahead: int
    ) -> None:
        """`kept` has room for `count` elements and two more blocks. The bytes `ahead` are fetched meanwhile.

        `visible` is 0, or has a bit for each element. `chosen` is 0, or gets a bit for each, set if it is kept.
        """
        lowest, highest = comparable(low), comparable(high)
        below = at_most_low = inside = above = missing = shown = 0
        for done in range(0, count, BLOCK):
            block, target, present = address + done * itemsize, kept + inside * itemsize, -1
            if packs and count - done >= BLOCK and not visible:
                under, upto_low, within, over, absent, wanted = classify(block, lowest, highest, -1, target, ahead)
            else:
                if count - done < BLOCK:
                    spare = kept + count * itemsize + block_bytes
                    copy_bytes(spare, block, (count - done) * itemsize)
                    block, present = spare, (1 << count - done) - 1
                present = get(visible, done >> 6) if visible else present
                under, upto_low, within, over, absent, wanted = classify(block, lowest, highest, present, target, ahead)
            below, at_most_low, above, missing = below + under, at_most_low + upto_low, above + over, missing + absent
            shown, inside = shown + count_bits(present), inside + within
            if chosen:
                put(chosen, done >> 6, wanted)
            while not packs:
                for _ in range(COPIED_BLINDLY):
                    keep(target, block, lowest_bit(wanted))
                    target += itemsize
                    wanted &= wanted - 1
                if not wanted:
                    break
        put(tally, BELOW, below)
        put(tally, AT_LOW, at_most_low - below if ties else 0)
        put(tally, INSIDE, inside)
        put(tally, AT_HIGH, shown - at_most_low - inside - above if ties else 0)
        put(tally, MISSING, missing)
        put(tally, SHOWN, shown)

    return scan
