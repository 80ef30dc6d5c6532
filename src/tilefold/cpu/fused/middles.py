"""Which median is wanted, and how a kernel leaves it in the scratch."""

from typing import NamedTuple

from tilefold.cpu.fused.tasks import INDICES, VALUES
from tilefold.cpu.fused.ties import Search
from tilefold.cpu.select.ranks import between
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.vector import Vec
from tilefold.dtypes import I64, DType


class Median(NamedTuple):
    skipna: bool
    averages: bool  # whether it is the mean of both middles, and not the lower one
    result: DType
    has_index: bool

    def store_value(self, lower: Vec, upper: Vec, dtype: DType, at: int, scratch: int) -> None:
        value = lower
        if self.averages or self.result != dtype:
            value = between(lower, upper if self.averages else lower, None, dtype, self.result)
        store(scratch + VALUES + at * self.result.itemsize, value)

    def store_found(self, search: Search, dtype: DType, at: int, scratch: int) -> None:
        """Store the lower middle, with the very bits that the input has at its index."""
        _, element, index = search
        self.store_value(element, element, dtype, at, scratch)
        store(scratch + INDICES + at * I64.itemsize, index.astype(I64))
