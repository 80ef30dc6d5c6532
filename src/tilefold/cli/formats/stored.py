"""An array in a file, mapped into memory and decoded a block at a time."""

import copy
import math
import mmap
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from tilefold.cli.formats.lineage import ImageHeader
from tilefold.cli.messages import excerpt
from tilefold.cli.scratch import CHUNK_BYTES, Spool
from tilefold.core.blocks import Block, blocks
from tilefold.dtypes import Array, DType, is_float, supported, unsigned

MOST_AXES = 32
DEFLATE_RATIO = 1032  # the most that gzip and zip can shrink anything
_LONGEST_TAIL = 16 << 20


class Damaged(ValueError):
    """The cause alone. Whoever opened the file adds its name."""


class Masking(NamedTuple):
    """Which FITS extension hides pixels, and by which of its bits."""

    name: str | None = "MASK"
    is_required: bool = False
    bits: str | None = None


class Choices(NamedTuple):
    """What the user has said about one file."""

    key: str | None = None
    hdu: str | None = None
    dtype: DType | None = None
    shape: tuple[int, ...] | None = None
    offset: int | None = None
    byte_order: str = "<"
    masking: Masking = Masking()
    wants_every_image: bool = False
    wants_errors: bool = False  # whether a FITS image's UNCERT or ERR is opened with it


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

    header: ImageHeader | None = None
    mask: "Mask | None" = None
    errors: "Errors | None" = None
    bits_of: str | None = None  # the name of its true type, if it is opened as unsigned integers with the same bits
    added: int | None = None  # if all that decoding does is to add this number
    key: str | None = None  # its name in a file of named arrays
    neighbours: str | None = None  # what else its file holds, in words
    remarks: tuple[str, ...] = ()  # warnings about its file, each of which follows the file's name
    is_shaped = True  # false for a raw file with no --shape

    _spool: Spool | None = None
    _plane: tuple[int, ...] = ()  # the indices that lead to it, if it is part of a larger array
    offset: int  # of its bytes in the file, or in the spool
    _identity: os.stat_result

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: DType, order: Literal["C", "F"] = "C") -> None:
        """Follow this with `find_in` or `unpack`."""
        self.step = None if is_float(supported(dtype, str(path))) else 1.0  # between its values, if they are rounded
        self._stored_shape = shape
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
        self.offset, self._identity = offset, os.fstat(file.fileno())
        self.check_fits_in(self._identity.st_size - offset)

    def unpack(self, chunks: Iterator[bytes], spool: Spool) -> None:
        self._spool, self.offset = spool, spool.append(chunks, self.size)

    def decode_with(self, decode: Callable[[Array], Array]) -> None:
        """This comes after any decoding that the array already has."""
        earlier = self._decode
        self._decode = decode if earlier is None else lambda part: decode(earlier(part))
        self.dtype = self._decode(np.empty(0, self._stored_type)).dtype

    @property
    def is_plain(self) -> bool:
        return self._decode is None

    @property
    def innermost_first(self) -> list[int]:
        """Its axes, from the one whose elements lie closest together in the file."""
        return sorted(range(len(self.shape)), reverse=self.order == "C")

    def _map(self, file: IO[bytes]) -> Array:
        skip = self.offset % mmap.ALLOCATIONGRANULARITY
        mapping = mmap.mmap(file.fileno(), skip + self.size, access=mmap.ACCESS_READ, offset=self.offset - skip)
        return np.ndarray(self._stored_shape, self._stored_type, mapping, skip, order=self.order)

    def _elements(self) -> Array:
        if not self.size:
            return np.empty(self._stored_shape, self._stored_type)
        if self._spool:
            return self._map(self._spool.file)
        with self.reopened(buffering=0) as file:
            return self._map(file)

    @contextmanager
    def reopened(self, buffering: int = -1) -> Iterator[IO[bytes]]:
        with self.path.open("rb", buffering) as file:
            if not self._spool:
                now = os.fstat(file.fileno())
                if not os.path.samestat(now, self._identity) or now.st_size < self.offset + self.size:
                    raise ValueError(f"{self.path} was replaced or cut short while it was being read")
            yield file

    def _as_stored(self, block: Block) -> Array:
        index: tuple[int | slice, ...] = (*self._plane, *block)
        return self._elements()[index] if index else self._elements()

    def __getitem__(self, block: Block) -> Array:
        part = self._as_stored(block)
        return part if self._decode is None else self._decode(part)

    def before_offset(self, block: Block) -> tuple[Array, int]:
        """Give a block and the number to add to it. A caller that can do so itself saves a pass."""
        return (self[block], 0) if self.added is None else (self._as_stored(block), self.added)

    def plane(self, number: int) -> Self:
        """Take one position along the first axis, as an array of its own."""
        plane = copy.copy(self)
        plane._plane = *self._plane, number
        plane.shape = self.shape[1:]
        if self.mask and len(self.mask.flags.shape) == len(self.shape):
            flags = self.mask.flags
            plane.mask = self.mask._replace(flags=flags.plane(number) if isinstance(flags, Stored) else flags[number])
        if self.errors:
            plane.errors = self.errors._replace(image=self.errors.image.plane(number))
        return plane

    def squeezed_to(self, ndim: int) -> Self:
        """Pass over leading axes of length 1, while it has more axes than this."""
        array = self
        while len(array.shape) > ndim and array.shape[0] == 1:
            array = array.plane(0)
        return array

    def hidden(self) -> Array | None:
        """Mark what the mask hides in the whole array, or give None if that is nothing."""
        if self.mask is None:
            return None
        hidden = self.mask.hides(tuple(slice(0, size) for size in self.shape))
        return np.broadcast_to(hidden, self.shape) if hidden.any() else None


