"""Report faults, refusals and warnings with their source lines, and decide the program's exit status."""

import ctypes
import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from tilefold.acl.runtime import call_sites
from tilefold.acl.runtime.call_sites import CallSite
from tilefold.acl.status import Fault, Refusal
from tilefold.chips import fault_flag, processes, strictness

failed_process = ctypes.c_int(0)  # the id of the process that must end with 1, for sdk/c/endings.c

_libc = ctypes.CDLL(None)
_reported: set[tuple[str, str, str]] = set()
_lock = threading.Lock()


def is_strict() -> bool:
    try:
        return strictness.is_strict()
    except ValueError as error:
        raise Refusal(str(error)) from None


def _fail_at_end() -> None:
    if failed_process.value != os.getpid():
        fault_flag.raise_flag()
        failed_process.value = os.getpid()


def end_program(message: str) -> NoReturn:
    """Exit at once with status 1, without the exit handlers, which could hang."""
    try:
        _libc.fflush(None)
        with suppress(AttributeError, OSError, ValueError):  # a Python program's output may be absent or closed
            sys.stdout.flush()
        fault_flag.raise_flag()
        processes.report(message)
    finally:
        os._exit(1)


def _message_if_new(severity: str, function: str, problem: str, captured: CallSite | None) -> str | None:
    """Describe a finding, unless its place has had one of this severity. In a replay, the place is `captured`."""
    here = call_sites.current()
    place = str(captured or here)
    with _lock:
        if (severity, function, place) in _reported:
            return None
        _reported.add((severity, function, place))
    replay = f", replayed{here}" if captured else ""
    return f"{function}: {problem},{place}{replay}" if place else f"{function}: {problem}"


def report_fault(function: str, problem: str, captured: CallSite | None = None) -> None:
    """The program goes on, so that one run shows all of its faults."""
    _fail_at_end()
    if message := _message_if_new("fault", function, problem, captured):
        processes.report(message)


def report_failed_call(function: str, refusal: Refusal, status: int) -> None:
    problem = f"{refusal} (status {status})"
    if isinstance(refusal, Fault):
        report_fault(function, problem)
        return
    with suppress(Refusal):  # a bad TILEFOLD_STRICT is itself the refusal that aclInit reports
        if is_strict():
            _fail_at_end()
    processes.report(f"{function}: {problem},{call_sites.current()}".removesuffix(","))


def warn(function: str, problem: str, captured: CallSite | None = None) -> None:
    """Report a suspicion, or a check that could not run."""
    must_end = is_strict()
    if message := _message_if_new("warning", function, problem, captured):
        if must_end:
            end_program(message)
        processes.report(message, "warning")
