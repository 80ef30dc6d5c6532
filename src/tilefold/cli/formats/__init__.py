"""Choose a file's format: by its extension, in any letter case, or else by its first bytes."""

import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from tilefold.cli.formats import foreign, npy, raw, safetensors
from tilefold.cli.formats.fits import reading as fits_reading
from tilefold.cli.formats.fits import writing as fits_writing
from tilefold.cli.formats.lineage import Lineage
from tilefold.cli.formats.stored import Choices, Damaged, Named, Stored, replace_elements
from tilefold.cli.messages import excerpt
from tilefold.cli.scratch import Spool
from tilefold.dtypes import Array


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    magic: bytes | None
    read: Callable[[Path, IO[bytes], Choices, Spool], list[Stored]]  # one array, unless the choices ask for more
    rewrite: Callable[[IO[bytes], Array, Stored], None]  # copies a file, with a new array for an old one
    write: Callable[[IO[bytes], Array, Lineage], None] | None = None
    read_all: Callable[[Path, IO[bytes], Choices, Spool], Named] | None = None  # if a file may hold several arrays


_FITS_SUFFIXES = ".fits", ".fit", ".fts"
_PACKED_FITS_SUFFIXES = ".fz", *(suffix + packed for suffix in _FITS_SUFFIXES for packed in (".gz", ".bz2"))
RAW = Format((".bin", ".raw", ".dat"), None, raw.read, replace_elements, raw.write)
FITS = Format(
    _FITS_SUFFIXES, b"SIMPLE  =", fits_reading.read, fits_writing.rewrite, fits_writing.write, fits_reading.read_all
)
_FORMATS = (
    Format((".npy",), b"\x93NUMPY", npy.read_npy, npy.rewrite_npy, npy.write),
    Format((".npz",), None, npy.read_npz, npy.rewrite_npz, read_all=npy.read_all_of_npz),
    Format((".safetensors",), None, safetensors.read, replace_elements, safetensors.write, safetensors.read_all),
    FITS,
    Format(_PACKED_FITS_SUFFIXES, None, fits_reading.read, fits_writing.rewrite, read_all=fits_reading.read_all),
)
WRITERS = {suffix: known.write for known in (*_FORMATS, RAW) for suffix in known.suffixes if known.write}
_PICKLES = ".pkl", ".pickle", ".pt", ".pth"


def format_of(path: Path) -> Format:
    if not stat.S_ISREG(path.stat().st_mode):
        if folder_format := foreign.by_suffix(path):
            raise folder_format.refusal(path)
        raise ValueError(f"{path} is not a regular file")
    if path.suffix.lower() in _PICKLES:
        raise ValueError(f"{path} is a pickle, and those are never loaded; save it as .safetensors or .npy")
    for known in _FORMATS:
        if path.name.lower().endswith(known.suffixes):
            return known
    with path.open("rb") as file:
        start = file.read(16)
    return next((known for known in _FORMATS if known.magic and start.startswith(known.magic)), RAW)


class Input(NamedTuple):
    path: Path
    format: Format
    choices: Choices

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        """Every error names the file, and is short however much of a header it quotes."""
        with self.path.open("rb") as file:
            try:
                yield file
            except Damaged as error:
                raise ValueError(f"{self.path} is truncated or damaged: {excerpt(error)}") from error
            except (OSError, MemoryError) as error:
                raise OSError(f"cannot read {self.path}: {excerpt(error) or 'out of memory'}") from error
            except (ValueError, TypeError) as error:
                raise ValueError(excerpt(error, len(str(self.path)))) from error

    def read(self, spool: Spool) -> list[Stored]:
        with self._opened() as file:
            return self.format.read(self.path, file, self.choices, spool)

    def read_all(self, spool: Spool) -> Named:
        """Open every array, or those that the choices name, with no mask. A lone array is named after its file."""
        if self.format.read_all is None:
            return [(self.path.stem, array) for array in self.read(spool)]
        with self._opened() as file:
            return self.format.read_all(self.path, file, self.choices, spool)

    def rewrite(self, array: Array, old: Stored, file: IO[bytes]) -> None:
        """Write a copy of this file, in which `array` takes the place of `old`."""
        if self.format is RAW:
            replace_elements(file, array, old, self.choices.byte_order)
        else:
            self.format.rewrite(file, array, old)
