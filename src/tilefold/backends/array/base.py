"""A plan holds all that a call needs for arrays of one layout, so that the next such call only has to run it."""

from abc import ABC, abstractmethod
from typing import TypeAlias

from tilefold.core.call import Call, Request
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import Layout, Mask, Result, allocate
from tilefold.dtypes import Array

Strides: TypeAlias = tuple[tuple[int, ...], ...]  # of each result


class Plan(ABC):
    """A plan finds its kernels on first use, so that a bad `out` fails before anything compiles."""

    is_direct = False  # whether `run` and `write` can serve an array with no masks
    can_overflow = False  # whether `write` may raise, and leave its results half written

    def __init__(self, call: Call, layout: Layout, masks: tuple[Mask, ...]) -> None:
        self.call = call
        self.layout = layout
        self.masks = masks

    @abstractmethod
    def compute(self, operand: Operand, request: Request) -> list[Array]:
        """Compute new results. `request` brings what a plan does not depend on: the quantiles and the labels."""

    def run(self, x: Array) -> list[Array]:
        """Call `write` with new results. One with no axes becomes a scalar."""
        raise NotImplementedError

    def write(self, x: Array, /, *results: Array) -> None:
        """Compute into `results`, whose strides the plan knows."""
        raise NotImplementedError


class SlicePlan(Plan):
    """A plan for whole slices. There is one kind for each method."""

    def __init__(self, call: Call, layout: Layout, masks: tuple[Mask, ...], out_strides: Strides | None = None) -> None:
        super().__init__(call, layout, masks)
        self.result = Result.of(layout, call.axes, call.keepdims)
        self.strides = out_strides or tuple(map(self.result.natural_strides, call.dtypes))
        # These are asked for in every call, so they are worked out once.
        self.is_empty = call.is_empty
        self.can_overflow = call.can_overflow
        can_write = type(self).write is not Plan.write
        self.is_direct = can_write and not call.must_find_empty_slices
        self._allocations = [
            (call.shape, dtype, strides) for dtype, strides in zip(call.dtypes, self.strides, strict=True)
        ]

    def new_results(self) -> list[Array]:
        return [allocate(*arguments) for arguments in self._allocations]

    def run(self, x: Array) -> list[Array]:
        results = self.new_results()
        self.write(x, *results)
        return results if self.call.shape else [result[()] for result in results]
