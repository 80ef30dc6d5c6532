"""Run a parameter's steps as one reduction, so that an element is squared once and a result rounded once."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from tilefold.backends import array
from tilefold.backends.array.plans import PLANS_KEPT
from tilefold.core.call import request_for
from tilefold.dtypes import Array
from tilefold.modes import ReduceMode
from tilefold.stats import by_mode


class AxisStep(NamedTuple):
    outer: int
    axis: int
    inner: int

    @property
    def results(self) -> int:
        return self.outer * self.inner


@lru_cache(PLANS_KEPT)
def _shape_and_axes(steps: tuple[AxisStep, ...]) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """A shape whose axes the steps reduce, or None if a step cuts across the rows that an earlier one left."""
    axes = [(steps[0].results * steps[0].axis, False)]  # (length, reduced), innermost first
    for step in steps:
        split, below = [], 1
        for length, reduced in axes:
            if reduced:
                split.append((length, True))
                continue
            top = below * length
            for edge in (*(cut for cut in (step.inner, step.inner * step.axis) if below < cut < top), top):
                if edge % below or top % edge:
                    return None
                split.append((edge // below, step.inner <= below < step.inner * step.axis))
                below = edge
        axes = [axis for axis in split if axis[0] > 1]
    axes.reverse()
    return tuple(length for length, _ in axes), tuple(i for i, (_, reduced) in enumerate(axes) if reduced)


def _gather_and_reduce(steps: tuple[AxisStep, ...], mode: ReduceMode, source: Array, out: Array) -> None:
    """Copies each result's elements into a row."""
    for step in steps:
        source = source.reshape(*step, -1).swapaxes(1, 2).reshape(step.results, -1)
    array.run(request_for(by_mode(mode), 1, dtype=out.dtype), source, None, [out])


def reduction_of(steps: tuple[AxisStep, ...], mode: ReduceMode, source: Array, out: Array) -> Callable[[], object]:
    """Both arrays are flat, and exactly as long as the steps say."""
    found = _shape_and_axes(steps)
    if found is None:
        return partial(_gather_and_reduce, steps, mode, source, out)
    shape, axes = found
    kept = [length for axis, length in enumerate(shape) if axis not in axes]
    request = request_for(by_mode(mode), axes, dtype=out.dtype)
    return partial(array.run, request, source.reshape(shape), None, [out.reshape(kept)])
