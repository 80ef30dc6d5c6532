"""Keep a forked child from inheriting a lock that another thread held, which it would wait for forever."""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Owner = TypeVar("Owner")
Value = TypeVar("Value")

# Importing and compiling take locks that are not ours. They happen under this one, and a fork waits for it.
NO_FORK = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=NO_FORK.acquire, after_in_parent=NO_FORK.release, after_in_child=NO_FORK.release)


class cached_property(Generic[Owner, Value]):
    """Compute an attribute on first use. Before Python 3.12, the one in `functools` holds a lock while it does."""

    def __init__(self, compute: Callable[[Owner], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Owner, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: Value = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
