"""Send each kind of array to the backend that serves it. No optional package is imported unless the caller has."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from tilefold.core import labels
from tilefold.core.call import Request
from tilefold.core.foreign import is_list_of_arrays
from tilefold.core.results import Outs
from tilefold.core.weights import Axes
from tilefold.interrupts import load

Backend: TypeAlias = Callable[[Request, Any, Any, Outs, Any], Sequence[Any]]  # (request, x, where, outs, weights)


@cache
def _for_arrays() -> Backend:
    """Imported on first use, with all the kernels, so that importing tilefold stays quick."""
    load("tilefold.backends.array")
    from tilefold.backends import array

    return array.run


def _holds(x: Any, module: str, *names: str) -> bool:
    """Whether `x` is of one of a module's classes, or a list of arrays that has one."""
    if module not in sys.modules:
        return False
    if is_list_of_arrays(x):
        return any(_holds(item, module, *names) for item in x)
    return isinstance(x, tuple(getattr(sys.modules[module], name) for name in names))


def holds_tensor(x: object) -> bool:
    return _holds(x, "torch", "Tensor")


def load_tensor_backend() -> None:
    """Call this before importing it. `torch.compile` cannot trace `load`, and does the importing itself."""
    if not sys.modules["torch"].compiler.is_compiling():
        load("tilefold.backends.tensors.calls")


def _unlabelled(x: Any) -> object:
    if isinstance(x, list | tuple):
        return [_unlabelled(item) for item in x]
    return x.data if _holds(x, "xarray", "DataArray", "Variable") else x


def refuse_labelled(where: object, weights: object) -> None:
    for name, given in (("where", where), ("weights", weights)):
        if given is not None and _holds(given, "xarray", "DataArray", "Variable", "Dataset"):
            raise TypeError(
                f"{name} is or holds an xarray object, which this call would align by position and not by name;"
                " use tilefold.xarray, or pass its .data"
            )


def route(
    x: object, where: object, initial: object = None, weights: object = None, axis: Axes = None
) -> tuple[Backend, object]:
    """The backend, and `x` as it takes it. Tensors do not come here, since their arguments may be symbolic."""
    if type(x) is np.ndarray and where is None and weights is None:
        return _for_arrays(), x
    refuse_labelled(where, weights)
    if where is not None or weights is not None or initial is not None or isinstance(x, Sequence):
        labels.check_labels(reduced=axis, x=x, where=where, weights=weights)
        labels.check_units(x=x, initial=initial)
    if _holds(x, "xarray", "DataArray", "Variable"):
        x = _unlabelled(x)
    if any(_holds(given, "dask.array", "Array") for given in (x, where, weights)):
        load("tilefold.backends.dask.calls")
        from tilefold.backends.dask import calls as on_dask

        return on_dask.run, x
    return _for_arrays(), x
