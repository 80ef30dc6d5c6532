"""Choose a file's format: by its extension, in any letter case, or else by its first bytes."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

from tilefold.cli.formats import fits, npy, raw, safetensors
from tilefold.cli.formats.stored import Choices, Stored
from tilefold.dtypes import Array


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    magic: bytes | None
    read: Callable[[Path, IO[bytes], Choices], Stored]
    write: Callable[[IO[bytes], Array, Any], None] | None = None


_FITS_SUFFIXES = ".fits", ".fit", ".fts"
RAW = Format((".bin", ".raw", ".dat"), None, raw.read, raw.write)
FITS = Format(_FITS_SUFFIXES, b"SIMPLE  =", fits.read, fits.write)
_FORMATS = (
    Format((".npy",), b"\x93NUMPY", npy.read_npy, npy.write),
    Format((".npz",), None, npy.read_npz),
    Format((".safetensors",), None, safetensors.read, safetensors.write),
    FITS,
    Format((".fz", *(f"{suffix}.gz" for suffix in _FITS_SUFFIXES)), None, fits.read),
)
WRITERS = {suffix: known.write for known in (*_FORMATS, RAW) for suffix in known.suffixes if known.write}
_PICKLES = ".pkl", ".pickle", ".pt", ".pth"


def format_of(path: Path) -> Format:
    os.stat(path)
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file")
    if path.suffix.lower() in _PICKLES:
        raise ValueError(f"{path} is a pickle, and those are never loaded; save it as .safetensors or .npy")
    with path.open("rb") as file:
        start = file.read(16)
    named = [known for known in _FORMATS if path.name.lower().endswith(known.suffixes)]
    return next(iter(named + [known for known in _FORMATS if known.magic and start.startswith(known.magic)]), RAW)


def read(path: Path, choices: Choices) -> Stored:
    with path.open("rb") as file:
        return format_of(path).read(path, file, choices)
