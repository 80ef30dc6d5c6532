"""Temporary files for what is too large for memory. They have no names, so nothing is left however we end."""

import math
import mmap
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from functools import cached_property
from typing import IO

import numpy as np

from tilefold.dtypes import Array, DType

CHUNK_BYTES = 1 << 20


def room() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free


def check_room(size: int, what: str) -> None:
    if size > room():
        raise OSError(f"no room for {what} of {size} bytes in {tempfile.gettempdir()} (TMPDIR)")


def mapped_array(shape: tuple[int, ...], dtype: DType) -> Array:
    size = math.prod(shape) * dtype.itemsize
    check_room(size, "a result")
    with tempfile.TemporaryFile() as file:
        try:
            # Claim the space now: through a mapping, a full disk is a crash.
            file.writelines(bytes(min(CHUNK_BYTES, size - done)) for done in range(0, size, CHUNK_BYTES))
            file.flush()
        except OSError as error:
            raise OSError(f"no room for a result of {size} bytes in {tempfile.gettempdir()} (TMPDIR)") from error
        return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size))


class Spool:
    """One file for all the arrays that a command unpacks, so that any number of them take one descriptor."""

    @cached_property
    def file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def append(self, chunks: Iterable[bytes], size: int) -> int:
        """Returns where the chunks start. `size` is what they should add up to."""
        check_room(size, "an unpacked array")
        start = self.file.seek(0, 2)
        start = self.file.seek(start + -start % 64)  # aligned for any type
        self.file.writelines(chunks)
        self.file.flush()
        return start
