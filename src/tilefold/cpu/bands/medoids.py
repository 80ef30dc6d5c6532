"""The observation with the least sum of distances to the others."""

import math
from collections.abc import Callable

from tilefold.cpu.bands.observations import Pair, Strip, preparer
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.vector import Vec, full, sqrt, where
from tilefold.dtypes import F64, I64


def finder(strip: Strip) -> Callable[[int, int, int, int, int, int, int], int]:
    bands = strip.bands
    step = strip.observation_bytes
    prepare = preparer(strip)

    @inline
    def zeros() -> Vec:
        return strip.constant(0)

    @inline
    def nothing_yet() -> Pair:
        return strip.constant(math.inf), full(-1, I64, strip.lanes)

    @inline
    def add_square(squares: Vec, one: int, other: int, band: int) -> Vec:
        difference = strip.row(one, 1 + band) - strip.row(other, 1 + band)
        return squares + difference * difference

    @inline
    def add_distance(total: Vec, squares: Vec, other: int) -> Vec:
        return total + sqrt(squares) * strip.row(other)

    @inline
    def consider(best: Pair, total: Vec, one: int, number: int, length: int) -> Pair:
        """Sums that differ by no more than their rounding count as equal, so the first of them stays."""
        least, index = best
        rounding = full(length + bands, F64, strip.lanes) * 2.0**-52
        is_better = (strip.row(one) > 0) & (total + total * rounding < least)
        return where(is_better, total, least), where(is_better, index.like(number), index)

    @inline
    def leave(indices: int, best: Pair) -> None:
        store(indices, best[1])

    def find(
        observations: int, length: int, used_lanes: int, spare: int, values: int, indices: int, arrays: int
    ) -> int:
        """Leave each pixel's index, or -1. Return nonzero if the job was abandoned."""
        prepare(observations, length, used_lanes)
        best = nothing_yet()
        for number in range(length):
            if must_stop(arrays, 0):
                return 1
            one = observations + number * step
            total = zeros()
            for other in range(observations, observations + length * step, step):
                squares = zeros()
                for band in range(bands):
                    squares = add_square(squares, one, other, band)
                total = add_distance(total, squares, other)
            best = consider(best, total, one, number, length)
        leave(indices, best)
        return 0

    return find
