"""A plan holds all that a call needs for arrays of one layout, so that the next such call only has to run it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import starmap
from typing import TypeAlias

import numpy as np

from tilefold.core.call import Call, Request
from tilefold.core.operands import Operand
from tilefold.cpu.access.layout import Layout, Mask, Result
from tilefold.cpu.runtime.pool import Job
from tilefold.dtypes import Array
from tilefold.forking import cached_property

Strides: TypeAlias = tuple[tuple[int, ...], ...]  # of each result

_new_array: Callable[..., Array] = np.ndarray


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
        """Do as `write` does, with new results. One with no axes becomes a scalar. `x` must have the planned layout."""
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
        self._has_axes = bool(call.shape)
        can_write = type(self).write is not Plan.write
        self.is_direct = can_write and not call.must_find_empty_slices
        self._allocations = [
            (call.shape, dtype, None, 0, strides) for dtype, strides in zip(call.dtypes, self.strides, strict=True)
        ]

    def new_results(self) -> list[Array]:
        return list(starmap(_new_array, self._allocations))

    def run(self, x: Array) -> list[Array]:
        results = list(starmap(_new_array, self._allocations))
        job = self._brief_job
        if job is None or not job.run_briefly(x, *results):
            self.write(x, *results)
        return results if self._has_axes else [result[()] for result in results]

    def only_job(self) -> Job | None:
        """Give the job that is all that `write` does, unless it is abandoned, if there is such a job."""
        return None

    @cached_property
    def _brief_job(self) -> Job | None:
        job = None if self.is_empty else self.only_job()
        return job if job is not None and job.is_brief else None
