"""Save results, or print them."""

from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from tilefold.cli import files, formats
from tilefold.cli.formats.fits.headers import Lineage
from tilefold.dtypes import Array


def check_outputs(*paths: Path | None) -> None:
    files.check_targets(paths, formats.WRITERS)
    if any(path and path.suffix.lower() in formats.FITS.suffixes for path in paths):
        formats.fits.library()


class Result(NamedTuple):
    array: Array
    lineage: Lineage
    path: Path | None
    label: str = ""


def deliver(*results: Result) -> None:
    """Save each result that has a path, and print the others."""

    def save(result: Result, path: Path, file: IO[bytes]) -> None:
        files.check_room(path, result.array.nbytes)
        formats.WRITERS[path.suffix.lower()](file, result.array, result.lineage)

    files.write({result.path: partial(save, result, result.path) for result in results if result.path})
    for result in results:
        if not result.path:
            print(f"{result.label}{result.array[()]!s}")
