"""Walk through a FITS file's header and data units. astropy trusts the sizes in a header, so they are checked here."""

import bz2
import gzip
import math
import os
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias, cast

from tilefold.cli import scratch
from tilefold.cli.formats.stored import DEFLATE_RATIO, MOST_AXES, Damaged, check_axes, chunks_of, element_count

Header: TypeAlias = Any  # astropy's, which has no annotations

RECORD_BYTES = 2880
PIXEL_TYPES = {8: ">u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_LONGEST_HEADER = 8 << 20
_ALL_HEADERS = 64 << 20
_MOST_COLUMNS = 999
_UP_TO_END = re.compile(rb"(?:.{80})*?(?=END {5})", re.DOTALL)
_PRINTABLE = bytes(ord(" ") if code < 32 else code if code < 127 else ord("?") for code in range(256))


def library() -> Any:
    try:
        from astropy.io import fits
    except ImportError as error:
        raise OSError("FITS files need astropy; install tilefold's `fits` extra, or pip install astropy") from error
    return fits


def value_of(header: Header, name: str, default: object = None) -> Any:
    try:
        return header.get(name, default)
    except library().VerifyError:
        return "unreadable"


def number(header: Header, name: str, default: int | None = None, whole: bool = True) -> Any:
    value = value_of(header, name, default)
    if isinstance(value, bool) or not isinstance(value, int if whole else int | float) or abs(value) == math.inf:
        raise Damaged(f"its {name} is {'missing' if value is None else repr(value)}")
    return value


def shape_of(header: Header, prefix: str = "") -> tuple[int, ...]:
    axes = number(header, f"{prefix}NAXIS")
    check_axes(axes)
    return tuple(number(header, f"{prefix}NAXIS{axis}") for axis in range(axes, 0, -1))


def bits_of(header: Header, prefix: str = "") -> int:
    bits: int = number(header, f"{prefix}BITPIX")
    if bits not in PIXEL_TYPES:
        raise Damaged(f"its {prefix}BITPIX is {bits}")
    return bits


def _data_bytes(header: Header) -> int:
    shape, groups, extra = shape_of(header), number(header, "GCOUNT", 1), number(header, "PCOUNT", 0)
    if min(groups, extra) < 0:
        raise Damaged(f"its GCOUNT is {groups} and its PCOUNT is {extra}")
    if not shape:
        return 0
    count = element_count(shape[:-1] if value_of(header, "GROUPS") is True else shape)
    return int(abs(bits_of(header)) // 8 * max(groups, 1) * (extra + count))


class Hdu(NamedTuple):
    position: int
    text: bytes  # the header, with its END card and padding
    header: Header
    start: int  # of the data
    size: int

    @property
    def is_tiled(self) -> bool:
        return self._kind in ("BINTABLE", "A3DTABLE") and value_of(self.header, "ZIMAGE") is True

    @property
    def is_table(self) -> bool:
        return self._kind != "IMAGE" and not self.is_tiled

    @property
    def is_image(self) -> bool:
        if self.is_tiled:
            return bool(value_of(self.header, "ZNAXIS"))
        return self._kind == "IMAGE" and bool(value_of(self.header, "NAXIS")) and not value_of(self.header, "GROUPS")

    @property
    def sizes(self) -> tuple[object, ...]:
        """Give an image's shape as the header states it, which in a damaged one may be anything."""
        keyword = "ZNAXIS" if self.is_tiled else "NAXIS"
        axes = value_of(self.header, keyword)
        if not isinstance(axes, int) or axes > MOST_AXES:
            return ()
        return tuple(value_of(self.header, f"{keyword}{axis}") for axis in range(axes, 0, -1))

    @property
    def name(self) -> str:
        unnamed = "COMPRESSED_IMAGE" if self.is_tiled else "" if self.position else "PRIMARY"
        return str(value_of(self.header, "EXTNAME", unnamed)).upper()

    @property
    def _kind(self) -> str:
        return str(value_of(self.header, "XTENSION")) if self.position else "IMAGE"


class BadSizes(Damaged):
    """A header is whole, but does not tell where its data end."""

    def __init__(self, cause: Damaged, hdu: Hdu) -> None:
        super().__init__(str(cause))
        self.hdu = hdu


class Reader:
    """Only reads forwards, since a compressed file would start again."""

    def __init__(self, file: IO[bytes]) -> None:
        magic, size = file.read(3), os.fstat(file.fileno()).st_size
        file.seek(0)
        self.stream, self._most_bytes = file, size
        if magic.startswith(b"\x1f\x8b"):
            self.stream, self._most_bytes = cast(IO[bytes], gzip.GzipFile(fileobj=file)), DEFLATE_RATIO * size
        elif magic == b"BZh":  # its ratio is in the millions, which rules nothing out
            self.stream, self._most_bytes = bz2.BZ2File(file), scratch.room()
        self.is_packed = self.stream is not file

    def _header_text(self, record: bytes) -> bytes:
        records: list[bytes] = []
        while len(record) == RECORD_BYTES:
            record = record.translate(_PRINTABLE)
            if cards := _UP_TO_END.match(record):
                return b"".join([*records, (cards[0] + b"END").ljust(RECORD_BYTES)])
            records.append(record)
            if len(records) * RECORD_BYTES > _LONGEST_HEADER:
                raise Damaged(f"a header has no END within the limit of {_LONGEST_HEADER >> 20} MiB")
            record = self.stream.read(RECORD_BYTES)
        raise Damaged("it ends inside a header")

    def hdus(self, path: Path) -> Iterator[Hdu]:
        """Each comes while the stream stands at its data."""
        record, position, header_bytes = self.stream.read(RECORD_BYTES), 0, 0
        if not record.startswith(b"SIMPLE  ="):
            raise ValueError(f"{path} is not a FITS file: it does not start with SIMPLE")
        while not position or record.startswith(b"XTENSION"):
            text = self._header_text(record)
            if (header_bytes := header_bytes + len(text)) > _ALL_HEADERS:
                raise Damaged(f"its headers pass the limit of {_ALL_HEADERS >> 20} MiB in all")
            header, start = library().Header.fromstring(text), self.stream.tell()
            try:
                size = _data_bytes(header)
            except Damaged as error:
                raise BadSizes(error, Hdu(position, text, header, start, 0)) from error
            if start + size > self._most_bytes:
                raise Damaged(f"HDU {position} claims {size} bytes, more than the file can hold")
            yield Hdu(position, text, header, start, size)
            self.stream.seek(start + size + -size % RECORD_BYTES)
            record, position = self.stream.read(RECORD_BYTES), position + 1
        if record and b"XTENSION".startswith(record):
            raise Damaged("it ends inside a header")

    def has_more_extensions(self) -> bool:
        """Look for another header without knowing where it should be. Past the limit of the search, assume one."""
        for _ in range(_ALL_HEADERS // RECORD_BYTES):
            record = self.stream.read(RECORD_BYTES)
            if not record or record.startswith(b"XTENSION"):
                return bool(record)
        return True

    def extension_bytes(self, hdu: Hdu) -> bytes:
        """All of the extension that the stream stands in."""
        if not 0 <= number(hdu.header, "TFIELDS", 0) <= _MOST_COLUMNS:
            raise Damaged(f"it claims {hdu.header['TFIELDS']} columns, and FITS allows {_MOST_COLUMNS}")
        return b"".join([hdu.text, *chunks_of(self.stream, hdu.size), bytes(-hdu.size % RECORD_BYTES)])


@contextmanager
def reading(file: IO[bytes]) -> Iterator[Reader]:
    library()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield Reader(file)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Damaged(str(error)) from error
