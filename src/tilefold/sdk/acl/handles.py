"""Opaque pointers for C. None is ever used twice, so a stale one is always recognised."""

from itertools import count
from typing import Generic, TypeVar

from tilefold.acl.status import Refusal
from tilefold.sdk.acl.pointers import check_not_null
from tilefold.sdk.acl.warnings import warn

T = TypeVar("T")

_kinds = count(0x7C1)  # the top bits of a handle, which no real address has


class Handles(Generic[T]):
    def __init__(self, kind: str, fate: str = "destroyed") -> None:
        self._kind, self._fate, self._tag = kind, fate, next(_kinds)
        self._numbers = count(self._tag << 52, 16)
        self.live: dict[int, T] = {}
        self.released: set[int] = set()  # destroyed with a list: they still work, with a warning

    def add(self, value: T) -> int:
        handle = next(self._numbers)
        self.live[handle] = value
        return handle

    def _found(self, name: str, handle: int, value: T | None) -> T:
        check_not_null(name, handle)
        if value is None and handle >> 52 == self._tag:
            raise Refusal(f"{name} was already {self._fate}")
        if value is None:
            raise Refusal(f"{name} is {handle:#x}, which is not an {self._kind}")
        return value

    def get(self, name: str, handle: int) -> T:
        return self._found(name, handle, self.live.get(handle))

    def warn_if_released(self, function: str, name: str, handle: int) -> None:
        if handle in self.released:
            warn(function, f"{name} was already destroyed with its list")

    def remove(self, name: str, handle: int) -> T:
        self.released.discard(handle)
        return self._found(name, handle, self.live.pop(handle, None))
