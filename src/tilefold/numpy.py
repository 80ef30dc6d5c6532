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
from tilefold.dtypes import Array, is_bfloat16, is_supported

_PLAIN = "sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "median", "quantile", "percentile"
__all__ = [*_PLAIN, *(f"nan{name}" for name in _PLAIN), "average"]

_ABSENT = getattr(np, "_NoValue", None)
_SERVED_ARGUMENTS = {"a", "q", "axis", "dtype", "out", "keepdims", "where", "ddof", "method", "overwrite_input"}
_EMPTY_WARNINGS = {
    "mean": "Mean of empty slice",
    "var": "Degrees of freedom <= 0 for slice.",
    "std": "Degrees of freedom <= 0 for slice.",
}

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

Arguments = dict[str, Any]


class _NotServed(Exception):
    pass


def _served(given: object) -> Array:
    """Subclasses and other libraries' arrays may have their own rules."""
    if type(given) not in (np.ndarray, list, tuple, int, float, bool, np.float64):
        raise _NotServed
    array = np.asarray(given)
    if not is_supported(array.dtype) or is_bfloat16(array.dtype) or not array.size:
        raise _NotServed
    return array


def _result_type(function: Callable[..., Any], x: Array, given: Arguments) -> Any:
    """NumPy's rules change between versions, so ask it. That also raises its errors for bad options."""
    options = {name: given[name] for name in ("q", "method", "dtype") if name in given}
    found = function(np.ones((1, 2), x.dtype), axis=1, **options).dtype
    # An integer `dtype` names an accumulator that truncates or wraps.
    if not is_supported(found) or (given.get("dtype") is not None and found.kind != "f"):
        raise _NotServed
    return found


def _engine_call(name: str, skipna: bool, x: Array, given: Arguments, dtype: Any) -> Any:
    options = {key: given[key] for key in ("axis", "keepdims", "where", "ddof", "method", "initial") if key in given}
    if name in ("quantile", "percentile"):
        q = np.true_divide(_served(given["q"]), 100) if name == "percentile" else _served(given["q"])
        if q.dtype != np.float64 or q.ndim > 2:  # NumPy computes in a narrower q's own type, and picks for an integer
            raise _NotServed
        return (tilefold.nanquantile if skipna else tilefold.quantile)(x, q, dtype=dtype, **options)
    if name == "median":
        return (tilefold.nanmedian if skipna else tilefold.median)(x, dtype=dtype, **options)
    if name in ("argmin", "argmax"):
        return getattr(tilefold, name)(x, skipna=skipna, **options)
    if name in ("min", "max") and "where" in given and given.get("initial") is None:
        raise _NotServed
    return getattr(tilefold, name)(x, skipna=skipna, dtype=None if dtype.kind != "f" else dtype, **options)


def _warn_of_too_few(name: str, skipna: bool, x: Array, given: Arguments, result: Array) -> None:
    if not np.isnan(result).any() or name in ("sum", "prod"):
        return
    if not (skipna and x.dtype.kind == "f") and ("where" in given or given.get("ddof")):
        raise _NotServed  # NumPy then has several warnings, and an infinity where the divisor is 0
    counts = tilefold.count(x, given.get("axis"), where=given.get("where")) if skipna else None
    if counts is not None and np.any(counts <= given.get("ddof", 0)):
        message, is_for_each = _EMPTY_WARNINGS.get(name, "All-NaN slice encountered"), name in _PLAIN[-3:]
        for _ in range(int(np.count_nonzero(counts == 0)) if is_for_each else 1):
            warnings.warn(message, RuntimeWarning, stacklevel=4)


def _into(out: Any, result: Any) -> Any:
    if out is None:
        return result
    out[...] = result
    return out


def _compute(function: Callable[..., Any], given: Arguments) -> Any:
    name, skipna = function.__name__.removeprefix("nan"), function.__name__.startswith("nan")
    name = {"amin": "min", "amax": "max"}.get(name, name)
    if "correction" in given and not given.get("ddof"):  # NumPy refuses the two together
        given["ddof"] = given.pop("correction")
    allowed = _SERVED_ARGUMENTS | ({"initial"} if name in ("min", "max") else set())
    if any(value is not None for key, value in given.items() if key not in allowed) or isinstance(
        given.get("axis"), list
    ):
        raise _NotServed
    x, out = _served(given["a"]), given.get("out")
    if not x.ndim or type(given.get("where", True)) not in (bool, np.ndarray):
        raise _NotServed
    result = _engine_call(name, skipna, x, given, _result_type(function, x, given))
    if out is not None and not (type(out) is np.ndarray and (out.shape, out.dtype) == (result.shape, result.dtype)):
        raise _NotServed
    if name in ("argmin", "argmax") and np.any(result < 0):
        raise _NotServed  # for its error
    _warn_of_too_few(name, skipna, x, given, result)
    return _into(out, result)


def _average(function: Callable[..., Any], given: Arguments) -> Any:
    x, axis, keepdims = _served(given["a"]), given.get("axis"), given.get("keepdims", False)
    if given.get("returned"):
        raise _NotServed
    if given.get("weights") is None:
        return tilefold.mean(x, axis, keepdims=keepdims)
    weights = _served(given["weights"])
    if weights.shape != x.shape:
        if not isinstance(axis, int) or not -x.ndim <= axis < x.ndim or weights.shape != (x.shape[axis],):
            raise _NotServed
        weights = weights.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
    if x.dtype.kind == "f" and not weights.all() and not np.isfinite(tilefold.absmax(x)):
        raise _NotServed  # in NumPy, a weight of 0 does not hide an infinity or a NaN
    dtype = function(np.ones(1, x.dtype), weights=np.ones(1, weights.dtype)).dtype
    result = tilefold.average(x, weights, axis, keepdims=keepdims, dtype=dtype)
    if np.isnan(result).any() and not np.all(tilefold.sum(np.broadcast_to(weights, x.shape), axis)):
        raise _NotServed  # for its error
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
            return compute(function, {key: value for key, value in given.items() if value is not _ABSENT})
        except (_NotServed, TypeError, ValueError, OverflowError):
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
