"""Which of an operation's results are undefined, given which elements of its sources are."""

import numpy as np

from tilefold.dtypes import Array
from tilefold.forking import cached_property
from tilefold.language.debugging import Stepper
from tilefold.language.trace import REDUCTIONS, Access, Operation


class KnownValues:
    """One core's tiles that depend on no tensor, such as a mask made from `arange`, computed only on demand."""

    def __init__(self) -> None:
        self._due: list[Operation] = []

    @cached_property
    def _stepper(self) -> Stepper:
        return Stepper([])

    def note(self, operation: Operation) -> None:
        if not operation.depends_on_tensors:
            self._due.append(operation)

    def of(self, access: Access) -> Array:
        for operation in self._due:
            self._stepper.run(operation)
        self._due.clear()
        return self._stepper.values(access)


def chosen_only(select: Operation, masks: list[Array], is_set: Array) -> list[Array]:
    """Clear the marks of elements that a `select` passes over."""
    taken = [side for side, scalar in zip((is_set, ~is_set), select.detail, strict=True) if scalar is None]
    return [masks[0], *(mask & side for mask, side in zip(masks[1:], taken, strict=True))]


def spread(operation: Operation, masks: list[Array]) -> Array:
    """Which results depend on the marked elements of the sources."""
    if operation.form in REDUCTIONS:
        return np.asarray(masks[0].any(axis=operation.detail[0], keepdims=True))
    if operation.form == "transpose":
        return masks[0].T
    assert operation.form in ("part", "binary", "unary", "compare", "select", "copy")
    results = np.zeros(operation.outs[0].shape, bool)
    for mask in masks:
        results[tuple(map(slice, mask.shape)) if operation.form == "part" else ...] |= mask
    return results
