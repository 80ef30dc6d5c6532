"""The memory in which the cores keep their clocks and enter what their checks find. See sdk/c/dsp/ledger.h."""

import ctypes
import mmap
import os
from collections.abc import Collection
from contextlib import ExitStack
from ctypes import c_int64, c_uint16, c_uint32, c_uint64
from enum import IntEnum

import numpy as np

from tilefold.dsp.rules import MOST_CORES

# The cores keep each byte's history in the rest of the file. Only the parts that they touch take memory.
_FILE_BYTES = 1 << 34


class Kind(IntEnum):
    """What an access does."""

    READ = 0
    ATOMIC_READ = 1
    WRITE = 2
    ATOMIC_WRITE = 3
    WRITE_OF_TEMPORARY = 4
    COPY_OF_UNWRITTEN = 5


class FindingKind(IntEnum):
    RACE = 1
    UNWRITTEN = 2


class Site(ctypes.Structure):
    _fields_ = (("hash", c_uint64), ("label", c_uint64), ("frames", c_int64 * 11))


class Actor(ctypes.Structure):
    _fields_ = (("site", c_uint32), ("core", c_uint16), ("kind", c_uint16))


class Finding(ctypes.Structure):
    _fields_ = (("kind", c_uint32), ("address", c_uint32), ("actor", Actor), ("earlier", Actor))


class _Contents(ctypes.Structure):
    _fields_ = (
        ("checks_races", c_uint32),
        ("checks_unwritten", c_uint32),
        ("is_exhausted", c_uint32),
        ("lacks_compile_flags", c_uint32),
        ("lacks_link_flags", c_uint32),
        ("finding_count", c_uint32),
        ("clocks", c_uint32 * MOST_CORES * MOST_CORES),
        ("findings", Finding * (1 << 16)),
        ("sites", Site * (1 << 18)),
    )


class Ledger:
    def __init__(self, checks_races: bool, checks_unwritten: bool, stack: ExitStack) -> None:
        self.file = os.memfd_create("ledger")
        stack.callback(os.close, self.file)
        os.ftruncate(self.file, _FILE_BYTES)
        self.contents = _Contents.from_buffer(mmap.mmap(self.file, ctypes.sizeof(_Contents)))
        self.contents.checks_races = checks_races
        self.contents.checks_unwritten = checks_unwritten
        self._clocks = np.frombuffer(self.contents.clocks, np.uint32).reshape(MOST_CORES, MOST_CORES)
        np.fill_diagonal(self._clocks, 1)
        self._findings_taken = 0
        self._labels: dict[str, int] = {}

    @property
    def is_checking(self) -> bool:
        return bool(self.contents.checks_races or self.contents.checks_unwritten)

    def meet(self, waiting: Collection[int]) -> None:
        """Order all that these cores have done before all that they do next."""
        cores = list(waiting)
        self._clocks[cores] = self._clocks[cores].max(axis=0)
        self._clocks[cores, cores] += 1

    def take_findings(self) -> list[Finding]:
        """Return the findings that have been entered since the last call."""
        first = self._findings_taken
        self._findings_taken = self.contents.finding_count
        return list(self.contents.findings[first : self._findings_taken])

    def label(self, text: str) -> int:
        """Return the number that stands for a call's buffer in a site. The program's own accesses have 0."""
        return self._labels.setdefault(text, len(self._labels) + 1)

    def site(self, actor: Actor) -> tuple[str | None, list[int]]:
        """Return the label of an access, if a call made it, and its return addresses from the innermost."""
        site = self.contents.sites[actor.site]
        label = list(self._labels)[site.label - 1] if site.label else None
        return label, [frame for frame in site.frames if frame]
