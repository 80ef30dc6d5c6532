"""The chip's memory, and what an address means to each core."""

import mmap
import os
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from tilefold.chips.platforms import Dsp, Region
from tilefold.dsp.rules import MOST_AXES, DspError
from tilefold.dsp.runtime import slips
from tilefold.dsp.runtime.core import Core
from tilefold.dtypes import U8, Array, DType

_PARAMETER = struct.Struct("4Q4i")
_MEMBER_SIZES = 8, 8, 8, 8, 4, 4, 4, 4


class Span(NamedTuple):
    name: str
    address: int
    size: int

    def overlaps(self, other: "Span") -> bool:
        return self.address < other.address + other.size and other.address < self.address + self.size


class Parameter(NamedTuple):
    data_buffers_: int
    outer_sizes_: int
    inner_sizes_: int
    axis_sizes_: int
    total_num_: int
    num_axes_: int
    mode_: int
    output_num_: int


class ChipMemory:
    """Each region is a file in memory, which the cores map at its real address and we map anywhere."""

    def __init__(self, platform: Dsp, stack: ExitStack) -> None:
        self.platform = platform
        self._files: dict[Region, int] = {}
        self.contents: dict[Region, Array] = {}
        for region in platform.shared + platform.private:
            file = self._files[region] = os.memfd_create(region.name)
            stack.callback(os.close, file)
            os.ftruncate(file, region.size)
            self.contents[region] = np.frombuffer(mmap.mmap(file, region.size), U8)

    def is_shared(self, address: int) -> bool:
        return any(region.start <= address < region.end for region in self.platform.shared)

    def regions_of(self, core: int) -> tuple[Region, ...]:
        return *self.platform.shared, self.platform.private[core]

    def files_of(self, core: int) -> dict[Region, int]:
        return {region: self._files[region] for region in self.regions_of(core)}

    def region_at(self, core: int, address: int) -> Region | None:
        """The core's own regions come first, since every core's AM has one address."""
        for region in self.regions_of(core) + self.platform.private:
            if region.start <= address < region.end:
                return region
        return None

    def describe(self, core: int, address: int, elsewhere: str) -> str:
        if region := self.region_at(core, address):
            return f"in {region}"
        for region in self.regions_of(core):
            if region.end <= address < region.end + (1 << 20):
                return f"past the end of {region}"
        if address >> 31 == (1 << 33) - 1:
            return "which looks like an address that went through a signed 32-bit integer; use uintptr_t"
        if slips.is_two_words(address, self.platform):
            return f"which is no address: {slips.NARROW_POINTERS}"
        return slips.other_platform(address, self.platform, core) or elsewhere


