"""Send each kind of array to the code that serves it. No optional package is imported unless the caller has."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tilefold.ops import labels, median, reduce
from tilefold.ops.foreign import is_list_of_arrays


class Backend(NamedTuple):
    reduce: Callable[[Any, Any, Any, reduce.Request], Any]  # (x, where, out, request)
    select: Callable[[Any, Any, dict[str, Any], median.Request], list[Any]]


_EAGER = Backend(reduce.reduce, median.select)


def _holds(x: Any, module: str, *names: str) -> bool:
    """Whether `x` is of one of a module's classes, or a list of arrays that has one."""
    if module not in sys.modules:
        return False
    if is_list_of_arrays(x):
        return any(_holds(item, module, *names) for item in x)
    return isinstance(x, tuple(getattr(sys.modules[module], name) for name in names))


def holds_tensor(x: object) -> bool:
    return _holds(x, "torch", "Tensor")


def tensor_calls() -> Any:
    from tilefold.interop.tensors import calls

    return calls


def _unlabelled(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return [_unlabelled(item) for item in x]
    return x.data if _holds(x, "xarray", "DataArray", "Variable") else x


def route(x: Any, where: Any, initial: Any = None) -> tuple[Backend, Any]:
    """The backend, and `x` as it takes it."""
    if type(x) is np.ndarray and where is None:
        return _EAGER, x
    if where is not None and _holds(where, "xarray", "DataArray", "Variable", "Dataset"):
        raise TypeError(
            "where is or holds an xarray object, which this call would align by position and not by name;"
            " use tilefold.xarray, or pass its .data"
        )
    if holds_tensor(x):
        return Backend(tensor_calls().reduce, tensor_calls().select), x
    if where is not None or initial is not None or isinstance(x, Sequence):
        labels.check_labels(x=x, where=where)
        labels.check_units(x=x, initial=initial)
    if _holds(x, "xarray", "DataArray", "Variable"):
        x = _unlabelled(x)
    if _holds(x, "dask.array", "Array") or _holds(where, "dask.array", "Array"):
        from tilefold.interop.dask import calls

        return Backend(calls.reduce, calls.select), x
    return _EAGER, x
