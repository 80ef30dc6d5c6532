"""The commands that run an operator on files."""

import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import tilefold
from tilefold.cli import files
from tilefold.modes import as_mode

File = Annotated[Path, typer.Argument(help="A .npy file.")]
Output = Annotated[Path | None, typer.Option("-o", "--output", help="Save to this .npy file instead of printing.")]
Axes = Annotated[
    list[str] | None, typer.Option("--axis", metavar="AXES", help="Axes to reduce, such as 0, -1 or 0,2. Default: all.")
]
KeepDims = Annotated[bool, typer.Option("--keepdims", help="Keep each reduced axis, with length 1.")]


def _parse_axes(texts: list[str] | None) -> tuple[int, ...] | None:
    if not texts:
        return None
    words = [word for text in texts for word in re.split(r"\s*,\s*|\s+", text.strip("()[], "))]
    if not all(re.fullmatch(r"[+-]?[0-9]{1,9}", word) for word in words):
        raise ValueError(f"--axis takes whole numbers, such as 0, -1 or 0,2, not {' '.join(texts)!r}")
    return tuple(map(int, words))


def _deliver(*results: tuple[str, Any, Path | None]) -> None:
    """Save each (label, result, path) that has a path, and print the others."""
    files.write({path: np.asarray(result) for _, result, path in results if path})
    for label, result, path in results:
        if not path:
            print(f"{label}{result!s}")


def reduce(
    mode: Annotated[str, typer.Argument(help="mean, max, min, prod, sum, sumsquare, asum or l2norm, or 0 to 7.")],
    file: File,
    axis: Axes = None,
    output: Output = None,
    keepdims: KeepDims = False,
    skipna: Annotated[bool, typer.Option("--skipna", help="Ignore NaN.")] = False,
) -> None:
    """Reduce an array in one of eight modes."""
    chosen = as_mode(int(mode) if mode.isdecimal() else mode)
    files.check_targets([output])
    result = tilefold.reduce(files.read(file), chosen, _parse_axes(axis), keepdims=keepdims, skipna=skipna)
    _deliver(("", result, output))


def nanmedian(file: File, axis: Axes = None, output: Output = None, keepdims: KeepDims = False) -> None:
    """The median, ignoring NaN. Of an even count, the mean of the two middles."""
    files.check_targets([output])
    _deliver(("", tilefold.nanmedian(files.read(file), _parse_axes(axis), keepdims=keepdims), output))


def nanmedian_dim(
    file: File,
    axis: Annotated[
        list[str] | None, typer.Option("--axis", "--dim", metavar="AXIS", help="The one axis to reduce. Default: -1.")
    ] = None,
    output: Output = None,
    indices: Annotated[Path | None, typer.Option(help="Save the indices to this .npy file.")] = None,
    keepdims: KeepDims = False,
) -> None:
    """The lower median along one axis and its index, ignoring NaN."""
    dim, *others = _parse_axes(axis) or (-1,)
    if others:
        raise ValueError(f"nanmedian-dim takes one axis, not {(dim, *others)}; nanmedian takes several")
    files.check_targets([output, indices])
    result = tilefold.nanmedian_dim(files.read(file), dim, keepdims)
    _deliver(("values:\n", result.values, output), ("indices:\n", result.indices, indices))


def partadd(a: File, b: File, output: Output = None) -> None:
    """Add two matrices where both have an element, and copy the larger elsewhere."""
    files.check_targets([output])
    _deliver(("", tilefold.partadd(files.read(a), files.read(b)), output))
