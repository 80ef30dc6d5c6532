""".safetensors files: a length, a JSON header, then the tensors. Its own library maps no file and has no bfloat16."""

import json
import os
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from tilefold import dtypes
from tilefold.cli.formats.stored import (
    Choices,
    Damaged,
    Named,
    Stored,
    choose_key,
    keys_to_open,
    open_each,
    write_elements,
)
from tilefold.cli.scratch import Spool
from tilefold.dtypes import Array

_NAMES = "BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64", "F8_E4M3", "F8_E5M2"
_TYPES = dict(zip(_NAMES, dtypes.NAMES, strict=True))
_BITS = {"BF16": dtypes.U16, "F8_E4M3": dtypes.U8, "F8_E5M2": dtypes.U8}
_LONGEST_HEADER = 100_000_000  # the format's own limit
_MOST_COMMAS = 2_000_000  # each value becomes a Python object, many times the size of its text
KEY = "result"


class _Header(NamedTuple):
    entries: dict[str, object]  # by the tensors' names
    size: int  # in bytes
    has_metadata: bool


def _read_header(path: Path, file: IO[bytes]) -> _Header:
    start = file.read(8)
    if start == b"version ":
        raise ValueError(f"{path} is only a Git LFS pointer; fetch the file with git lfs pull")
    length = int.from_bytes(start, "little")
    if length > min(_LONGEST_HEADER, os.fstat(file.fileno()).st_size - 8):
        raise ValueError(
            f"{path} is truncated, damaged or not a safetensors file: it claims a header of {length} bytes"
        )
    text = file.read(length)
    if text.count(b",") > _MOST_COMMAS:
        raise Damaged(f"its header passes the limit of {_MOST_COMMAS} values")
    try:
        entries = json.loads(text)
        keys = [key for key in entries.keys() if key != "__metadata__"]  # noqa: SIM118
    except (ValueError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or not a safetensors file: its header is not a JSON object") from error
    return _Header({key: entries[key] for key in keys}, 8 + length, has_metadata=len(keys) < len(entries))


def _open_tensor(path: Path, file: IO[bytes], header: _Header, key: str, as_bits: bool = False) -> Stored:
    match header.entries[key]:
        case {"dtype": str(name), "shape": list(shape), "data_offsets": [int(start), int(end)]} if start >= 0:
            if name not in _TYPES:
                raise TypeError(f"{path}'s {key!r} has type {name}; the supported types are {', '.join(_TYPES)}")
            if as_bits and name in _BITS:
                stored = Stored(path, tuple(shape), _BITS[name])
                stored.bits_of = _TYPES[name]
            else:
                stored = Stored(path, tuple(shape), dtypes.named(_TYPES[name]))
            if stored.size != end - start:
                raise Damaged(f"{key!r} claims {name} of shape {stored.shape} in {end - start} bytes")
            stored.find_in(file, header.size + start)
            if len(header.entries) > 1:
                stored.neighbours = "other tensors"
            elif header.has_metadata:
                stored.neighbours = "metadata"
            return stored
    raise ValueError(f"{path} is damaged: its header's entry for {key!r} cannot be read")


def read(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> list[Stored]:
    header = _read_header(path, file)
    return [_open_tensor(path, file, header, choose_key(path, list(header.entries), choices.key))]


def read_all(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> Named:
    """The types of `ml_dtypes` are opened as their bits, since loading it can take a second."""
    header = _read_header(path, file)
    return open_each(
        keys_to_open(path, list(header.entries), choices.key), partial(_open_tensor, path, file, header, as_bits=True)
    )


def write(file: IO[bytes], array: Array, header: object) -> None:
    name = _NAMES[dtypes.NAMES.index(array.dtype.name)]
    text = json.dumps({KEY: {"dtype": name, "shape": array.shape, "data_offsets": [0, array.nbytes]}}).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    write_elements(file, array)
