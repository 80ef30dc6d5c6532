"""Serve a call that is large enough: load its adapter, run it, and enter the outcome in the accounts."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tilefold.hosts.answers import Declined
from tilefold.hosts.catalog import DATA_KEYWORDS, Target
from tilefold.hosts.frames import hidden_from_warnings
from tilefold.hosts.journal import record, record_declined
from tilefold.hosts.settings import IN_FORCE, THIS_THREAD
from tilefold.interrupts import load

if TYPE_CHECKING:
    from tilefold.hosts.binding import Binding, Given

DECLINED = object()

_SERVED_TYPE_CODES = "fdbhilqBHILQ"  # NumPy's codes for float32, float64 and the integers


class Server:
    """Serves the calls of one function or method."""

    def __init__(self, target: Target, original: Callable[..., Any]) -> None:
        self._target = target
        self._original = original
        self._loaded: tuple[Callable[..., Any], Binding] | None = None
        self._why_never: str | None = None
        self._ndarray = getattr(sys.modules.get("numpy"), "ndarray", None)

    def size_of(self, arguments: tuple[Any, ...], keywords: "Given") -> int:
        """Count the elements of a call's data, without reading any. What cannot be counted so has none."""
        target = self._target
        if len(arguments) > target.data_place:
            data = arguments[target.data_place]
        else:
            data = next((keywords[name] for name in DATA_KEYWORDS if name in keywords), None)
        return _size_of(getattr(data, target.data, None) if target.data else data)

    def obstacle(self, arguments: tuple[Any, ...], keywords: "Given") -> str | None:
        """Give a reason to decline the call that can be seen at a glance, if there is one."""
        if arguments and type(arguments[0]) is self._ndarray and arguments[0].dtype.char not in _SERVED_TYPE_CODES:
            return "elements of type " + arguments[0].dtype.type.__name__  # type: ignore[no-any-return]
        if self._loaded is None:
            if self._why_never is None:
                self._load()
            if self._loaded is None:
                return self._why_never
        return self._loaded[1].obstacle(keywords) if keywords else None

    @hidden_from_warnings
    def serve(self, arguments: tuple[Any, ...], keywords: "Given") -> object:
        """Give the adapter's answer to a call that has no `obstacle`, or DECLINED."""
        THIS_THREAD.is_within_call = True
        try:
            answer, seconds = self._answer(arguments, keywords)
        except Declined as declined:
            reason = str(declined)
        except Exception as error:  # The host may have changed, or have its own error for these arguments.
            reason = f"{type(error).__name__}: {' '.join(str(error).split())[:60]}"
        else:
            record(self._target.name, "served", seconds=seconds)
            return answer
        finally:
            THIS_THREAD.is_within_call = False
        record_declined(self._target.name, reason)
        return DECLINED

    def _load(self) -> None:
        module, function = self._target.adapter.split(".")
        try:
            adapter = getattr(load(f"tilefold.hosts.serve.{module}"), function)
            self._loaded = adapter, load("tilefold.hosts.binding").Binding(self._original, adapter)
        except Declined as declined:
            self._why_never = str(declined)
        except Exception as error:  # The adapter uses a part of the host that is gone.
            self._why_never = f"{type(error).__name__}: {error}"

    @hidden_from_warnings
    def _answer(self, arguments: tuple[Any, ...], keywords: "Given") -> tuple[object, float]:
        """Give the answer, and the seconds that tilefold took for it."""
        assert self._loaded is not None
        adapter, binding = self._loaded
        given = binding.given(arguments, keywords)
        for period in IN_FORCE.periods:
            if period.settings.verifies:
                verified = load("tilefold.hosts.verifying").verified
                return verified(self._target, adapter, given, self._original, arguments, keywords)  # type: ignore[no-any-return]
        start = time.perf_counter()
        answer = adapter(**given)
        return answer, time.perf_counter() - start


def _size_of(data: Any) -> int:
    kind = type(data)
    if kind is list or kind is tuple:
        if not data:
            return 0
        return len(data) if type(data[0]) in (float, int) else len(data) * max(1, _size_of(data[0]))
    if kind.__name__ == "Dataset" and kind.__module__.startswith("xarray"):
        return max([variable.size for variable in data.variables.values()], default=0)
    size = getattr(data, "size", 0)
    return size if type(size) is int else 0
