"""An array in a file, mapped into memory and decoded a block at a time."""

import math
import mmap
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from tilefold.cli.scratch import CHUNK_BYTES, Spool
from tilefold.core.blocks import Block, blocks
from tilefold.dtypes import Array, DType, supported

if TYPE_CHECKING:
    from tilefold.cli.formats.fits.headers import ImageHeader

MOST_AXES = 32
DEFLATE_RATIO = 1032  # the most that gzip and zip can shrink anything
_LONGEST_TAIL = 16 << 20


class Damaged(ValueError):
    """The cause alone. Whoever opened the file adds its name."""


class Choices(NamedTuple):
    """What the user has said about one file."""

    key: str | None = None
    hdu: str | None = None
    dtype: DType | None = None
    shape: tuple[int, ...] | None = None
    offset: int = 0
    byte_order: str = "<"
    mask_hdu: str | None = None
    mask_is_optional: bool = False


def check_axes(count: int) -> None:
    if not 0 <= count <= MOST_AXES:
        raise Damaged(f"it claims {count} axes, and the limit is {MOST_AXES}")


def element_count(shape: Sequence[int]) -> int:
    """Of a shape that a header claims."""
    check_axes(len(shape))
    if any(type(size) is not int or size < 0 for size in shape) or math.prod(filter(None, shape)) >> 60:
        raise Damaged(f"it claims the impossible shape {tuple(shape)}")
    return math.prod(shape)


def chunks_of(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        chunk = stream.read(min(size, CHUNK_BYTES))
        if not chunk:
            raise Damaged(f"it ends {size} bytes before its header says")
        size -= len(chunk)
        yield chunk


def read_tail(stream: IO[bytes]) -> None:
    """An archive checks its checksum only at the end."""
    if len(stream.read(_LONGEST_TAIL + 1)) > _LONGEST_TAIL:
        raise Damaged(f"over {_LONGEST_TAIL >> 20} MiB follow what its headers describe")


class Stored:
    """It keeps nothing open: a block is mapped for as long as the caller holds it.

    So the process stays small, there can be any number of files, and Windows lets an output replace one.
    """

    header: "ImageHeader | None" = None
    mask: "Stored | None" = None  # nonzero for bad elements
    is_shaped = True  # false for a raw file with no --shape

    _spool: Spool | None = None
    _offset: int
    _identity: os.stat_result

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: DType, order: Literal["C", "F"] = "C") -> None:
        """Follow this with `find_in` or `unpack`."""
        supported(dtype, str(path))
        self.path, self.shape, self.dtype, self.order = path, shape, dtype, order
        self._stored_type, self.size = dtype, element_count(shape) * dtype.itemsize
        self._decode: Callable[[Array], Array] | None = None

    def check_fits_in(self, available: int) -> None:
        if self.size > available:
            raise Damaged(
                f"its header claims {self.dtype.name} of shape {self.shape},"
                f" which is {self.size} bytes, but at most {max(available, 0)} follow"
            )

    def find_in(self, file: IO[bytes], offset: int) -> None:
        self._offset, self._identity = offset, os.fstat(file.fileno())
        self.check_fits_in(self._identity.st_size - offset)

    def unpack(self, chunks: Iterator[bytes], spool: Spool) -> None:
        self._spool, self._offset = spool, spool.append(chunks, self.size)

    def decode_with(self, decode: Callable[[Array], Array]) -> None:
        self._decode, self.dtype = decode, decode(np.empty(0, self._stored_type)).dtype

    @property
    def is_plain(self) -> bool:
        return self._decode is None

    def _map(self, file: IO[bytes]) -> Array:
        skip = self._offset % mmap.ALLOCATIONGRANULARITY
        mapping = mmap.mmap(file.fileno(), skip + self.size, access=mmap.ACCESS_READ, offset=self._offset - skip)
        return np.ndarray(self.shape, self._stored_type, mapping, skip, order=self.order)

    def _elements(self) -> Array:
        if not self.size:
            return np.empty(self.shape, self._stored_type)
        if self._spool:
            return self._map(self._spool.file)
        with self.path.open("rb", buffering=0) as file:
            now = os.fstat(file.fileno())
            if not os.path.samestat(now, self._identity) or now.st_size < self._offset + self.size:
                raise ValueError(f"{self.path} was replaced or cut short while it was being read")
            return self._map(file)

    def __getitem__(self, block: Block) -> Array:
        part = self._elements()[block] if block else self._elements()
        return part if self._decode is None else self._decode(part)


def choose_key(path: Path, keys: list[str], wanted: str | None) -> str:
    if wanted in keys or (wanted is None and len(keys) == 1):
        return keys[0] if wanted is None else wanted
    if not keys:
        raise ValueError(f"{path} holds no array")
    listed = ", ".join(keys[:12]) + f" and {len(keys) - 12} more" * (len(keys) > 12)
    problem = "holds several arrays" if wanted is None else f"has no array {wanted!r}"
    raise ValueError(f"{path} {problem}; choose one with --key: {listed}")


def in_c_order(array: Array) -> Iterator[Array]:
    """Flat pieces of bounded size."""
    for block in blocks(array.shape, range(array.ndim)[::-1], 1 << 22):
        yield np.ravel(array[block])


def write_elements(file: IO[bytes], array: Array) -> None:
    """Little-endian, in C order."""
    for piece in in_c_order(array.view(f"u{array.itemsize}")):
        file.write(piece.astype(f"<u{array.itemsize}", copy=False).data)
