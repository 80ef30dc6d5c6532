"""Hide elements from a fold, by putting one that changes no total in their place."""

from collections.abc import Callable

from tilefold.cpu.access.masks import hidden_lanes
from tilefold.cpu.access.panels import TO_NEXT_PANEL
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import copy_bytes, get, put
from tilefold.cpu.simd.vector import where
from tilefold.dtypes import unsigned


def blanker(itemsize: int) -> Callable[[int, int, int, int, int, int], None]:
    lanes, block_bytes = 32 // itemsize, 64 * itemsize

    @inline
    def blank_block(target: int, origin: int, visible: int, neutral: int, ahead: int) -> None:
        for at in range(0, block_bytes, 32):
            if at % 64 == 0:
                prefetch(origin + at + ahead)
            elements = load(origin + at, unsigned(itemsize), lanes)
            store(target + at, where(hidden_lanes(visible, itemsize, at // itemsize), elements.like(neutral), elements))

    def blank(panel: int, lines: int, count: int, bits: int, neutral: int, target: int) -> None:
        """Point the panel at a copy in which `neutral` stands for each hidden element."""
        word = 0
        for line in range(lines):
            origin = get(panel, line)
            ahead = get(panel, line + 1) - origin if line + 1 < lines and count * itemsize <= 4096 else 1024
            put(panel, line, target)
            for left in range(count, 0, -64):
                if left < 64:  # a whole block would reach past the line
                    copy_bytes(target, origin, left * itemsize)
                    origin = target
                blank_block(target, origin, get(bits, word), neutral, ahead)
                origin, target, word = origin + block_bytes, target + block_bytes, word + 1
            target += 64  # spreads the lines over the cache
        put(panel, TO_NEXT_PANEL, 0)

    return blank
