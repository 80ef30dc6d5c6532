"""Run a call both on tilefold and on its host, and report where the answers differ."""

import copy
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from tilefold.hosts.accounts import Outcome
from tilefold.hosts.answers import Warned
from tilefold.hosts.binding import Given
from tilefold.hosts.catalog import DATA_KEYWORDS, Rounding, Target
from tilefold.hosts.comparing import Tolerance, difference
from tilefold.hosts.frames import hidden_from_warnings
from tilefold.hosts.journal import record

_OUTPUTS = "out", "output"


@hidden_from_warnings
def verified(
    target: Target,
    adapter: Callable[..., Any],
    given: Given,
    host: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: Given,
) -> tuple[object, float]:
    """Give the host's answer, and the seconds that tilefold took for its own."""
    pristine = _with_copies(given)
    start = time.perf_counter()
    answer = adapter(**_with_copies(given))
    seconds = time.perf_counter() - start
    ours = answer.result if isinstance(answer, Warned) else answer

    try:
        theirs = host(*arguments, **keywords)
    except Warning:  # The script has made warnings into errors. The host will raise it again.
        raise
    except Exception as error:
        _report(target, "differed", f"the host raises {type(error).__name__}, and tilefold would not")
        raise
    data = pristine[_name_of_data(given)]
    parts = _parts_of(getattr(data, target.data) if target.data else data)
    has_float32 = any(part.dtype.type is np.float32 for part in parts)
    largest = max(map(_largest_finite, parts), default=0.0) if target.rounding is Rounding.ACCUMULATED else 0.0
    tolerance = Tolerance(target.rounding, has_float32, largest)
    if (problem := difference(ours, theirs, tolerance)) is not None:
        accurate = _hosts_in_float64(target, host, pristine)
        if accurate is not None and difference(ours, accurate, tolerance, compares_types=False) is None:
            _report(target, "host erred", f"{problem}; the error is the host's, which agrees with tilefold in float64")
        else:
            _report(target, "differed", problem)
    return theirs, seconds


def _with_copies(given: Given) -> Given:
    """Copy each array that the call may write to."""
    may_change_data = given.get("copy", True) is not True or given.get("overwrite_input")
    return {
        name: value.copy() if isinstance(value, np.ndarray) and (may_change_data or name in _OUTPUTS) else value
        for name, value in given.items()
    }


def _name_of_data(given: Given) -> str:
    return next(name for name in (*DATA_KEYWORDS, "self") if name in given)


def _parts_of(data: Any) -> list[Any]:
    """List the arrays of numbers in a call's data. A data frame counts as none, since pandas computes in float64."""
    if hasattr(data, "data_vars"):
        data = list(data.data_vars.values())
    parts = data if isinstance(data, list | tuple) else [data]
    return [part for part in parts if getattr(getattr(part, "dtype", None), "kind", "O") in "iuf"]


def _largest_finite(part: Any) -> float:
    values = np.asarray(part)
    is_shown = np.isfinite(values) & ~np.ma.getmask(part) if np.ma.isMaskedArray(part) else np.isfinite(values)
    return max(-float(values.min(initial=0, where=is_shown)), float(values.max(initial=0, where=is_shown)))


def _hosts_in_float64(target: Target, host: Callable[..., Any], given: Given) -> object:
    """Run the host again on wider data. Give None if it refuses that."""
    wide = {name: value for name, value in given.items() if name not in _OUTPUTS}
    name = _name_of_data(given)
    try:
        wide[name] = _with_data_widened(given[name]) if target.data else _widened(given[name])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The script has had them once.
            return host(**wide)
    except Exception:
        return None


def _with_data_widened(holder: Any) -> Any:
    """Copy a rolling or grouping object, with its data in float64."""
    wide = copy.copy(holder)
    for attribute in ("obj", "_obj", "_original_obj"):
        if hasattr(holder, attribute):
            setattr(wide, attribute, _widened(getattr(holder, attribute)))
    if hasattr(holder, "rollings"):  # A rolling Dataset has a rolling array for each variable.
        wide.rollings = {name: _with_data_widened(rolling) for name, rolling in holder.rollings.items()}
    return wide


def _widened(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return np.array(data, np.float64)
    if hasattr(data, "data_vars"):
        numeric = {name: one for name, one in data.data_vars.items() if one.dtype.kind in "iuf"}
        return data.assign({name: one.astype(np.float64) for name, one in numeric.items()})
    return (data if hasattr(data, "astype") else np.asanyarray(data)).astype(np.float64)


def _report(target: Target, outcome: Outcome, text: str) -> None:
    record(target.name, outcome, text)
    print(f"tilefold: {_callers_line()}: {target.name}: {text}", file=sys.stderr)


def _callers_line() -> str:
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("tilefold.hosts"):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
