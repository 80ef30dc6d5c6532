"""Draw a random sample from a long slice."""

from collections.abc import Callable

from tilefold.cpu.access.copy import element_mover
from tilefold.cpu.access.layout import Walk
from tilefold.cpu.access.masks import mask_at
from tilefold.cpu.access.offsets import locate
from tilefold.cpu.compiler.markers import helper
from tilefold.cpu.select.brackets import LongPlan
from tilefold.cpu.select.job import PICKS
from tilefold.cpu.select.steps import MASKS
from tilefold.cpu.simd.scalars import byte_at, copy_bytes, get, prefetch, put

DRAWS_IN_FLIGHT = 32  # each misses the cache, so they are asked for well before they are read


def sampler(itemsize: int) -> Callable[[Walk, int, int, int, int, int], None]:
    move = element_mover(itemsize)

    def draw(positions: Walk, base: int, count: int, seed: int, sample: int, pending: int) -> None:
        """One element at random from each of `count` equal stretches."""
        stretch, longer = divmod(positions.size, count)
        for i in range(count + DRAWS_IN_FLIGHT):
            if i >= DRAWS_IN_FLIGHT:
                move(sample + (i - DRAWS_IN_FLIGHT) * itemsize, get(pending, i % DRAWS_IN_FLIGHT))
            if i < count:
                seed = seed * 6364136223846793005 + 1442695040888963407
                number = i * stretch + min(i, longer) + ((seed >> 33 & 0x7FFFFFFF) * (stretch + (i < longer)) >> 31)
                put(pending, i % DRAWS_IN_FLIGHT, base + locate(positions, number))
                prefetch(get(pending, i % DRAWS_IN_FLIGHT))

    return draw


draw_bytes = helper(sampler(1))


def drop_hidden(long: LongPlan, arrays: int, line: int, seed: int, sample: int, spare: int, scratch: int) -> int:
    """Draw the masks at the sample's own places, and keep what they show. Returns how many elements are left."""
    masks, size, itemsize = long.selection.masks, long.sample_size, long.selection.source.itemsize
    for number in range(masks.number):
        source = mask_at(get(masks.sources, number)).source
        base = get(arrays, MASKS + number) + locate(source.lines, line)
        draw_bytes(source.positions, base, size, seed, spare + number * size, scratch + PICKS)
    kept = 0
    for i in range(size):
        visible = 1
        for number in range(masks.number):
            visible &= (byte_at(spare + number * size + i) != 0) ^ mask_at(get(masks.sources, number)).flip
        copy_bytes(sample + kept * itemsize, sample + i * itemsize, itemsize)
        kept += visible
    return kept