class CoreMemory:
    """Serves the rules with one waiting core's view."""

    def __init__(self, chip: ChipMemory, core: Core) -> None:
        self._chip, self._core = chip, core
        self._seen: dict[tuple[int, int], tuple[Callable[[], bytes | None], bytes]] = {}
        self.reads: list[Span] = []  # of a parameter and its tables, where they lie on the chip
        self.buffers: dict[str, Span] = {}

    def is_unchanged(self) -> bool:
        """Whether all that the rules have read still holds the same bytes."""
        return all(read() == content for read, content in self._seen.values())

    def _region(self, name: str, address: int, alignment: int) -> Region | None:
        if not address:
            raise DspError(f"{name} is a null pointer")
        if address % alignment:
            raise DspError(f"{name} is {address:#x}, which is not aligned to its type's {alignment} bytes")
        return self._chip.region_at(self._core.number, address)

    def _bytes(self, name: str, region: Region, address: int, size: int) -> Array:
        if region.core not in (None, self._core.number):
            raise DspError(f"{name} is {address:#x}, in {region}, which is private to that core")
        if address + size > region.end:
            beyond = address + size - region.end
            raise DspError(f"{name} needs {size} bytes at {address:#x}, which runs {beyond} past the end of {region}")
        return self._chip.contents[region][address - region.start : address - region.start + size]

    def _read(self, name: str, address: int, size: int) -> bytes:
        if (address, size) in self._seen:
            return self._seen[address, size][1]
        read: Callable[[], bytes | None] = partial(self._core.peek, address, size)
        if region := self._region(name, address, 4):
            read = self._bytes(name, region, address, size).tobytes
        content = read()
        if content is None:
            place = self._chip.describe(self._core.number, address, "where the core has no memory")
            raise DspError(f"{name} is {address:#x}, {place}")
        if region:
            self.reads.append(Span(name, address, size))
        self._seen[address, size] = read, content
        return content

    def has_narrow_pointers(self, address: int) -> bool:
        """Whether a parameter looks laid out for a device's 4-byte pointers."""
        with suppress(DspError):
            parameter = self.parameter(address)
            tables, count, platform = list(parameter[:4]), parameter.num_axes_ - 1, self._chip.platform
            if slips.is_crowded(address, 32, _PARAMETER.size, tables):
                return True
            if any(slips.is_two_words(table, platform) for table in tables[count < 1 :]):
                return True
            if 0 < count < MOST_AXES:
                if slips.is_crowded(tables[0], 4 * count, 8 * count, [address, *tables]):
                    return True
                return any(slips.is_two_words(at, platform) for at in self.pointers("data_buffers_", tables[0], count))
        return False

    def holds_all_shared(self, address: int) -> bool:
        """Whether a parameter and its sizes are the same bytes for every core."""
        shared, core = self._chip.platform.shared, self._core.number
        return all(self._chip.region_at(core, at) in shared for at in (address, *self.parameter(address)[1:4]))

    def contents(self, address: int) -> dict[str, object]:
        """What an `_s` call's result depends on in a parameter."""
        parameter = self.parameter(address)
        count = parameter.num_axes_
        tables = zip(Parameter._fields[1:4], parameter[1:4], strict=True) if 0 < count <= MOST_AXES else ()
        numbers = {"mode_": parameter.mode_, "num_axes_": count, "total_num_": parameter.total_num_}
        return {**numbers, **{name: self.sizes(name, table, count) for name, table in tables}}

    def parameter(self, address: int) -> Parameter:
        return Parameter(*_PARAMETER.unpack(self._read("param", address, _PARAMETER.size)))

    def used_reads(self, is_private: bool, has_intermediates: bool) -> Iterator[Span]:
        """Yield the tables and each member of the parameter, less the members that such a call does not look at."""
        is_used = {"output_num_": is_private, "data_buffers_": has_intermediates}
        for read in self.reads:
            if read.name != "param":
                yield read
                continue
            address = read.address
            for member, size in zip(Parameter._fields, _MEMBER_SIZES, strict=True):
                if is_used.get(member, True):
                    yield Span(f"param->{member}", address, size)
                address += size

    def sizes(self, name: str, pointer: int, count: int) -> Sequence[int]:
        return struct.unpack(f"{count}i", self._read(name, pointer, 4 * count))

    def pointers(self, name: str, pointer: int, count: int) -> Sequence[int]:
        return struct.unpack(f"{count}Q", self._read(name, pointer, 8 * count))

    def buffer(self, name: str, pointer: int, dtype: DType, count: int, private: bool, written: bool) -> Array:
        platform, core = self._chip.platform, self._core.number
        allowed = platform.private[core : core + 1] if private else platform.shared
        region = self._region(name, pointer, dtype.itemsize)
        if region is None or region not in allowed:
            elsewhere = f"outside {platform.name}'s memory map, as C variables and the heap are"
            raise DspError(
                f"{name} is {pointer:#x}, {self._chip.describe(core, pointer, elsewhere)}; it must lie in"
                f" {'private' if private else 'shared'} memory: {' or '.join(map(str, allowed))}"
            )
        self.buffers[name] = Span(name, pointer, count * dtype.itemsize)
        return self._bytes(name, region, pointer, count * dtype.itemsize).view(dtype)
