"""Warn once for each place in a program, or end it if warnings are errors."""

import ctypes
import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from tilefold import processes, strictness
from tilefold.acl.runtime import call_sites
from tilefold.acl.status import Refusal

_already_warned: set[tuple[str, str]] = set()
_lock = threading.Lock()


def is_strict() -> bool:
    try:
        return strictness.is_strict()
    except ValueError as error:
        raise Refusal(str(error)) from None


def _end_program(message: str) -> NoReturn:
    """Exit at once with status 1: a program could ignore a returned status, and its exit handlers could hang."""
    try:
        ctypes.CDLL(None).fflush(None)
        with suppress(AttributeError, OSError, ValueError):  # a Python program's output may be absent or closed
            sys.stdout.flush()
        processes.report(message)
    finally:
        os._exit(1)


def warn(function: str, problem: str, captured: call_sites.CallSite | None = None) -> None:
    """Warn about the current call, or during a replay, about the call that was captured at `captured`."""
    place = str(captured or call_sites.current())
    with _lock:
        if (function, place) in _already_warned:
            return
        message = f"{function}: {problem},{place}" + (f", replayed{call_sites.current()}" if captured else "")
        if is_strict():
            _end_program(message)
        _already_warned.add((function, place))
        processes.report(message, "warning")
