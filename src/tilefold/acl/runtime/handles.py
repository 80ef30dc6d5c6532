"""Opaque handles for C. A handle is never reused, so a stale one is always detected."""

from itertools import count
from typing import Generic, TypeVar

from tilefold.acl.runtime.findings import warn
from tilefold.acl.runtime.pointers import check_not_null
from tilefold.acl.status import Fault

T = TypeVar("T")

_kinds = count(0x7C1)  # the top bits of a handle, which no real address has


class Handles(Generic[T]):
    """The live objects of one C type. `removal` completes the message "... was already" for a stale handle."""

    def __init__(self, kind: str, removal: str = "destroyed") -> None:
        self._kind, self._removal, self._tag = kind, removal, next(_kinds)
        self._numbers = count(self._tag << 52, 16)
        self.live: dict[int, T] = {}
        self.destroyed_with_list: set[int] = set()  # these still work, with a warning

    def add(self, value: T) -> int:
        handle = next(self._numbers)
        self.live[handle] = value
        return handle

    def _found(self, name: str, handle: int, value: T | None) -> T:
        check_not_null(name, handle)
        if value is None and handle >> 52 == self._tag:
            raise Fault(f"{name} was already {self._removal}")
        if value is None:
            raise Fault(f"{name} is {handle:#x}, which is not an {self._kind}")
        return value

    def get(self, name: str, handle: int) -> T:
        return self._found(name, handle, self.live.get(handle))

    def warn_if_destroyed_with_list(self, function: str, name: str, handle: int) -> None:
        if handle in self.destroyed_with_list:
            warn(function, f"{name} was already destroyed with its list")

    def remove(self, name: str, handle: int) -> T:
        self.destroyed_with_list.discard(handle)
        return self._found(name, handle, self.live.pop(handle, None))
