"""The arguments that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

from tilefold.cli import wildcards

_FORMATS = ".npy, .npz, .safetensors, FITS or raw"
Files = Annotated[
    list[Path],
    typer.Argument(
        callback=wildcards.expand, metavar="FILE", help=f"{_FORMATS}. Several are stacked along a new first axis."
    ),
]
File = Annotated[Path, typer.Argument(callback=wildcards.expand_to_one, help=f"{_FORMATS}.")]
Output = Annotated[
    Path | None,
    typer.Option(
        "-o", "--output", metavar="FILE", help="Save as .npy, .safetensors, .fits or raw .bin instead of printing."
    ),
]
Axes = Annotated[
    list[str] | None,
    typer.Option("--axis", metavar="AXES", help="Such as 0, -1 or 0,2. Default: all of one file, or down a stack."),
]
OneAxis = Annotated[
    list[str] | None,
    typer.Option("--axis", "--dim", metavar="AXIS", help="One axis. Default: -1 of one file, or down a stack."),
]
KeepDims = Annotated[bool, typer.Option("--keepdims", help="Keep each reduced axis, with length 1.")]
FillValue = Annotated[
    str | None, typer.Option("--fill-value", metavar="NUMBER", help="The result where masks and NaN leave nothing.")
]
ResultType = Annotated[str | None, typer.Option("--dtype", metavar="TYPE", help="The result's type, such as fp32.")]


def one_axis(axes: tuple[int, ...] | None) -> int:
    dim, *others = axes or (-1,)
    if others:
        raise ValueError(f"this command takes one axis, not {(dim, *others)}")
    return dim
