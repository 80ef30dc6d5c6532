"""What running a kernel's Python leaves behind: a flat list of operations on buffers and tensors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tilefold.dtypes import Array
from tilefold.language import regions
from tilefold.language.declarations import TileType
from tilefold.language.errors import KernelError, KernelWarning, Location
from tilefold.language.machine import Pipe
from tilefold.language.regions import Region

REDUCTIONS = ("reduce", "median", "extreme")  # the forms whose detail starts with the axis that they remove


class Buffer:
    """One tile's place in the Unified Buffer."""

    def __init__(self, kind: TileType, address: int, mutex: int | None, declared: Location, group: int) -> None:
        self.group = group  # the address of its group's first buffer
        self.shape, self.kind, self.dtype = kind.shape, kind.dtype, kind.dtype.numpy
        self.address, self.mutex, self.declared = address, mutex, declared
        self.pitch = kind.shape[1] * self.dtype.itemsize
        self.size = kind.shape[0] * self.pitch
        self.written: Region | None = None  # through this tile, at any time
        self._latest: Access | None = None

    def __str__(self) -> str:
        return f"the tile at {self.address:#x} to {self.address + self.size:#x} (made on line {self.declared.line})"

    def shares_mutex_with(self, other: Buffer) -> bool:
        return self.mutex is not None and self.mutex == other.mutex

    def is_view_of(self, other: Buffer) -> bool:
        inside = other.address <= self.address and self.address + self.size <= other.address + other.size
        return inside and self.size < other.size and self.shares_mutex_with(other)

    def shares_data_with(self, other: Buffer) -> bool:
        """Whether what is written through one is meant to be read through the other."""
        return self is other or self.is_view_of(other) or other.is_view_of(self)

    def access(self, rows: int, columns: int) -> Access:
        if self._latest is None or self._latest.shape != (rows, columns):
            region = regions.rectangle(self.address, self.pitch, rows, columns * self.dtype.itemsize)
            self._latest = Access(self, (rows, columns), region)
        return self._latest


class Access(NamedTuple):
    """A buffer's valid region, as it was when an operation was issued."""

    buffer: Buffer
    shape: tuple[int, int]
    region: Region

    def elements_in(self, region: Region | None) -> Array:
        """Which elements have a byte in this part of the access."""
        if region is None:
            return np.zeros(self.shape, bool)
        by_byte = regions.as_mask(region, self.buffer.address, self.buffer.size).reshape(*self.buffer.shape, -1)
        return np.asarray(by_byte[: self.shape[0], : self.shape[1]].any(axis=2))

    def region_of(self, elements: Array) -> Region | None:
        by_byte = np.zeros((*self.buffer.shape, self.buffer.dtype.itemsize), bool)
        by_byte[: self.shape[0], : self.shape[1]] = elements[..., None]
        return regions.from_mask(by_byte, self.buffer.address)


class Window(NamedTuple):
    """The part of a tensor that a load or a store moves."""

    tensor: int
    name: str
    origin: tuple[int, ...]
    shape: tuple[int, int]

    @property
    def extents(self) -> tuple[int, ...]:
        """How far it reaches along each of the tensor's axes."""
        rank = len(self.origin)
        return self.shape if rank == 2 else ((1,) * rank + self.shape)[-rank:]

    def __str__(self) -> str:
        moved = [f"{start}:{start + size}" for start, size in zip(self.origin[::-1], self.shape[::-1], strict=False)]
        return f"{self.name}[{', '.join([*map(str, self.origin[:-2]), *moved[::-1]])}]"


@dataclass(slots=True, eq=False)
class Operation:
    """The `detail` of each `form`, in which a scalar is its bits, or None if a tile stands in its place:

    load, store: a Window. part: the arithmetic's name. binary, fill: a scalar. compare: the relation and a scalar.
    select: two scalars. arange: the axis and a scalar. reduce: the axis, the mode and skipna. median: the axis, in a
    tuple. extreme: the axis and skipna. unary, copy, transpose: None.
    """

    name: str
    form: str
    pipe: Pipe
    outs: tuple[Access, ...]
    sources: tuple[Access, ...]
    detail: Any
    where: Location
    core: int
    number: int  # in the whole launch
    barriers: int  # how many came before it on its core

    # Filled in by the checks.
    clock: tuple[int, ...] = ()  # the last operation of each pipe that surely comes before it, or is it
    producers: list[Operation | None] = field(default_factory=list)  # of each source, if one wrote all of it
    pieces: dict[int, list[Operation]] | None = None  # the writers of each other source, by its position
    overwritten_by: Operation | None = None  # the write that took the last bytes of a result
    oldest_input: int = 0  # the first operation whose data it reads
    readers: int = 0
    read_piecemeal: bool = False  # together with other data, or through another tile
    depends_on_tensors: bool = False

    def suppliers_of(self, position: int) -> list[Operation]:
        """Returns the operations that wrote any part of one source."""
        producer = self.producers[position]
        return [producer] if producer else (self.pieces or {}).get(position, [])

    def suppliers(self) -> Iterator[Operation]:
        """Returns the operations that wrote any part of any source."""
        sole = filter(None, self.producers)
        return chain(sole, *self.pieces.values()) if self.pieces else sole


class Suspicion(NamedTuple):
    """A likely mistake, which does not stop the launch."""

    kind: type[KernelWarning]
    problem: str
    fix: str
    locations: tuple[Location, ...]
    parties: tuple[Operation, ...]


SuspicionKey = tuple[type[KernelWarning], Location]


@dataclass
class Trace:
    kernel: str
    cores: int
    auto_mutex: bool
    operations: list[Operation] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    tried_a_transfer: bool = False  # even one with an empty valid shape, which is not recorded
    suspicions: dict[SuspicionKey, Suspicion] = field(default_factory=dict)

    def suspect(self, kind: type[KernelWarning], problem: str, fix: str, *parties: Operation) -> None:
        """Keeps the first suspicion of each kind at each place, which is that of the first party."""
        locations = tuple(party.where for party in parties)
        self.suspicions.setdefault((kind, locations[0]), Suspicion(kind, problem, fix, locations, parties))


def conflict(kind: type[KernelError], problem: str, fix: str, *parties: Operation) -> KernelError:
    error = kind(problem, fix, *(party.where for party in parties))
    error.operations = tuple(party.number for party in parties)
    return error
