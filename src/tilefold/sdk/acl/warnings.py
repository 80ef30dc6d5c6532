"""Warn once for each place in a program, or end it if warnings are errors."""

import ctypes
import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from tilefold import strictness
from tilefold.acl.status import Refusal
from tilefold.sdk import processes
from tilefold.sdk.acl import places

_given: set[tuple[str, str]] = set()
_lock = threading.Lock()


def is_strict() -> bool:
    try:
        return strictness.is_strict()
    except ValueError as error:
        raise Refusal(str(error)) from None


def _end_program(message: str) -> NoReturn:
    """A status could be ignored, and exit handlers could hang or change the exit status."""
    try:
        ctypes.CDLL(None).fflush(None)
        with suppress(AttributeError, OSError, ValueError):  # a Python program's output may be absent or closed
            sys.stdout.flush()
        processes.report(message)
    finally:
        os._exit(1)


def warn(function: str, problem: str, captured: places.Place | None = None) -> None:
    """`captured` is the place of a call that is now being replayed."""
    place = str(captured or places.here())
    with _lock:
        if (function, place) in _given:
            return
        message = f"{function}: {problem},{place}" + (f", replayed{places.here()}" if captured else "")
        if is_strict():
            _end_program(message)
        _given.add((function, place))
        processes.report(message, "warning")
