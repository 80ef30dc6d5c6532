"""Blocks of device memory and of page-locked host memory, by address."""

import threading
from bisect import bisect_right, insort

import numpy as np

from tilefold.acl.status import Cause, Refusal
from tilefold.acl.streams import Use, check_ordered
from tilefold.cpu.layout import round_up
from tilefold.dtypes import U8, Array
from tilefold.ops.arguments import address_of
from tilefold.sdk.acl import pointers

_ALIGNMENT = 512
_GAP = 4096  # between device blocks, so that a pointer just past one is not in the next


def _new_block(size: int, alignment: int = 1) -> Array:
    if size == 0:
        raise Refusal("size is 0; it must be 1 or more")
    if size >> 48:
        raise Refusal(f"out of memory: cannot allocate {size} bytes", Cause.NO_MEMORY)
    spare = np.empty(size + alignment - 1, U8)
    return spare[-address_of(spare) % alignment :][:size]


class _Blocks:
    def __init__(self) -> None:
        self._starts: list[int] = []
        self._blocks: dict[int, Array] = {}
        self._lock = threading.RLock()

    def _add(self, start: int, block: Array) -> int:
        with self._lock:
            insort(self._starts, start)
            self._blocks[start] = block
        return start

    def _last_from(self, address: int) -> tuple[int, Array] | None:
        with self._lock:
            place = bisect_right(self._starts, address)
            return (self._starts[place - 1], self._blocks[self._starts[place - 1]]) if place else None

    def around(self, address: int) -> tuple[int, Array] | None:
        """The start and the bytes of the block that holds an address."""
        found = self._last_from(address)
        return found if found and address < found[0] + found[1].size else None

    def _remove(self, name: str, address: int, start: int, block: Array) -> None:
        if address != start:
            raise Refusal(f"{name} is {address - start} bytes into an allocation; it must be the start")
        check_ordered([Use(name, block, True)])
        with self._lock:
            if self._blocks.pop(start, None) is not None:
                del self._starts[bisect_right(self._starts, start) - 1]


def _part(name: str, address: int, size: int, start: int, block: Array) -> Array:
    room = start + block.size - address
    if size > room:
        raise Refusal(
            f"{name} needs {size} bytes, which runs past its allocation: {room} of {block.size} are left there"
        )
    return block[address - start :][:size]


class DeviceMemory(_Blocks):
    """Addresses move on through the whole reserved range before one is used again, so stale pointers show."""

    _next = 0

    def allocate(self, size: int) -> int:
        block, addresses, span = _new_block(size), pointers.device_addresses, round_up(size, _ALIGNMENT) + _GAP
        with self._lock:
            for start in (max(self._next, addresses.start), addresses.start):
                while (last := self._last_from(start + span - 1)) and last[0] + last[1].size + _GAP > start:
                    start = round_up(last[0] + last[1].size, _ALIGNMENT) + _GAP
                if start + span <= addresses.stop:
                    self._next = start + span
                    return self._add(start, block)
        raise Refusal(f"out of memory: no device addresses are left for {size} bytes", Cause.NO_MEMORY)

    def find(self, name: str, address: int, if_freed: str = "") -> tuple[int, Array]:
        pointers.check_not_null(name, address)
        if found := self.around(address):
            return found
        if address in pointers.device_addresses:
            raise Refusal(f"{name} is {address:#x}, which was already freed{if_freed} or lies past its allocation")
        raise Refusal(f"{name} is {address:#x}, which is host memory; it must be device memory, from aclrtMalloc")

    def bytes_at(self, name: str, address: int, size: int) -> Array:
        return _part(name, address, size, *self.find(name, address))

    def free(self, address: int) -> None:
        self._remove("devPtr", address, *self.find("devPtr", address, " (a double free)"))

    def clear(self) -> None:
        with self._lock:
            self._starts.clear()
            self._blocks.clear()


class _Foreign:
    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": (size,), "typestr": "|u1"}


class HostMemory(_Blocks):
    def allocate(self, size: int) -> int:
        block = _new_block(size, 64)
        return self._add(address_of(block), block)

    def bytes_at(self, name: str, address: int, size: int) -> Array:
        """Page-locked or not."""
        if found := self.around(address):
            return _part(name, address, size, *found)
        pointers.check_host(name, address, size)
        return np.asarray(_Foreign(address, size))

    def free(self, address: int) -> None:
        pointers.check_not_null("hostPtr", address)
        found = self.around(address)
        if found is None:
            raise Refusal(
                f"hostPtr is {address:#x}, which was already freed (a double free) or is not from aclrtMallocHost"
            )
        self._remove("hostPtr", address, *found)


DEVICE, HOST = DeviceMemory(), HostMemory()