class Mask(NamedTuple):
    flags: Stored | Array  # for the last axes of the image, or all
    bits: int | None  # those that mark a bad element; None for all

    def hides(self, block: Block) -> Array:
        """The answer broadcasts to this block of the image."""
        flags = self.flags[block[-len(self.flags.shape) :]]
        if self.bits is None:
            return np.asarray(flags != 0)
        if flags.dtype.kind == "f":
            is_number = np.isfinite(flags)
            return self._has_bits(np.where(is_number, flags, -1).astype(np.int64))  # a blank has every bit
        return self._has_bits(flags)

    def _has_bits(self, flags: Array) -> Array:
        assert self.bits is not None
        return np.asarray((flags.astype(unsigned(flags.itemsize)) & self.bits) != 0)


class Errors(NamedTuple):
    """The uncertainty of each element of an image."""

    image: Stored
    power: float  # that turns its values into standard deviations, such as 0.5 for variances

    def deviations(self, block: Block) -> Array:
        with np.errstate(all="ignore"):
            return self.image[block] if self.power == 1 else self.image[block].astype(np.float64) ** self.power


# Each array of a file by its name, or the reason why that one cannot be read.
Named: TypeAlias = list[tuple[str, Stored | Exception]]


def open_each(keys: Sequence[str], open_one: Callable[[str], Stored]) -> Named:
    """An array of an unknown type spoils only itself. Damage spoils the file."""
    named: Named = []
    for key in keys:
        try:
            named.append((key, open_one(key)))
        except Damaged:
            raise
        except (TypeError, ValueError) as error:
            named.append((key, ValueError(excerpt(error if repr(key) in str(error) else f"{key!r}: {error}"))))
    return named


def choose_key(path: Path, keys: list[str], wanted: str | None) -> str:
    if wanted in keys or (wanted is None and len(keys) == 1):
        return keys[0] if wanted is None else wanted
    if not keys:
        raise ValueError(f"{path} holds no array")
    listed = ", ".join(keys[:12]) + f" and {len(keys) - 12} more" * (len(keys) > 12)
    problem = "holds several arrays" if wanted is None else f"has no array {wanted!r}"
    raise ValueError(f"{path} {problem}; choose one with --key: {listed}")


def keys_to_open(path: Path, keys: list[str], wanted: str | None) -> list[str]:
    return keys if wanted is None else [choose_key(path, keys, wanted)]


def in_c_order(array: Array) -> Iterator[Array]:
    """Flat pieces of bounded size."""
    for block in blocks(array.shape, range(array.ndim)[::-1], 1 << 22):
        yield np.ravel(array[block])


def write_elements(file: IO[bytes], array: Array, byte_order: str = "<") -> None:
    """Write them in C order."""
    for piece in in_c_order(array.view(f"u{array.itemsize}")):
        file.write(piece.astype(f"{byte_order}u{array.itemsize}", copy=False).data)


def replace_elements(file: IO[bytes], array: Array, old: Stored, byte_order: str = "<") -> None:
    """Copy the file of `old`, with these elements in place of its own. They have the same type and shape."""
    assert array.nbytes == old.size
    with old.reopened() as source:
        file.writelines(chunks_of(source, old.offset))
        write_elements(file, array, byte_order)
        source.seek(old.offset + old.size)
        shutil.copyfileobj(source, file)
