"""An array in a file, mapped into memory and decoded a block at a time."""

import math
import mmap
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from tilefold.dtypes import Array, DType, supported
from tilefold.ops.blocks import Block, blocks


class Choices(NamedTuple):
    """What the user has said about one file."""

    key: str | None = None
    hdu: str | None = None
    dtype: DType | None = None
    shape: tuple[int, ...] | None = None
    offset: int = 0
    byte_order: str = "<"


class Stored:
    header: Any = None  # a FITS file's
    is_shaped = True  # false for a raw file with no --shape

    def __init__(
        self, path: Path, file: IO[bytes], offset: int, shape: tuple[int, ...], dtype: DType, order: Any = "C"
    ) -> None:
        supported(dtype, str(path))
        size, needed = os.fstat(file.fileno()).st_size, math.prod(shape) * dtype.itemsize
        if min(shape, default=0) < 0 or len(shape) > 32 or math.prod(filter(None, shape)) >> 60:
            raise ValueError(f"{path} is damaged: its header claims the impossible shape {shape}")
        if offset + needed > size:
            raise ValueError(
                f"{path} is truncated or damaged: its header claims {dtype.name} of shape {shape},"
                f" which is {needed} bytes, but only {max(size - offset, 0)} follow"
            )
        self.path, self.shape, self.dtype = path, shape, dtype
        self._mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if needed else None
        self.raw: Array = (
            np.ndarray(shape, dtype, self._mapping, offset, order=order) if needed else np.empty(shape, dtype)
        )
        self._decode: Callable[[Array], Array] | None = None

    def decode_with(self, decode: Callable[[Array], Array]) -> None:
        self._decode, self.dtype = decode, decode(np.empty(0, self.raw.dtype)).dtype

    @property
    def is_plain(self) -> bool:
        return self._decode is None

    def __getitem__(self, block: Block) -> Array:
        part = self.raw[block] if block else self.raw
        return part if self._decode is None else self._decode(part)

    def release(self) -> None:
        """Let go of the pages read so far, so that the process stays small however large the file."""
        if self._mapping is not None and hasattr(mmap, "MADV_DONTNEED"):
            self._mapping.madvise(mmap.MADV_DONTNEED)


def unpacked(stream: IO[bytes]) -> IO[bytes]:
    """A temporary file with the rest of a decompressing stream, since that cannot be mapped."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        shutil.copyfileobj(stream, file)
        file.flush()
    except BaseException:
        file.close()
        raise
    return file


def choose_key(path: Path, keys: list[str], wanted: str | None) -> str:
    if wanted in keys or (wanted is None and len(keys) == 1):
        return keys[0] if wanted is None else wanted
    if not keys:
        raise ValueError(f"{path} holds no array")
    listed = ", ".join(keys[:12]) + f" and {len(keys) - 12} more" * (len(keys) > 12)
    problem = "holds several arrays" if wanted is None else f"has no array {wanted!r}"
    raise ValueError(f"{path} {problem}; choose one with --key: {listed}")


def write_elements(file: IO[bytes], array: Array) -> None:
    """Little-endian, in C order."""
    bits = array.view(f"u{array.itemsize}")
    for block in blocks(array.shape, range(array.ndim)[::-1], 1 << 22):
        file.write(np.ascontiguousarray(bits[block], f"<u{array.itemsize}").reshape(-1).data)
