"""NumPy's statistics on tilefold's engine, with NumPy's own signatures, result types, warnings and errors.

After `import tilefold.numpy as tnp`, change the prefix `np.` to `tnp.` and nothing else.
NumPy itself answers the calls that the engine cannot serve.
"""

import inspect
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

import tilefold
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve.numpy_rules import ABSENT, Arguments, NumpyCall, as_served_array

_PLAIN = "sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "median", "quantile", "percentile"
__all__ = [*_PLAIN, *(f"nan{name}" for name in _PLAIN), "average"]

_DOCSTRING = """\
Compute `numpy.{name}` on tilefold's engine.

The parameters, the result's type, the warnings and the errors are NumPy's, so see
`help(numpy.{name})` for them. NumPy itself answers a call that the engine cannot
serve, such as one on complex numbers. :ref:`docs/api:tilefold.numpy` lists those calls,
and the few ways in which the answers differ.

Examples
--------
>>> import numpy as np, tilefold.numpy as tnp
>>> x = np.array([[1.0, 7.0, {last}], [2.0, 4.0, 6.0]])
>>> tnp.{name}(x, {arguments}).tolist()
{result}"""

# For each docstring's example: the arguments after the array, and the result.
# The `nan` forms have a NaN in place of the first row's 4.
_EXAMPLES = {
    "sum": ("axis=1", [12.0, 12.0]),
    "nansum": ("axis=1", [8.0, 12.0]),
    "prod": ("axis=1", [28.0, 48.0]),
    "nanprod": ("axis=1", [7.0, 48.0]),
    "mean": ("axis=1", [4.0, 4.0]),
    "nanmean": ("axis=0", [1.5, 5.5, 6.0]),
    "var": ("axis=1, ddof=1", [9.0, 4.0]),
    "nanvar": ("axis=1, ddof=1", [18.0, 4.0]),
    "std": ("axis=1, ddof=1", [3.0, 2.0]),
    "nanstd": ("axis=0", [0.5, 1.5, 0.0]),
    "min": ("axis=1", [1.0, 2.0]),
    "nanmin": ("axis=1", [1.0, 2.0]),
    "max": ("axis=1", [7.0, 6.0]),
    "nanmax": ("axis=1", [7.0, 6.0]),
    "argmin": ("axis=0", [0, 1, 0]),
    "nanargmin": ("axis=0", [0, 1, 1]),
    "argmax": ("axis=1", [1, 2]),
    "nanargmax": ("axis=1", [1, 2]),
    "median": ("axis=0", [1.5, 5.5, 5.0]),
    "nanmedian": ("axis=0", [1.5, 5.5, 6.0]),
    "quantile": ("0.75, axis=1", [5.5, 5.0]),
    "nanquantile": ("0.25, axis=1", [2.5, 3.0]),
    "percentile": ("75, axis=1", [5.5, 5.0]),
    "nanpercentile": ("25, axis=1", [2.5, 3.0]),
    "average": ("axis=1, weights=[2.0, 1.0, 1.0]", [3.25, 3.5]),
}


def _compute(function: Callable[..., Any], given: Arguments) -> Any:
    x = as_served_array(given.pop("a"))
    if not x.ndim:
        raise Declined("no axes")
    call = NumpyCall(function, x, given)
    result = call.result()
    if np.isnan(result).any():
        for warning in call.warnings():
            warnings.warn(warning, stacklevel=3)
    return call.delivered(result)


def _average(function: Callable[..., Any], given: Arguments) -> Any:
    x, axis, keepdims = as_served_array(given["a"]), given.get("axis"), given.get("keepdims", False)
    if given.get("returned"):
        raise Declined("returned=")
    if given.get("weights") is None:
        return tilefold.mean(x, axis, keepdims=keepdims)
    weights = as_served_array(given["weights"])
    if weights.shape != x.shape:
        if not isinstance(axis, int) or not -x.ndim <= axis < x.ndim or weights.shape != (x.shape[axis],):
            raise Declined("weights of another shape")
        weights = weights.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
    if x.dtype.kind == "f" and not weights.all() and not np.isfinite(tilefold.absmax(x)):
        raise Declined("in NumPy, a weight of 0 does not hide an infinity or a NaN")
    dtype = function(np.ones(1, x.dtype), weights=np.ones(1, weights.dtype)).dtype
    result = tilefold.average(x, weights, axis, keepdims=keepdims, dtype=dtype)
    if np.isnan(result).any() and not np.all(tilefold.sum(np.broadcast_to(weights, x.shape), axis)):
        raise Declined("weights that add up to 0, for which NumPy has an error")
    return result


def _docstring_for(name: str) -> str:
    arguments, result = _EXAMPLES[name]
    last = "np.nan" if name.startswith("nan") else "4.0"
    return _DOCSTRING.format(name=name, last=last, arguments=arguments, result=result)


def _like_numpys(name: str) -> Callable[..., Any]:
    function, compute = getattr(np, name), _average if name == "average" else _compute
    signature = inspect.signature(function)

    def ours(*arguments: Any, **keywords: Any) -> Any:
        try:
            given = signature.bind(*arguments, **keywords).arguments
            return compute(function, {key: value for key, value in given.items() if value is not ABSENT})
        except (Declined, TypeError, ValueError, OverflowError):
            pass  # NumPy serves it, lets its integers wrap, or raises its own error
        return function(*arguments, **keywords)

    ours.__name__ = ours.__qualname__ = name
    ours.__doc__ = _docstring_for(name)
    ours.__signature__ = signature  # type: ignore[attr-defined]
    return ours


globals().update({name: _like_numpys(name) for name in __all__})

if TYPE_CHECKING:
    sum, nansum = np.sum, np.nansum
    prod, nanprod = np.prod, np.nanprod
    mean, nanmean = np.mean, np.nanmean
    var, nanvar = np.var, np.nanvar
    std, nanstd = np.std, np.nanstd
    min, nanmin = np.min, np.nanmin
    max, nanmax = np.max, np.nanmax
    argmin, nanargmin = np.argmin, np.nanargmin
    argmax, nanargmax = np.argmax, np.nanargmax
    median, nanmedian = np.median, np.nanmedian
    quantile, nanquantile = np.quantile, np.nanquantile
    percentile, nanpercentile = np.percentile, np.nanpercentile
    average = np.average
