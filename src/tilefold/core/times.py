"""Read the numbers or times that a window runs along, and the span that it covers."""

import datetime
import math
import re
from fractions import Fraction
from typing import Any

import numpy as np

from tilefold.core.arguments import as_number
from tilefold.core.foreign import as_numpy
from tilefold.dtypes import F64, I64, U64, Array, is_float, is_supported

_SECONDS = {
    "W": Fraction(7 * 86400),
    "D": Fraction(86400),
    "h": Fraction(3600),
    "min": Fraction(60),
    "s": Fraction(1),
    **{unit: Fraction(1, 1000**power) for power, unit in enumerate(("ms", "us", "ns", "ps", "fs", "as"), 1)},
}
_OTHER_SPELLINGS = {
    "W": "w week weeks",
    "D": "d day days",
    "h": "H hr hour hours",
    "min": "T Min minute minutes",
    "s": "S sec second seconds",
    "us": "µs",
}
_UNITS = {word: unit for unit in _SECONDS for word in (unit, *_OTHER_SPELLINGS.get(unit, "").split())}
_TERM = r"\s*(\d+(?:\.\d+)?)?\s*([^\W\d]+)\s*"


def is_duration(window: object) -> bool:
    """pandas's own offsets, such as `Hour(3)`, have a `freqstr`."""
    return isinstance(window, str | datetime.timedelta | np.timedelta64) or hasattr(window, "freqstr")


def _seconds_in_text(text: str) -> Fraction:
    if not text.strip() or re.sub(_TERM, "", text):
        raise ValueError(
            f"window is {text!r}; a span of time needs a positive number and a unit, as in '3D' or '1h30min'"
        )
    total = Fraction(0)
    for number, word in re.findall(_TERM, text):
        if word not in _UNITS:
            raise ValueError(
                f"window is {text!r}; its units may be W, D, h, min, s, ms, us and ns. Months and years vary in length"
            )
        total += Fraction(number or 1) * _SECONDS[_UNITS[word]]
    return total


def _seconds_per_tick(dtype: np.dtype[Any]) -> Fraction | None:
    """Give None for months, years, and no unit at all."""
    unit, count = np.datetime_data(dtype)
    seconds = _SECONDS.get("min" if unit == "m" else unit)
    return None if seconds is None else count * seconds


def _seconds_in(window: Any) -> Fraction:
    if isinstance(window, str) or hasattr(window, "freqstr"):
        return _seconds_in_text(getattr(window, "freqstr", window))
    # pandas's Timedelta has nanoseconds, which its base class would lose.
    duration = window.to_timedelta64() if hasattr(window, "to_timedelta64") else np.timedelta64(window)
    tick = _seconds_per_tick(duration.dtype)
    if tick is None or np.isnat(duration):
        raise ValueError(f"window is {window!r}; a span of time needs a unit of fixed length, such as days")
    return int(duration.astype(I64)) * tick


def _missing(position: int) -> ValueError:
    return ValueError(f"along is missing or infinite at position {position}; drop that position, or fill it in")


def _since_the_first(times: Array) -> Array:
    """Turn Python's and cftime's objects into durations, in whatever calendar they have."""
    items = times.tolist()
    for position, item in enumerate(items):
        if item is None or item != item:
            raise _missing(position)
    if all(isinstance(item, datetime.timedelta) for item in items):
        return np.array(items, "m8[us]")
    # Two times in one zone would be subtracted by the clock on the wall.
    items = [item.astimezone(datetime.UTC) if getattr(item, "tzinfo", None) else item for item in items]
    try:
        durations = [item - items[0] for item in items]
    except TypeError as error:
        raise TypeError(f"along must be numbers, or times of one kind: {error}") from None
    if not isinstance(durations[0], datetime.timedelta):
        raise TypeError(f"along has objects of class {type(items[0]).__name__}; it must be numbers or times")
    return np.array(durations, "m8[us]")


def key_array(given: Any, name: str, length: int) -> tuple[Array, Array]:
    """Read a time or a label for each position. Also mark those that are masked, or NA among integers."""
    if getattr(getattr(given, "dtype", None), "tz", None) is not None:  # pandas would make an object of each time.
        zoned = given.data if hasattr(given, "dims") else given
        keys = zoned.to_numpy(f"M8[{zoned.dtype.unit}]")
    elif isinstance(given, list | tuple):
        keys = np.array(given)
        if keys.dtype.kind in "US":  # NumPy has made text of any NaN among the names.
            keys = np.array(given, object)
    else:
        keys = as_numpy(given, name)
    if keys.shape != (length,):
        raise ValueError(f"{name} has shape {keys.shape}; it must have one value for each of the {length} positions")
    return np.asarray(keys), np.ma.getmask(keys)


def ticks_and_span(along: object, window: object, length: int) -> tuple[Array, float]:
    """Give `along` as contiguous 64-bit numbers, and `window` in their unit."""
    given, is_masked = key_array(along, "along", length)
    if is_masked.any():
        raise _missing(int(is_masked.argmax()))
    if given.dtype == object and length:
        given = _since_the_first(given)
    if given.dtype.kind in "mM":
        return _of_times(given, window)
    if not is_supported(given.dtype) or given.dtype.kind == "b":
        raise TypeError(f"along has type {given.dtype}; it must be numbers or times")
    if is_duration(window):
        raise ValueError(f"window is {window!r}, but along has plain numbers; give the span as a number too")
    span = as_number(window, "window")
    if not span > 0:
        raise ValueError(f"window is {window!r}; it must be positive")
    if not is_float(given.dtype.newbyteorder("=")):
        ticks = np.ascontiguousarray(given, U64 if given.dtype.kind == "u" else I64)
        return ticks, math.ceil(min(span, 2**64))
    numbers = np.ascontiguousarray(given, F64)
    if not (is_finite := np.isfinite(numbers)).all():
        raise _missing(int(is_finite.argmin()))
    return numbers, span


def _of_times(times: Array, window: object) -> tuple[Array, float]:
    if not is_duration(window):
        raise ValueError(f"window is {window!r}, but along has times; give the span with a unit, as in '3D'")
    seconds = _seconds_in(window)
    if seconds <= 0:
        raise ValueError(f"window is {window!r}; it must be positive")
    if (is_missing := np.isnat(times)).any():
        raise _missing(int(is_missing.argmax()))
    if times.dtype.kind == "M" and _seconds_per_tick(times.dtype) is None:
        times = times.astype("M8[D]")
    tick = _seconds_per_tick(times.dtype)
    if tick is None:
        raise ValueError(f"along has type {times.dtype}; durations need a unit of fixed length, such as days")
    return np.ascontiguousarray(times, times.dtype.newbyteorder("=")).view(I64), math.ceil(seconds / tick)
