"""Run work on another thread, so that Ctrl-C is neither lost in it nor kept waiting by it.

Only the main thread gets signals. Python drops a KeyboardInterrupt that lands in a finaliser, and before 3.12 turns one
that lands in the making of a class into a RuntimeError, so importing and compiling must not meet one. Native code
never sees it at all, and has to be told to stop.
"""

import _thread
import threading
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from tilefold.forking import NO_FORK

T = TypeVar("T")

_WAIT_SECONDS = 0.05  # Windows handles no signal during a wait for a lock, so each wait is short


def stoppable(work: Callable[[], T], stop: Callable[[], object]) -> T:
    """Do the work. If a signal's handler raises meanwhile, call `stop` until the work has ended, and then raise."""
    if _thread.get_ident() != threading.main_thread().ident:
        return work()
    results: list[T] = []
    errors: list[BaseException] = []
    running = _thread.allocate_lock()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        running.release()

    running.acquire()
    try:
        _thread.start_new_thread(run, ())  # `threading` and its executors have finalisers of their own
    except RuntimeError:  # there is no thread to spare, or the interpreter is shutting down
        return work()
    try:
        while not running.acquire(timeout=_WAIT_SECONDS):
            pass
    finally:
        while not (results or errors):
            stop()
            time.sleep(0.001)
    if errors:
        raise errors[0]
    return results[0]


def uninterrupted(work: Callable[[], T]) -> T:
    """Do work that must not be left half done. A signal's exception and a fork both wait for its end."""

    def guarded() -> T:
        with NO_FORK:
            return work()

    if NO_FORK._is_owned():  # type: ignore[attr-defined]  # another thread would wait for this one forever
        return work()
    return stoppable(guarded, lambda: None)


@cache
def load(module: str) -> Any:
    """Import a module that was left to its first use. An `import` statement after this only looks it up."""
    return uninterrupted(lambda: import_module(module))
