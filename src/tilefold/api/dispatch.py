"""Send each kind of array to the code that serves it. No optional package is imported unless the caller has."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tilefold.ops import median, reduce
from tilefold.ops.foreign import is_tensor


class Backend(NamedTuple):
    reduce: Callable[[Any, Any, Any, reduce.Request], Any]  # (x, where, out, request)
    select: Callable[[Any, Any, dict[str, Any], median.Request], list[Any]]


_EAGER = Backend(reduce.reduce, median.select)


def _is_a(value: object, module: str, *names: str) -> bool:
    return module in sys.modules and isinstance(value, tuple(getattr(sys.modules[module], name) for name in names))


def holds_tensor(x: object) -> bool:
    if isinstance(x, list | tuple) and len(x) > 0 and not isinstance(x[0], int | float):
        return any(holds_tensor(item) for item in x)
    return is_tensor(x)


def tensor_calls() -> Any:
    from tilefold.interop.tensors import calls

    return calls


def route(x: Any, where: Any) -> tuple[Backend, Any]:
    """The backend, and `x` as it takes it."""
    if type(x) is np.ndarray and where is None:
        return _EAGER, x
    if holds_tensor(x):
        return Backend(tensor_calls().reduce, tensor_calls().select), x
    if _is_a(where, "xarray", "DataArray", "Variable", "Dataset"):
        raise TypeError(
            "where is an xarray object, which this call would align by position and not by name;"
            " use tilefold.xarray, or pass its .data"
        )
    if _is_a(x, "xarray", "DataArray", "Variable"):
        x = x.data
    first = x[0] if isinstance(x, list | tuple) and x else x
    if _is_a(first, "dask.array", "Array") or _is_a(where, "dask.array", "Array"):
        from tilefold.interop import dask

        return Backend(dask.reduce, dask.select), x
    return _EAGER, x
