"""Find, read and replace the pages that a core's process has copied by writing to them."""

import errno
import mmap
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tilefold.dtypes import U8, Array

PAGE = mmap.PAGESIZE
NO_PAGES: Array = np.empty(0, np.intp)
# The top three bits of an entry in /proc/PID/pagemap are: present, swapped, and still the file's own page.
_PRESENT_COPY, _SWAPPED_COPY = 0b100, 0b010
_MAPPING = re.compile(rb"\n([0-9a-f]+)-\w+ [-rwx]{3}p [^\n]*/memfd:(?:.+\n)+?Anonymous: +(\d+)(?:.+\n)+?Swap: +(\d+)")


def pages_of(address: int, size: int) -> range:
    return range(address // PAGE, (address + size - 1) // PAGE + 1)


def touched_pages(file: int, start: int) -> list[range]:
    """What anyone has read or written of a file in memory that is mapped at `start`. The rest is holes.

    A page that was only read or copied can become a hole again, when the kernel reclaims it.
    """
    found: list[range] = []
    end = 0
    while True:
        try:
            begin = os.lseek(file, end, os.SEEK_DATA)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            return found
        end = os.lseek(file, begin, os.SEEK_HOLE)
        found.append(pages_of(start + begin, end - begin))


def _runs(pages: Array) -> Iterator[tuple[slice, int]]:
    """Each stretch of consecutive pages, and its address."""
    starts = [0, *(np.flatnonzero(np.diff(pages) != 1) + 1).tolist()] if len(pages) else []
    for begin, end in zip(starts, [*starts[1:], len(pages)], strict=False):
        yield slice(begin, end), int(pages[begin]) * PAGE


@contextmanager
def _opened(pid: int, name: str, flags: int = os.O_RDONLY) -> Iterator[int]:
    file = os.open(f"/proc/{pid}/{name}", flags)
    try:
        yield file
    finally:
        os.close(file)


def can_inspect_children() -> bool:
    """Some sandboxes and security settings hide these files."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        try:
            with _opened(child.pid, "pagemap"), _opened(child.pid, "smaps"), _opened(child.pid, "mem", os.O_RDWR):
                return True
        except OSError:
            return False


def count_copies(pid: int) -> dict[int, int]:
    """How many pages the process has copied in each private mapping of a file in memory, by its address."""
    with open(f"/proc/{pid}/smaps", "rb") as file:
        mappings = _MAPPING.findall(b"\n" + file.read())
    return {int(start, 16): (int(resident) + int(swapped)) * 1024 // PAGE for start, resident, swapped in mappings}


def copied_pages(pid: int, candidates: list[range]) -> Array:
    if not candidates:
        return NO_PAGES
    with _opened(pid, "pagemap") as file:
        entries = b"".join(os.pread(file, 8 * len(run), 8 * run.start) for run in candidates)
    states = np.frombuffer(entries, np.uint64) >> np.uint64(61)
    numbers = np.concatenate([np.arange(run.start, run.stop) for run in candidates])
    return numbers[np.flatnonzero((states == _PRESENT_COPY) | (states == _SWAPPED_COPY))]


def read_pages(pid: int, pages: Array) -> Array:
    contents = np.empty((len(pages), PAGE), U8)
    with _opened(pid, "mem") as file:
        for rows, address in _runs(pages):
            if os.preadv(file, [contents[rows].data], address) != contents[rows].size:
                raise ProcessLookupError(f"process {pid} ended while its memory was being read")
    return contents


def write_pages(pid: int, pages: Array, contents: Array) -> None:
    with _opened(pid, "mem", os.O_RDWR) as file:
        for rows, address in _runs(pages):
            os.pwrite(file, contents[rows].data, address)
