"""`tilefold filter`: the median filter of an array in a file."""

from typing import Annotated

import typer

import tilefold
from tilefold.cli import parsing
from tilefold.cli.arguments import File, MaskHdu, Output
from tilefold.cli.formats.fits.headers import Lineage
from tilefold.cli.inputs import FileOptions, Source, with_file_options
from tilefold.cli.results import Result, check_outputs, deliver


@with_file_options
def filter(
    options: FileOptions,
    file: File,
    size: Annotated[str, typer.Option(metavar="N", help="Such as 5, or 3x5 for one along each axis.")],
    axis: Annotated[list[str] | None, typer.Option(metavar="AXES", help="Such as 0 or 1,2. Default: all.")] = None,
    edges: Annotated[str, typer.Option(metavar="NAME", help="reflect, mirror, nearest, wrap or shrink.")] = "reflect",
    output: Output = None,
    mask_hdu: MaskHdu = None,
) -> None:
    """Replace each element by the median of those around it, ignoring NaN."""
    sizes, axes = parsing.parse_shape(size, "--size"), parsing.parse_axes(axis)
    check_outputs(output)
    source = Source(options.read([file], mask_hdu, masked=1))
    whole = tuple(slice(0, length) for length in source.shape)
    given = source[whole], sizes[0] if len(sizes) == 1 else sizes
    found = tilefold.median_filter(*given, axes=axes, edges=edges.strip(), where=source.where(whole))
    del given  # Windows cannot replace a file that is mapped
    deliver(Result(found, Lineage(source.headers, range(len(source.shape))), output))
