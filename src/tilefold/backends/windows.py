"""Send a moving window or a grouping to the backend that serves its input."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tilefold.backends import array, holds_tensor, refuse_labelled, route
from tilefold.backends.array import grouping, moving
from tilefold.core.foreign import as_numpy, is_list_of_arrays
from tilefold.core.labels import check_labels_along
from tilefold.core.windows import Grouping, Moving

Shape = tuple[int, ...]


def _shape_of(x: Any) -> Shape:
    if is_list_of_arrays(x):
        return len(x), *_shape_of(x[0])
    return tuple(x.shape) if hasattr(x, "shape") else np.shape(as_numpy(x))


def run(specify: Callable[[Shape], Moving | Grouping], x: object, where: object, labels: object = None) -> object:
    refuse_labelled(where, None)
    given, (backend, x) = x, (None, x) if holds_tensor(x) else route(x, where, None)
    spec = specify(_shape_of(x))
    if isinstance(spec, Grouping):
        check_labels_along(given, labels, spec.axis)

    def on_arrays(x: object, where: object) -> Any:
        return moving.run(spec, x, where) if isinstance(spec, Moving) else grouping.run(spec, x, where)

    if backend is array.run:
        return on_arrays(x, where)
    if holds_tensor(x):
        from tilefold.backends.tensors.calls import through_arrays

        return through_arrays(on_arrays, x, where, "a moving window" if isinstance(spec, Moving) else "grouped")
    from tilefold.backends.dask import windows as on_dask

    return on_dask.moving(spec, x, where) if isinstance(spec, Moving) else on_dask.grouped(spec, x, where)
