"""What the plan of every method provides."""

from abc import ABC, abstractmethod
from typing import TypeAlias

from tilefold.core.call import Call, Request
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import Layout, Mask, Result, allocate
from tilefold.dtypes import Array

Strides: TypeAlias = tuple[tuple[int, ...], ...]  # of each result


class Plan(ABC):
    """A call on arrays of one layout. Kernels are named on first use, so that a bad `out` fails before any compiles."""

    def __init__(self, call: Call, layout: Layout, masks: tuple[Mask, ...], out_strides: Strides | None = None) -> None:
        self.call, self.layout, self.masks = call, layout, masks
        self.result = Result.of(layout, call.axes, call.keepdims)
        self.strides = out_strides or tuple(map(self.result.natural_strides, call.dtypes))
        self.is_empty = call.is_empty
        self.is_direct = type(self).write is not Plan.write and not call.must_find_empty_slices
        self.can_overflow = call.can_overflow
        self._forms = [(call.shape, *pair) for pair in zip(call.dtypes, self.strides, strict=True)]

    def new_results(self) -> list[Array]:
        return [allocate(*form) for form in self._forms]

    def run(self, x: Array) -> list[Array]:
        """`write`, into new results. One with no axes becomes a scalar."""
        found = self.new_results()
        self.write(x, *found)
        return found if self.call.shape else [result[()] for result in found]

    def compile(self) -> object:
        """All that `write` usually needs."""
        raise NotImplementedError

    def write(self, x: Array, /, *results: Array) -> None:
        """The short way, if the plan `is_direct`, for an array with no masks and a call with no leading axes."""
        raise NotImplementedError

    @abstractmethod
    def compute(self, operand: Operand, request: Request) -> list[Array]: ...
