"""Blocks of device memory and of page-locked host memory, by address."""

import mmap
import threading
from bisect import bisect_right, insort
from collections import deque

import numpy as np

from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.written_bytes import WrittenBytes
from tilefold.acl.status import Cause, Refusal
from tilefold.acl.streams import Use, check_ordered, owner_id
from tilefold.core.memory import address_of
from tilefold.dtypes import U8, Array
from tilefold.sizes import round_up

_ALIGNMENT = 512
_FREED_REMEMBERED = 1024
_GAP = 4096  # between device blocks, so that a pointer just past one is not in the next


def _check_size(size: int) -> None:
    if size == 0:
        raise Refusal("size is 0; it must be 1 or more")
    if size >> 48:
        raise Refusal(f"out of memory: cannot allocate {size} bytes", Cause.NO_MEMORY)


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

    def _last_block_up_to(self, address: int) -> tuple[int, Array] | None:
        with self._lock:
            place = bisect_right(self._starts, address)
            return (self._starts[place - 1], self._blocks[self._starts[place - 1]]) if place else None

    def block_containing(self, address: int) -> tuple[int, Array] | None:
        """The start and the bytes of the block that holds an address."""
        found = self._last_block_up_to(address)
        return found if found and address < found[0] + found[1].size else None

    def _remove(self, start: int) -> None:
        del self._blocks[start], self._starts[bisect_right(self._starts, start) - 1]


def _check_freeable(name: str, address: int, start: int, block: Array) -> None:
    if address != start:
        raise Refusal(f"{name} is {address - start} bytes into an allocation; it must be the start")
    check_ordered([Use(name, block, True)])


def _slice_of_block(name: str, address: int, size: int, start: int, block: Array) -> Array:
    room = start + block.size - address
    if size > room:
        raise Refusal(
            f"{name} needs {size} bytes, which runs past its allocation: {room} of {block.size} are left there"
        )
    return block[address - start :][:size]


class DeviceMemory(_Blocks):
    """An address is reused only after the whole reserved range has been used, so stale pointers are detected."""

    def __init__(self) -> None:
        super().__init__()
        self._next = 0
        self._written: dict[int, WrittenBytes] = {}  # by owner_id

    def written_bytes(self, view: Array) -> WrittenBytes | None:
        """The record of written bytes for a view's allocation, or None if it is not device memory."""
        return self._written.get(owner_id(view))

    def holds(self, view: Array) -> bool:
        return owner_id(view) in self._written

    def allocate(self, size: int) -> int:
        _check_size(size)
        block, addresses, span = np.empty(size, U8), pointers.device_addresses, round_up(size, _ALIGNMENT) + _GAP
        with self._lock:
            for start in (max(self._next, addresses.start), addresses.start):
                while (last := self._last_block_up_to(start + span - 1)) and last[0] + last[1].size + _GAP > start:
                    start = round_up(last[0] + last[1].size, _ALIGNMENT) + _GAP
                if start + span <= addresses.stop:
                    self._written[owner_id(block)] = WrittenBytes(block)
                    self._next = start + span
                    return self._add(start, block)
        raise Refusal(f"out of memory: no device addresses are left for {size} bytes", Cause.NO_MEMORY)

    def find(self, name: str, address: int, if_freed: str = "") -> tuple[int, Array]:
        pointers.check_not_null(name, address)
        if found := self.block_containing(address):
            return found
        if address in pointers.device_addresses:
            raise Refusal(f"{name} is {address:#x}, which was already freed{if_freed} or lies past its allocation")
        raise Refusal(f"{name} is {address:#x}, which is host memory; it must be device memory, from aclrtMalloc")

    def bytes_at(self, name: str, address: int, size: int) -> Array:
        return _slice_of_block(name, address, size, *self.find(name, address))

    def free(self, address: int) -> None:
        with self._lock:
            _check_freeable("devPtr", address, *self.find("devPtr", address, " (a double free)"))
            del self._written[owner_id(self._blocks[address])]
            self._remove(address)

    def clear(self) -> None:
        with self._lock:
            self._starts.clear()
            self._written.clear()
            self._blocks.clear()


class _RawMemory:
    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": (size,), "typestr": "|u1"}


class HostMemory(_Blocks):
    """Memory from aclrtMallocHost. Recently freed blocks keep their addresses, to detect a use after free."""

    def __init__(self) -> None:
        super().__init__()
        self._mappings: dict[int, mmap.mmap] = {}
        self._freed: deque[int] = deque()
        self._owners: set[int] = set()

    def holds(self, view: Array) -> bool:
        return owner_id(view) in self._owners

    def allocate(self, size: int) -> int:
        _check_size(size)
        try:
            mapping = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        except OSError as error:
            raise MemoryError(f"cannot allocate {size} bytes") from error
        block = np.frombuffer(mapping, U8)
        self._mappings[address_of(block)] = mapping
        self._owners.add(owner_id(block))
        return self._add(address_of(block), block)

    def bytes_at(self, name: str, address: int, size: int) -> Array:
        """A view of host memory, whether it is from aclrtMallocHost or not."""
        found = self.block_containing(address)
        if found is None:
            pointers.check_host(name, address, size)
            return np.asarray(_RawMemory(address, size))
        if found[0] not in self._mappings:
            raise Refusal(f"{name} is {address:#x}, which was already freed")
        return _slice_of_block(name, address, size, *found)

    def free(self, address: int) -> None:
        pointers.check_not_null("hostPtr", address)
        if address in pointers.device_addresses:
            raise Refusal(f"hostPtr is {address:#x}, which is device memory; free it with aclrtFree")
        with self._lock:
            found = self.block_containing(address)
            if found is None or found[0] not in self._mappings:
                fault = "was already freed (a double free)" if found else "is not from aclrtMallocHost"
                raise Refusal(f"hostPtr is {address:#x}, which {fault}")
            _check_freeable("hostPtr", address, *found)
            self._mappings.pop(address).madvise(mmap.MADV_DONTNEED)
            self._owners.remove(owner_id(found[1]))
            self._freed.append(address)
            if len(self._freed) > _FREED_REMEMBERED:
                self._remove(self._freed.popleft())


DEVICE, HOST = DeviceMemory(), HostMemory()
