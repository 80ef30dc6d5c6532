"""NumPy's .npy and .npz files. Nothing is unpickled."""

import io
import os
import re
import shutil
import struct
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from tilefold.cli.formats.stored import (
    DEFLATE_RATIO,
    Choices,
    Damaged,
    Named,
    Stored,
    choose_key,
    chunks_of,
    keys_to_open,
    open_each,
    read_tail,
)
from tilefold.cli.messages import excerpt
from tilefold.cli.scratch import Spool
from tilefold.dtypes import Array, bfloat16, is_float8

_ZIP_HEADER = struct.Struct("<26xHH")
_LONGEST_HEADER = 10_000  # NumPy's own limit
_FLOAT8 = re.compile(rb".{10,12}\{'descr': '[<|][fV]1'", re.DOTALL)  # as numpy.save writes its two kinds
_HEADER_READERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
    (3, 0): np.lib.format.read_array_header_2_0,  # the same, but for the encoding of field names
}


def _describe(path: Path, first_bytes: bytes) -> tuple[Stored, int]:
    """The array, and the length of its header."""
    if not first_bytes.startswith(np.lib.format.MAGIC_PREFIX):
        raise ValueError(f"{path} is not a .npy file; save the array with numpy.save, or read it as raw from a .bin")
    if _FLOAT8.match(first_bytes):
        raise ValueError(f"{path} seems to hold float8, which .npy cannot name; save it as .safetensors or a raw dump")
    header = io.BytesIO(first_bytes)
    try:
        with warnings.catch_warnings(action="ignore"):
            shape, fortran, dtype = _HEADER_READERS[np.lib.format.read_magic(header)](header)
    except Exception as error:  # NumPy raises nearly every kind for a bad header
        raise Damaged(f"its header cannot be read, or is over {_LONGEST_HEADER} bytes") from error
    if dtype.hasobject:
        raise ValueError(f"{path} holds pickled Python objects, which are never loaded")
    # V2 is all that numpy.save records of bfloat16.
    return Stored(path, shape, bfloat16() if dtype == np.dtype("V2") else dtype, "F" if fortran else "C"), header.tell()


def _first_bytes(stream: IO[bytes]) -> bytes:
    return stream.read(np.lib.format.MAGIC_LEN + 4 + _LONGEST_HEADER)


def read_npy(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> list[Stored]:
    stored, start = _describe(path, _first_bytes(file))
    stored.find_in(file, start)
    if os.fstat(file.fileno()).st_size > start + stored.size:  # numpy.save can be called again on an open file
        stored.neighbours = "further arrays"
    return [stored]


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each of zipfile's decompressors has kinds of its own
        raise Damaged(str(error) or "it ends early") from error


def _open_archive(file: IO[bytes]) -> tuple[zipfile.ZipFile, list[str]]:
    """Also list the keys of its arrays."""
    with _unzipping():
        archive = zipfile.ZipFile(file)
    keys = (name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy"))
    return archive, list(dict.fromkeys(keys))


def read_npz(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> list[Stored]:
    archive, keys = _open_archive(file)
    return [_open_member(path, file, archive, spool, choose_key(path, keys, choices.key))]


def read_all_of_npz(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> Named:
    archive, keys = _open_archive(file)
    return open_each(keys_to_open(path, keys, choices.key), partial(_open_member, path, file, archive, spool))


def _open_member(path: Path, file: IO[bytes], archive: zipfile.ZipFile, spool: Spool, key: str) -> Stored:
    member = archive.getinfo(f"{key}.npy")
    with _unzipping(), archive.open(member) as stream:
        first_bytes = _first_bytes(stream)
    stored, start = _describe(path, first_bytes)
    stored.key = member.filename
    if len(archive.infolist()) > 1:
        stored.neighbours = "other arrays"
    stored.check_fits_in(member.file_size - start)
    if member.compress_type == zipfile.ZIP_DEFLATED:
        stored.check_fits_in(DEFLATE_RATIO * path.stat().st_size)

    def contents() -> Iterator[bytes]:
        with _unzipping(), archive.open(member) as stream:
            stream.read(start)
            yield from chunks_of(stream, stored.size)
            read_tail(stream)

    if member.compress_type != zipfile.ZIP_STORED:
        stored.unpack(contents(), spool)
        return stored
    file.seek(member.header_offset)
    names = sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size)))
    stored.find_in(file, member.header_offset + _ZIP_HEADER.size + names + start)
    for _ in contents():  # checks the CRC
        pass
    return stored


def write(file: IO[bytes], array: Array, header: object) -> None:
    """The format has no name for float8, so that is widened, exactly."""
    np.save(file, array.astype(np.float32) if is_float8(array.dtype) else array, allow_pickle=False)


def rewrite_npy(file: IO[bytes], array: Array, old: Stored) -> None:
    write(file, array, None)
    with old.reopened() as source:
        source.seek(old.offset + old.size)
        shutil.copyfileobj(source, file)


def rewrite_npz(file: IO[bytes], array: Array, old: Stored) -> None:
    """Copy the other members, each compressed as it was."""
    with old.reopened() as source, zipfile.ZipFile(source) as archive, zipfile.ZipFile(file, "w") as copy:
        copy.comment = archive.comment
        for member in archive.infolist():
            entry = zipfile.ZipInfo(member.filename, member.date_time)
            entry.compress_type = member.compress_type
            with copy.open(entry, "w", force_zip64=True) as target:
                if member.filename == old.key:
                    write(target, array, None)
                else:
                    target.writelines(_contents_of(old.path, archive, member))


def _contents_of(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with _unzipping(), archive.open(member) as stream:
            yield from chunks_of(stream, member.file_size)
    except Damaged as error:
        raise ValueError(f"{path} has a damaged member, which cannot be copied: {excerpt(error)}") from error
