"""NumPy's .npy and .npz files. Nothing is unpickled."""

import os
import struct
import warnings
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from tilefold.cli.formats.stored import Choices, Stored, choose_key, unpacked
from tilefold.dtypes import BF16, Array

_ZIP_HEADER = struct.Struct("<26xHH")


def _read_at(path: Path, file: IO[bytes], start: int, end: int) -> Stored:
    file.seek(start)
    if file.read(len(np.lib.format.MAGIC_PREFIX)) != np.lib.format.MAGIC_PREFIX:
        raise ValueError(f"{path} is not a .npy file; save the array with numpy.save, or read it as raw from a .bin")
    file.seek(start)
    try:
        with warnings.catch_warnings(action="ignore"):
            is_first = np.lib.format.read_magic(file) == (1, 0)
            shape, fortran, dtype = (
                np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
            )(file)
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError, MemoryError, RecursionError) as error:
        raise ValueError(f"{path} is truncated or damaged: its header cannot be read") from error
    if dtype.hasobject:
        raise ValueError(f"{path} holds pickled Python objects, which are never loaded")
    # V2 is all that numpy.save records of bfloat16.
    stored = Stored(path, file, file.tell(), shape, BF16 if dtype == np.dtype("V2") else dtype, "F" if fortran else "C")
    if file.tell() + stored.raw.nbytes > end:
        raise ValueError(f"{path} is truncated or damaged: an array is shorter than its header says")
    return stored


def read_npy(path: Path, file: IO[bytes], choices: Choices) -> Stored:
    return _read_at(path, file, 0, os.fstat(file.fileno()).st_size)


def read_npz(path: Path, file: IO[bytes], choices: Choices) -> Stored:
    try:
        with zipfile.ZipFile(file) as archive:
            members = {
                item.filename.removesuffix(".npy"): item
                for item in archive.infolist()
                if item.filename.endswith(".npy")
            }
            member = members[choose_key(path, list(members), choices.key)]
            with archive.open(member) as stream:
                if member.compress_type != zipfile.ZIP_STORED:
                    with unpacked(stream) as copy:
                        return read_npy(path, copy, choices)
                while stream.read(1 << 24):  # checks the CRC
                    pass
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, UnicodeError) as error:
        raise ValueError(f"{path} is truncated, damaged or not a .npz file: {error}") from error
    file.seek(member.header_offset)
    start = member.header_offset + _ZIP_HEADER.size + sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size)))
    return _read_at(path, file, start, start + member.file_size)


def write(file: IO[bytes], array: Array, header: Any) -> None:
    np.save(file, array, allow_pickle=False)
