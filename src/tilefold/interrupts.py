"""Keep Ctrl-C away from work that would lose it, such as importing and compiling.

Python drops a KeyboardInterrupt that lands in a finaliser, and before 3.12 turns one that lands in the making of a
class into a RuntimeError. Only the main thread gets signals, so that work runs on another.
"""

import _thread
import threading
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")


def uninterrupted(work: Callable[[], T]) -> T:
    """A signal's exception is raised here, once the work is done."""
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
        running.acquire()
    finally:
        while not (results or errors):
            time.sleep(0.001)
    if errors:
        raise errors[0]
    return results[0]


@cache
def load(module: str) -> Any:
    """For a module that is left to its first use. An `import` statement after this one only looks it up."""
    return uninterrupted(lambda: import_module(module))
