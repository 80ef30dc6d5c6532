"""The commands that run an operator on files."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import tilefold
from tilefold.api.medians import as_quantiles
from tilefold.cli import files, formats, parsing, streaming
from tilefold.cli.inputs import FileOptions, Source, with_file_options
from tilefold.dtypes import Array, DType, supported
from tilefold.modes import QuantileMethod, as_method
from tilefold.ops import median as medians
from tilefold.ops import reduce as reductions
from tilefold.ops.partadd import larger_first

_FORMATS = ".npy, .npz, .safetensors, FITS or raw"
Files = Annotated[list[Path], typer.Argument(help=f"{_FORMATS}. Several are stacked along a new first axis.")]
File = Annotated[Path, typer.Argument(help=f"{_FORMATS}.")]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", help="Save as .npy, .safetensors, .fits or raw .bin instead of printing."),
]
Axes = Annotated[
    list[str] | None,
    typer.Option("--axis", metavar="AXES", help="Such as 0, -1 or 0,2. Default: all of one file, or down a stack."),
]
KeepDims = Annotated[bool, typer.Option("--keepdims", help="Keep each reduced axis, with length 1.")]
ResultType = Annotated[str | None, typer.Option("--dtype", metavar="TYPE", help="The result's type, such as fp32.")]


def _check_outputs(*paths: Path | None) -> None:
    files.check_targets(paths, formats.WRITERS)
    if any(path and path.suffix.lower() in formats.FITS.suffixes for path in paths):
        formats.fits.library()


def _deliver(header: Any, *results: tuple[str, Array, Path | None]) -> None:
    """Save each (label, result, path) that has a path, and print the others."""

    def save(result: Array, path: Path, file: Any) -> None:
        formats.WRITERS[path.suffix.lower()](file, result, header)

    files.write({path: partial(save, result, path) for _, result, path in results if path})
    for label, result, path in results:
        if not path:
            print(f"{label}{result[()]!s}")


def _axes(texts: list[str] | None, paths: list[Path]) -> tuple[int, ...] | None:
    return parsing.parse_axes(texts) or ((0,) if len(paths) > 1 else None)


def _result_type(text: str | None) -> DType | None:
    return None if text is None else parsing.parse_type(text, "--dtype")


def _run(
    options: FileOptions, paths: list[Path], request: reductions.Request | medians.Request, output: Path | None
) -> None:
    _check_outputs(output)
    source = Source(options.read(paths))
    _deliver(source.header_after(request.axis), ("", streaming.compute(source, request)[0], output))


@with_file_options
def reduce(
    options: FileOptions,
    mode: Annotated[str, typer.Argument(help="mean, max, min, prod, sum, sumsquare, asum or l2norm, or 0 to 7.")],
    file: Files,
    axis: Axes = None,
    output: Output = None,
    keepdims: KeepDims = False,
    dtype: ResultType = None,
    skipna: Annotated[bool, typer.Option("--skipna", help="Ignore NaN.")] = False,
) -> None:
    """Reduce an array in one of eight modes."""
    request = reductions.Request(parsing.parse_mode(mode), _axes(axis, file), keepdims, _result_type(dtype), skipna)
    _run(options, file, request, output)


@with_file_options
def nanmedian(
    options: FileOptions,
    file: Files,
    axis: Axes = None,
    output: Output = None,
    keepdims: KeepDims = False,
    dtype: ResultType = None,
) -> None:
    """The median, ignoring NaN. Of an even count, the mean of the two middles."""
    _run(
        options,
        file,
        medians.Request(_axes(axis, file), keepdims, True, QuantileMethod.MIDPOINT, _result_type(dtype)),
        output,
    )


@with_file_options
def nanquantile(
    options: FileOptions,
    file: Files,
    q: Annotated[list[str], typer.Option("-q", "--q", metavar="Q", help="Such as 0.5, 0.1,0.9 or 90%.")],
    axis: Axes = None,
    method: Annotated[str, typer.Option(help="linear, lower, higher, nearest or midpoint.")] = "linear",
    output: Output = None,
    keepdims: KeepDims = False,
    dtype: ResultType = None,
) -> None:
    """Quantiles, ignoring NaN. Several make the result's first axis."""
    quantiles = as_quantiles(parsing.parse_quantiles(q))
    request = medians.Request(_axes(axis, file), keepdims, True, as_method(method), _result_type(dtype), *quantiles)
    _run(options, file, request, output)


def one_axis(axes: tuple[int, ...] | None) -> int:
    dim, *others = axes or (-1,)
    if others:
        raise ValueError(f"a median with indices takes one axis, not {(dim, *others)}")
    return dim


@with_file_options
def nanmedian_dim(
    options: FileOptions,
    file: Files,
    axis: Annotated[
        list[str] | None,
        typer.Option("--axis", "--dim", metavar="AXIS", help="One axis. Default: -1 of one file, or down a stack."),
    ] = None,
    output: Output = None,
    indices: Annotated[Path | None, typer.Option(help="Save the indices to this file.")] = None,
    keepdims: KeepDims = False,
) -> None:
    """The lower median along one axis and its index, ignoring NaN."""
    request = medians.Request(one_axis(_axes(axis, file)), keepdims, True, QuantileMethod.LOWER)
    _check_outputs(output, indices)
    source = Source(options.read(file))
    values, places = streaming.compute(source, request)
    _deliver(source.header_after(request.axis), ("values:\n", values, output), ("indices:\n", places, indices))


@with_file_options
def partadd(options: FileOptions, a: File, b: File, output: Output = None) -> None:
    """Add two matrices where both have an element, and copy the larger elsewhere."""
    _check_outputs(output)
    stored = options.read([a, b])
    first, second = (file[()] for file in stored)
    out = streaming.new_result(larger_first(first, second)[0].shape, supported(first.dtype))
    _deliver(stored[0].header, ("", tilefold.partadd(first, second, out=out), output))
