"""Choose a file's format: by its extension, in any letter case, or else by its first bytes."""

import stat
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from tilefold.cli.formats import fits, npy, raw, safetensors
from tilefold.cli.formats.fits.headers import Lineage
from tilefold.cli.formats.stored import Choices, Damaged, Stored
from tilefold.cli.messages import excerpt
from tilefold.cli.scratch import Spool
from tilefold.dtypes import Array


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    magic: bytes | None
    read: Callable[[Path, IO[bytes], Choices, Spool], Stored]
    write: Callable[[IO[bytes], Array, Lineage], None] | None = None


_FITS_SUFFIXES = ".fits", ".fit", ".fts"
RAW = Format((".bin", ".raw", ".dat"), None, raw.read, raw.write)
FITS = Format(_FITS_SUFFIXES, b"SIMPLE  =", fits.read, fits.write)
_FORMATS = (
    Format((".npy",), b"\x93NUMPY", npy.read_npy, npy.write),
    Format((".npz",), None, npy.read_npz),
    Format((".safetensors",), None, safetensors.read, safetensors.write),
    FITS,
    Format((".fz", *(suffix + packed for suffix in _FITS_SUFFIXES for packed in (".gz", ".bz2"))), None, fits.read),
)
WRITERS = {suffix: known.write for known in (*_FORMATS, RAW) for suffix in known.suffixes if known.write}
_PICKLES = ".pkl", ".pickle", ".pt", ".pth"


def format_of(path: Path) -> Format:
    if not stat.S_ISREG(path.stat().st_mode):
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

    def read(self, spool: Spool) -> Stored:
        """Every error names the file, and is short however much of a header it quotes."""
        with self.path.open("rb") as file:
            try:
                return self.format.read(self.path, file, self.choices, spool)
            except Damaged as error:
                raise ValueError(f"{self.path} is truncated or damaged: {excerpt(error)}") from error
            except (OSError, MemoryError) as error:
                raise OSError(f"cannot read {self.path}: {excerpt(error) or 'out of memory'}") from error
            except (ValueError, TypeError) as error:
                raise ValueError(excerpt(error, len(str(self.path)))) from error
