"""Save results, or print them."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from tilefold.cli import files, formats
from tilefold.cli.formats.fits.hdus import library
from tilefold.cli.formats.lineage import Lineage
from tilefold.cli.formats.stored import Stored
from tilefold.dtypes import Array


def is_fits(output: Path | None) -> bool:
    return output is not None and output.suffix.lower() in formats.FITS.suffixes


def check_outputs(*paths: Path | None) -> None:
    files.check_targets(paths, formats.WRITERS)
    if any(map(is_fits, paths)):
        library()


def check_nothing_is_lost(outputs: Iterable[Path | None], inputs: Sequence[Stored]) -> None:
    """An output may replace an input only if that file holds nothing else."""
    for output in filter(None, outputs):
        for stored in inputs:
            if stored.neighbours and files.is_same(stored.path, output):
                raise ValueError(
                    f"cannot write {output}: it is the input {stored.path}, whose {stored.neighbours} would be lost;"
                    " choose another name"
                )


def check_no_frame_is_lost(outputs: Iterable[Path | None], stacked: Sequence[Stored]) -> None:
    """A file among several is either an observation or, caught by a wildcard, the last run's result."""
    for output in filter(None, outputs):
        replaced = [frame for frame in stacked if files.is_same(frame.path, output)]
        if 0 < len(replaced) < len(stacked):
            raise ValueError(f"cannot write {output}: it is {replaced[0].path}, one of the frames; choose another name")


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
