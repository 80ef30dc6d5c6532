"""The router: it sends each kind of input to the backend that serves it, whatever the request's scope.

No optional package is imported here. An input can only be of a package that the caller has imported already.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from tilefold.core import labels
from tilefold.core.call import Request
from tilefold.core.foreign import is_list_of_arrays
from tilefold.core.results import Outs
from tilefold.dtypes import Array, Form
from tilefold.interrupts import load
from tilefold.loaded import is_from

# A backend takes the request, x, where, outs and weights. It returns one array, of its own kind, for each result.
Backend: TypeAlias = Callable[[Request, object, object, Outs, object], Sequence[Any]]


def route(request: Request, x: object, where: object, weights: object, initial: object) -> tuple[Backend, object]:
    """Return the backend for these arrays, and `x` in the form that it takes.

    Tensors do not come here: under `torch.compile` their arguments may be symbolic, and then make no `Request`.
    """
    if type(x) is np.ndarray and where is None and weights is None:
        return _array_backend(), x
    refuse_labelled(where, weights)
    combines_operands = where is not None or weights is not None or initial is not None or isinstance(x, Sequence)
    if combines_operands:
        labels.check_labels(reduced=request.axis, x=x, where=where, weights=weights)
        labels.check_units(x=x, initial=initial)
    if _holds(x, "xarray", "DataArray", "Variable"):
        x = _unlabelled(x)
    if any(_holds(operand, "dask.array", "Array") for operand in (x, where, weights)):
        return _dask_backend(), x
    return _array_backend(), x


@cache
def _array_backend() -> Backend:
    """Import it on first use, with all the kernels, so that importing tilefold stays quick."""
    load("tilefold.backends.array")
    from tilefold.backends import array

    return array.run


@cache
def plain_array_backend() -> Callable[[Request, Form], Callable[[Array], Sequence[Array]]]:
    """Give the array backend's short way. It prepares a request for arrays of one form, with no masks or `out`."""
    load("tilefold.backends.array")
    from tilefold.backends import array

    return array.prepare_plain


@cache
def _dask_backend() -> Backend:
    load("tilefold.backends.dask.calls")
    from tilefold.backends.dask import calls

    return calls.run


def load_tensor_backend() -> None:
    """Load the tensor backend safely, ahead of an `import` of it.

    `torch.compile` cannot trace `load`, and does the importing itself.
    """
    if not sys.modules["torch"].compiler.is_compiling():
        _load_tensor_backend_once()


@cache
def _load_tensor_backend_once() -> None:
    load("tilefold.backends.tensors.calls")


def holds_tensor(x: object) -> bool:
    return _holds(x, "torch", "Tensor")


def refuse_labelled(where: object, weights: object) -> None:
    """Refuse an xarray object as a mask or as weights, since only `tilefold.xarray` can align one."""
    for name, given in (("where", where), ("weights", weights)):
        if given is not None and _holds(given, "xarray", "DataArray", "Variable", "Dataset"):
            raise TypeError(
                f"{name} is or holds an xarray object, which this call would align by position and not by name;"
                " use tilefold.xarray, or pass its .data"
            )


def _holds(x: Any, module: str, *classes: str) -> bool:
    """Tell whether `x` is of one of a module's classes, or is a list of arrays that has one."""
    if sys.modules.get(module) is None:
        return False
    if is_list_of_arrays(x):
        return any(_holds(item, module, *classes) for item in x)
    return is_from(x, module, *classes)


def _unlabelled(x: Any) -> object:
    """Replace each xarray object by its data."""
    if isinstance(x, list | tuple):
        return [_unlabelled(item) for item in x]
    return x.data if _holds(x, "xarray", "DataArray", "Variable") else x
