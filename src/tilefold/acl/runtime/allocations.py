"""Blocks of device memory and of pinned host memory, by address."""

import mmap
import os
import threading
from bisect import bisect_right, insort

import numpy as np

from tilefold.acl.runtime import address_space, pointers
from tilefold.acl.runtime.written_bytes import WrittenBytes
from tilefold.acl.status import Cause, Fault, Refusal
from tilefold.acl.streams import Use, check_ordered, owner_id
from tilefold.dtypes import U8, Array
from tilefold.sizes import round_up

CAPACITY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")  # the device's memory is the machine's

_DEVICE_ALIGNMENT = 512
_GAP = mmap.PAGESIZE  # between blocks, so that a pointer just past one is not in the next


def _check_size(size: int, most: int) -> None:
    if size == 0:
        raise Refusal("size is 0; it must be 1 or more")
    if size > most:
        raise Refusal(f"out of memory: cannot allocate {size} bytes", Cause.NO_MEMORY)


class _Blocks:
    """An address is reused only after the whole reserved range has been used, so stale pointers are detected."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._blocks: dict[int, Array] = {}
        self._next = 0
        self._lock = threading.RLock()

    def _take_addresses(self, addresses: range, size: int, alignment: int) -> int:
        span = round_up(size, alignment) + _GAP
        for start in (max(self._next, addresses.start), addresses.start):
            while (last := self._last_block_up_to(start + span - 1)) and last[0] + last[1].size + _GAP > start:
                start = round_up(last[0] + last[1].size, alignment) + _GAP
            if start + span <= addresses.stop:
                self._next = start + span
                return start
        raise Refusal(f"out of memory: no addresses are left for {size} bytes", Cause.NO_MEMORY)

    def _add(self, start: int, block: Array) -> None:
        insort(self._starts, start)
        self._blocks[start] = block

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
        raise Fault(f"{name} is {address - start} bytes into an allocation; it must be the start")
    check_ordered([Use(name, block, True)])


def _slice_of_block(name: str, address: int, size: int, start: int, block: Array) -> Array:
    room = start + block.size - address
    if size > room:
        raise Fault(f"{name} needs {size} bytes, which runs past its allocation: {room} of {block.size} are left there")
    return block[address - start :][:size]


def _stale(name: str, address: int, if_freed: str = "") -> Fault:
    return Fault(f"{name} is {address:#x}, which was already freed{if_freed} or lies past its allocation")


class DeviceMemory(_Blocks):
    """Memory from aclrtMalloc."""

    def __init__(self) -> None:
        super().__init__()
        self._written: dict[int, WrittenBytes] = {}  # by owner_id

    def written_bytes(self, view: Array) -> WrittenBytes | None:
        """The record of written bytes for a view's allocation, or None if it is not device memory."""
        return self._written.get(owner_id(view))

    def holds(self, view: Array) -> bool:
        return owner_id(view) in self._written

    def bytes_in_use(self) -> int:
        with self._lock:
            return sum(block.size for block in self._blocks.values())

    def allocate(self, size: int) -> int:
        _check_size(size, len(address_space.device))
        block = np.empty(size, U8)
        with self._lock:
            start = self._take_addresses(address_space.device, size, _DEVICE_ALIGNMENT)
            self._written[owner_id(block)] = WrittenBytes(block)
            self._add(start, block)
        return start

    def find(self, name: str, address: int, if_freed: str = "") -> tuple[int, Array]:
        pointers.check_not_null(name, address)
        if found := self.block_containing(address):
            return found
        if address in address_space.device:
            raise _stale(name, address, if_freed)
        raise Fault(f"{name} is {address:#x}, which is host memory; it must be device memory, from aclrtMalloc")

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


class HostMemory(_Blocks):
    """Pinned memory, from aclrtMallocHost."""

    def __init__(self) -> None:
        super().__init__()
        self._owners: set[int] = set()

    def holds(self, view: Array) -> bool:
        return owner_id(view) in self._owners

    def allocate(self, size: int) -> int:
        _check_size(size, CAPACITY)
        with self._lock:
            start = self._take_addresses(address_space.pinned, size, mmap.PAGESIZE)
            address_space.open_pinned(start, size)
            block = address_space.bytes_at(start, size)
            self._owners.add(owner_id(block))
            self._add(start, block)
        return start

    def bytes_at(self, name: str, address: int, size: int) -> Array:
        """A view of host memory, whether it is pinned or not."""
        if address not in address_space.pinned:
            pointers.check_host(name, address, size)
            return address_space.bytes_at(address, size)
        if found := self.block_containing(address):
            return _slice_of_block(name, address, size, *found)
        raise _stale(name, address)

    def read(self, name: str, address: int, size: int) -> bytes:
        """Read an argument from host memory, where no queued copy may be about to write it."""
        view = self.bytes_at(name, address, size)
        check_ordered([Use(name, view, written=False)])
        return view.tobytes()

    def free(self, address: int) -> None:
        pointers.check_not_null("hostPtr", address)
        if address in address_space.device:
            raise Fault(f"hostPtr is {address:#x}, which is device memory; free it with aclrtFree")
        if address not in address_space.pinned:
            raise Fault(f"hostPtr is {address:#x}, which is not from aclrtMallocHost")
        with self._lock:
            found = self.block_containing(address)
            if found is None:
                raise _stale("hostPtr", address, " (a double free)")
            start, block = found
            _check_freeable("hostPtr", address, start, block)
            address_space.close_pinned(start, block.size)
            self._owners.remove(owner_id(block))
            self._remove(start)


DEVICE = DeviceMemory()
HOST = HostMemory()
