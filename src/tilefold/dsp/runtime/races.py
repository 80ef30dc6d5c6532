"""Judge whether writes are ordered with the calls that read them, by a vector clock for each core."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np

from tilefold.dsp.runtime.pages import PAGE, pages_of
from tilefold.dtypes import Array

_RECORDS_KEPT = 256  # they pile up only while some core stays away from every meeting


class Write(NamedTuple):
    """What a core wrote to some pages between two exchanges. Each array has a row for each page."""

    core: int
    clock: tuple[int, ...]
    exchange: int
    pages: Array
    changed: Array  # a bit for each byte
    kept: Array  # those of the bits where no other core's different value won
    is_new_copy: Array  # the core began with what earlier exchanges brought, so it may have written that again unseen
    is_trailing: Array  # it was interrupted, and may yet write again what this exchange brings


class Read(NamedTuple):
    name: str
    address: int
    size: int


class _Call(NamedTuple):
    epochs: dict[int, int]
    warn: Callable[[str], None]


def _race(read: Read, address: int, writer: int, reader: int) -> str:
    return (
        f"a race on {read.name}: core {writer} writes {address:#x} with no barrier between that and core {reader}'s"
        " call, so a device may read other data; put a sys_bar of both cores between the two"
    )


def _first_address(read: Read, pages: Array, bits: Array) -> int | None:
    for row in np.flatnonzero(bits.any(axis=1)):
        addresses = int(pages[row]) * PAGE + np.flatnonzero(np.unpackbits(bits[row]))
        inside = addresses[(addresses >= read.address) & (addresses < read.address + read.size)]
        if len(inside):
            return int(inside[0])
    return None


def _rows(write: Write, read: Read) -> slice:
    span = pages_of(read.address, read.size)
    return slice(*np.searchsorted(write.pages, (span.start, span.stop)))


def _not_repeated(write: Write, rows: slice, others: Iterable[Write]) -> Array:
    """The bits of the bytes that `write` changed, less those that one of the others may also have written."""
    pages, bits = write.pages[rows], write.changed[rows].copy()
    for other in others:
        if write.clock[other.core] >= other.clock[other.core]:  # `write` replaced what the other wrote
            continue
        if other.pages[-1] < pages[0] or other.pages[0] > pages[-1]:
            continue
        _, ours, theirs = np.intersect1d(pages, other.pages, assume_unique=True, return_indices=True)
        bits[ours] &= ~other.kept[theirs]
        if other.exchange >= write.exchange:
            unseen = other.is_trailing if other.exchange == write.exchange else other.is_new_copy
            bits[ours[unseen[theirs]]] = 0
        if not bits.any():
            break
    return bits


class Races:
    def __init__(self, cores: int) -> None:
        self._clocks = [[int(core == other) for other in range(cores)] for core in range(cores)]
        self._writes: list[Write] = []
        self._calls: dict[tuple[Read, frozenset[int]], _Call] = {}

    def clock(self, core: int) -> tuple[int, ...]:
        return tuple(self._clocks[core])

    def _knows(self, core: int, write: Write) -> bool:
        return self._clocks[core][write.core] >= write.clock[write.core]

    def meet(self, members: Collection[int], alive: Collection[int]) -> None:
        joined = list(map(max, zip(*(self._clocks[core] for core in members), strict=True)))
        for core in members:
            self._clocks[core] = joined.copy()
            self._clocks[core][core] += 1
        if len(members) == len(alive):
            self._calls.clear()
            self._forget_ordered_writes(min(members))

    def _forget_ordered_writes(self, core: int) -> None:
        """After all live cores have met, only what an ended core wrote can still race."""
        ordered = [write for write in self._writes if self._knows(core, write)]
        unordered = [write for write in self._writes if not self._knows(core, write)]
        remains = (write._replace(changed=_not_repeated(write, slice(None), ordered)) for write in unordered)
        self._writes = [write for write in remains if write.changed.any()]

    @property
    def has_open_writes(self) -> bool:
        """Whether some write is not yet ordered before every core's next call."""
        return bool(self._writes)

    @property
    def has_open_calls(self) -> bool:
        """Whether a write could still race with a call that has returned."""
        return bool(self._calls)

    def add(self, write: Write) -> None:
        """A core outside a call's mask may write just after the call, as well as just before it."""
        if len(self._writes) >= _RECORDS_KEPT:
            oldest = self._writes[0].exchange  # an exchange's records go together, since one may excuse another
            self._writes = [other for other in self._writes if other.exchange != oldest]
        self._writes.append(write)
        for (read, members), call in self._calls.items():
            if not any(write.clock[core] >= epoch for core, epoch in call.epochs.items()):
                rows = _rows(write, read)
                if (address := _first_address(read, write.pages[rows], write.changed[rows])) is not None:
                    call.warn(_race(read, address, write.core, min(members)))

    def _unordered_address(self, read: Read, write: Write, reader: int) -> int | None:
        rows = _rows(write, read)
        if _first_address(read, write.pages[rows], write.changed[rows]) is None:
            return None
        ordered = (other for other in self._writes if self._knows(reader, other))
        return _first_address(read, write.pages[rows], _not_repeated(write, rows, ordered))

    def check(self, read: Read, readers: Collection[int], members: frozenset[int], warn: Callable[[str], None]) -> None:
        if len(self._calls) >= _RECORDS_KEPT:
            del self._calls[next(iter(self._calls))]
        self._calls[read, members] = _Call({core: self._clocks[core][core] for core in members}, warn)
        for write in self._writes:
            for reader in readers:
                if self._knows(reader, write):
                    continue
                if (address := self._unordered_address(read, write, reader)) is not None:
                    warn(_race(read, address, write.core, reader))
                    return
