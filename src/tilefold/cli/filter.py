"""`tilefold filter`: the median filter of an array in a file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import tilefold
from tilefold.cli import files, formats, parsing
from tilefold.cli.arguments import File, FillValue, Output
from tilefold.cli.formats.lineage import Lineage
from tilefold.cli.formats.stored import Stored
from tilefold.cli.inputs import FileOptions, read_images, with_file_options
from tilefold.cli.results import Result, check_nothing_is_lost, check_outputs, deliver, is_fits
from tilefold.dtypes import U8, Array


def _is_in_place(file: formats.Input, output: Path) -> bool:
    """A link whose name asks for another format gets that format instead."""
    if not files.is_same(file.path, output):
        return False
    return output.suffix.lower() == file.path.suffix.lower() or formats.format_of(output).read is file.format.read


def _filtered(image: Stored, median_filter: Callable[..., Array]) -> Array:
    """The image is unmapped when this returns, since Windows cannot replace a file that is mapped."""
    hidden = image.hidden()
    return median_filter(image[()], where=None if hidden is None else np.logical_not(hidden))


def _empty_windows(image: Stored, median_filter: Callable[..., Array]) -> Array | None:
    """Mark the windows of which the mask and NaN leave nothing, if the mask hides anything."""
    hidden = image.hidden()
    if hidden is None:
        return None
    is_valid = ~(hidden | np.isnan(image[()]))
    # A constant edge is valid too, and is 0 here as the valid elements are.
    return median_filter(np.zeros(image.shape, U8), where=is_valid, fill_value=1, edge_value=None).astype(bool)


@with_file_options
def filter(
    options: FileOptions,
    file: File,
    size: Annotated[str, typer.Option(metavar="N", help="Such as 5, or 3x5 for one along each axis.")],
    axis: Annotated[list[str] | None, typer.Option(metavar="AXES", help="Such as 0 or 1,2. Default: all.")] = None,
    edges: Annotated[
        str, typer.Option(metavar="NAME", help="reflect, mirror, nearest, wrap, constant or shrink.")
    ] = "reflect",
    edge_value: Annotated[str | None, typer.Option(metavar="X", help="With constant edges. Default: 0.")] = None,
    fill_value: FillValue = None,
    output: Output = None,
) -> None:
    """Replace each element by the median of those around it, ignoring NaN and masked pixels."""
    sizes = parsing.parse_shape(size, "--size")
    median_filter = partial(
        tilefold.median_filter,
        size=sizes[0] if len(sizes) == 1 else sizes,
        axes=parsing.parse_axes(axis),
        edges=edges.strip(),
        edge_value=None if edge_value is None else parsing.parse_number(edge_value, "--edge-value"),
        fill_value=None if fill_value is None else parsing.parse_number(fill_value, "--fill-value"),
    )
    (source,) = options.inputs([file])
    is_in_place = output is not None and _is_in_place(source, output)
    if output and is_in_place:
        files.check_targets([output], [output.suffix.lower()])
    else:
        check_outputs(output)
    ((image,),) = read_images([source])
    if output and is_in_place:
        files.write({output: partial(source.rewrite, _filtered(image, median_filter), image)})
    else:
        check_nothing_is_lost([output], [image])
        filtered = _filtered(image, median_filter)
        filled = _empty_windows(image, median_filter) if fill_value is not None and is_fits(output) else None
        deliver(Result(filtered, Lineage([image.header], range(filtered.ndim), filled=filled), output))
