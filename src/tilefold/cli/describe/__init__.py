"""`tilefold describe`: a row of counts and statistics for each array in some files."""

import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Annotated

import numpy as np
import typer

from tilefold.cli import files, formats
from tilefold.cli.arguments import Files
from tilefold.cli.describe import narrow, printing
from tilefold.cli.describe.rows import Row
from tilefold.cli.describe.summary import Summary, blocks_of
from tilefold.cli.formats import shards
from tilefold.cli.formats.stored import Stored
from tilefold.cli.inputs import FileOptions, with_file_options
from tilefold.cli.messages import complain, excerpt
from tilefold.cli.progress import progress
from tilefold.cli.scratch import Spool


class _Problems:
    """A file that cannot be read is reported, and the others are still described."""

    def __init__(self) -> None:
        self.count = 0

    def report(self, error: Exception) -> None:
        complain(error)
        self.count += 1

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, TypeError) as error:
            self.report(error)


def _files_in(paths: Sequence[Path], problems: _Problems) -> dict[Path, list[str]]:
    """List each readable file once, with the tensors that an index expects of it."""
    spellings: dict[str, Path] = {}
    expected: dict[Path, list[str]] = {}

    def add(path: Path, tensors: list[str]) -> None:
        formats.format_of(path)  # This raises if the file is missing.
        first_spelling = spellings.setdefault(os.path.abspath(path), path)
        expected.setdefault(first_spelling, []).extend(tensors)

    for path in paths:
        with problems.caught():
            if not shards.is_index(path):
                add(path, [])
                continue
            for name, tensors in shards.read_index(path).items():
                with problems.caught():
                    add(shards.shard_path(path, name), tensors)
    return expected


def _arrays_in(paths: Sequence[Path], options: FileOptions, problems: _Problems) -> list[tuple[str, Stored]]:
    expected = _files_in(paths, problems)
    spool = Spool()
    arrays = []
    for file in options.inputs(list(expected)) if expected else []:
        key = file.choices.key
        if key is not None and expected[file.path] and key not in expected[file.path]:
            continue  # Another shard has it.
        with problems.caught():
            named = file.read_all(spool)
            for name, array in named:
                if isinstance(array, Exception):
                    problems.report(array)
                else:
                    arrays.append((name, array))
            if key is None and (lacking := set(expected[file.path]) - {name for name, _ in named}):
                raise ValueError(f"{file.path} lacks what its index lists: {excerpt(', '.join(sorted(lacking)))}")
    if not arrays and not problems.count:
        raise ValueError(f"{paths[0]} holds no array" + (f" {options.key[0]!r}" if options.key else ""))
    return arrays


def _summary_of(array: Stored, advance: Callable[[], None]) -> Summary:
    """`advance` is called once for each of the array's blocks."""
    with np.errstate(invalid="ignore"):  # A signalling NaN is data like any other.
        if array.dtype.itemsize <= 2:
            return narrow.summary_of(array, advance)
        from tilefold.cli.describe import wide  # Loading the engine takes as long as a gigabyte of narrow types.

        return wide.summary_of(array, advance)


def _rows_of(arrays: Sequence[tuple[str, Stored]], problems: _Problems) -> list[Row]:
    rows = []
    with progress(sum(len(blocks_of(array)) for _, array in arrays), "Describing") as advance:
        for name, array in arrays:
            with problems.caught():
                type_name = array.bits_of or array.dtype.name
                rows.append(Row(name, str(array.path), type_name, array.shape, _summary_of(array, advance)))
    return rows


def _plotter(picture: Path, inputs: Sequence[Path]) -> Callable[[Sequence[Row], IO[bytes]], None]:
    """Find what would stop the plot before the work is done."""
    files.check_targets([picture], [".png"])
    files.check_not_inputs(picture, inputs)
    try:
        from tilefold.cli.describe import plot
    except ImportError as error:
        raise OSError("--plot needs matplotlib; install tilefold's `plot` extra, or pip install matplotlib") from error
    return plot.write


@with_file_options
def describe(
    options: FileOptions,
    file: Files,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list of rows, with every field.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with every field.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Also draw each array's magnitudes.")] = None,
) -> int:
    """Find NaN, infinities and outliers in every array of some files, or of a checkpoint's *.index.json."""
    if as_json and as_csv:
        raise ValueError("--json and --csv both print the rows; give one of them")
    if options.mask_hdu is not None or options.mask_bits is not None:
        raise ValueError("describe applies no mask, so it takes no --mask-hdu or --mask-bits; a mask gets its own row")
    write_plot = _plotter(plot, file) if plot else None
    problems = _Problems()
    rows = _rows_of(_arrays_in(file, options, problems), problems)

    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may have letters that the terminal lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    if as_json:
        printing.print_json(rows)
    elif as_csv:
        printing.print_csv(rows)
    elif rows:
        printing.print_table(rows)
    if plot and write_plot and rows:
        files.write({plot: partial(write_plot, rows)})
    return 2 if problems.count else 0
