"""NumPy's statistics on the engine, with NumPy's result types and warnings. `tilefold.numpy` is built on this too."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from tilefold.api import public as engine
from tilefold.dtypes import Array, DType, is_extension, is_supported
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve.arrays import Frames, dtype_of, type_from

Arguments: TypeAlias = dict[str, Any]  # by NumPy's names, without those that were left out

ABSENT = getattr(np, "_NoValue", None)  # NumPy's default for several parameters

_SERVED_ARGUMENTS = {"a", "q", "axis", "dtype", "out", "keepdims", "where", "ddof", "method", "overwrite_input"}
_PASSED_ON = "axis", "keepdims", "where", "ddof", "method", "initial"
_RANKS = "median", "quantile", "percentile"
_EMPTY_WARNINGS = {
    "mean": "Mean of empty slice",
    "var": "Degrees of freedom <= 0 for slice.",
    "std": "Degrees of freedom <= 0 for slice.",
}


def as_served_array(given: object) -> Array:
    """Subclasses and other libraries' arrays may have their own rules."""
    if type(given) not in (np.ndarray, list, tuple, int, float, bool, np.float64):
        raise Declined(f"an argument of class {type(given).__name__}")
    array = np.asarray(given)
    if not is_supported(array.dtype) or is_extension(array.dtype) or not array.size:
        raise Declined("an argument that is empty or not real")
    return array


class NumpyCall:
    """One call of NumPy's `function`. `x` is its input, and `given` has the other arguments."""

    def __init__(self, function: Callable[..., Any], x: Array | Frames, given: Arguments) -> None:
        self._function = function
        self._x = x
        self._given = given = {name: value for name, value in given.items() if value is not ABSENT}
        self._skipna = function.__name__.startswith("nan")
        name = function.__name__.removeprefix("nan")
        self._name = {"amin": "min", "amax": "max"}.get(name, name)

        if "correction" in given and not given.get("ddof"):  # NumPy refuses the two together.
            given["ddof"] = given.pop("correction")
        is_extreme = self._name in ("min", "max")
        for key, value in given.items():
            if value is not None and key not in _SERVED_ARGUMENTS and not (is_extreme and key == "initial"):
                raise Declined(f"{key}=")
        if given.get("method") == "closest_observation" and np.__version__ == "2.0.0":
            raise Declined("a method that this NumPy defines otherwise")
        if isinstance(given.get("axis"), list):
            raise Declined("a list of axes")
        if type(given.get("where", True)) not in (bool, np.ndarray):
            raise Declined("where= that is no plain array")
        if is_extreme and "where" in given and given.get("initial") is None:
            raise Declined("where= without initial=")

    def result(self) -> Any:
        """Compute the result, but do not yet write it into `out`."""
        result = self._by_engine(self._result_type())
        out = self._given.get("out")
        if out is not None and not (type(out) is np.ndarray and (out.shape, out.dtype) == (result.shape, result.dtype)):
            raise Declined("out= of another class, shape or type")
        if self._name in ("argmin", "argmax") and np.any(result < 0):
            raise Declined("a slice of only NaN")
        return result

    def warnings(self) -> list[Warning]:
        """List NumPy's warnings for a result that has NaN."""
        given = self._given
        if self._name in ("sum", "prod"):
            return []
        skips = self._skipna and dtype_of(self._x).kind == "f"
        if not skips and ("where" in given or given.get("ddof")):
            # NumPy then has several warnings, and an infinity where the divisor is 0.
            raise Declined("a slice with too few elements")
        if not self._skipna:
            return []
        counts = engine.count(self._x, given.get("axis"), where=given.get("where"))
        if not np.any(counts <= given.get("ddof", 0)):
            return []
        times = int(np.count_nonzero(counts == 0)) if self._name in _RANKS else 1
        return [RuntimeWarning(_EMPTY_WARNINGS.get(self._name, "All-NaN slice encountered"))] * times

    def delivered(self, result: Any) -> Any:
        out = self._given.get("out")
        if out is None:
            return result
        out[...] = result
        return out

    def _result_type(self) -> DType:
        """Asking NumPy also raises its errors for bad options."""
        given = self._given
        options: Arguments = {name: given[name] for name in ("method", "dtype") if name in given}
        if "q" in given:
            # Only the class of `q` decides the type, once `_shares` has declined the narrow ones.
            self._shares()
            q = given["q"]
            options["q"] = type(q)(0) if isinstance(q, int | float) else (0.0,)
        found = type_from(self._function, dtype_of(self._x), axis=1, **options)
        # An integer `dtype` names an accumulator that truncates or wraps.
        if not is_supported(found) or (given.get("dtype") is not None and found.kind != "f"):
            raise Declined("dtype= that is no float")
        return found

    def _by_engine(self, dtype: DType) -> Any:
        x = self._x
        name = self._name
        options = {key: self._given[key] for key in _PASSED_ON if key in self._given}
        if name in ("quantile", "percentile"):
            return (engine.nanquantile if self._skipna else engine.quantile)(x, self._shares(), dtype=dtype, **options)
        if name == "median":
            return (engine.nanmedian if self._skipna else engine.median)(x, dtype=dtype, **options)
        if name in ("argmin", "argmax"):
            return getattr(engine, name)(x, skipna=self._skipna, **options)
        return getattr(engine, name)(x, skipna=self._skipna, dtype=dtype if dtype.kind == "f" else None, **options)

    def _shares(self) -> Array:
        q = as_served_array(self._given["q"])
        if self._name == "percentile":
            q = np.true_divide(q, 100)
        if q.dtype != np.float64 or q.ndim > 2:  # NumPy computes in a narrower q's own type, and picks for an integer.
            raise Declined("q that is not float64")
        return q
