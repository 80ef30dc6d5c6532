"""Send a moving window or a grouping to the backend that serves its input."""

from collections.abc import Callable
from typing import Any

from tilefold.backends import array, holds_tensor, refuse_labelled, route
from tilefold.backends.array import grouping, moving
from tilefold.core.foreign import shape_of
from tilefold.core.labels import check_labels_along
from tilefold.core.windows import Grouping, Moving
from tilefold.interrupts import load

Shape = tuple[int, ...]


def run(specify: Callable[[Shape], Moving | Grouping], x: object, where: object, labels: object = None) -> object:
    refuse_labelled(where, None)
    given, (backend, x) = x, (None, x) if holds_tensor(x) else route(x, where)
    spec = specify(shape_of(x))
    if isinstance(spec, Grouping):
        check_labels_along(given, labels, spec.axis)

    def on_arrays(x: object, where: object) -> Any:
        return moving.run(spec, x, where) if isinstance(spec, Moving) else grouping.run(spec, x, where)

    if backend is array.run:
        return on_arrays(x, where)
    if holds_tensor(x):
        load("tilefold.backends.tensors.calls")
        from tilefold.backends.tensors.calls import through_arrays

        return through_arrays(on_arrays, x, where, "a moving window" if isinstance(spec, Moving) else "grouped")
    load("tilefold.backends.dask.windows")
    from tilefold.backends.dask import windows as on_dask

    return on_dask.moving(spec, x, where) if isinstance(spec, Moving) else on_dask.grouped(spec, x, where)
