"""From the ranks that a window needs to its result."""

from typing import NamedTuple

from tilefold.cpu.select import ranks
from tilefold.cpu.simd.vector import Vec, full, maximum
from tilefold.cpu.window.folds import unless_empty, unless_too_few
from tilefold.dtypes import F64, I32, I64, DType
from tilefold.modes import QuantileMethod

Settings = tuple[int, int, int]  # the bits of q or a scale, the least count, and the bits of an empty window's result


class Picking(NamedTuple):
    method: QuantileMethod | None  # None for the median
    result: DType
    takes_upper_middle: bool = False  # whether the median is an element, and not the mean of both middles

    def placed(self, counts: Vec, settings: Settings) -> tuple[Vec, Vec, Vec]:
        """The lower rank, the upper, and the upper one's weight."""
        if self.method is not None:
            return ranks.placed(counts.astype(F64), full(settings[0], I64, counts.lanes).view(F64), self.method, I32)
        upper = counts >> 1
        lower = upper if self.takes_upper_middle else maximum(counts, 1) - 1 >> 1
        return lower, upper, full(0.5, F64, counts.lanes)

    def finish(self, pair: tuple[Vec, Vec], weight: Vec, counts: Vec, dtype: DType, settings: Settings) -> Vec:
        if self.takes_upper_middle:
            return unless_empty(pair[1], counts, self.result, settings[2])
        values = ranks.between(*pair, None if self.method is None else weight, dtype, self.result)
        return unless_too_few(values, counts, self.result, *settings[1:])
