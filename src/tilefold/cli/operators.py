"""The commands that run an operator on files."""

from functools import partial
from pathlib import Path
from typing import IO, Annotated, NamedTuple

import typer

import tilefold
from tilefold.cli import files, formats, parsing, streaming, wildcards
from tilefold.cli.formats.fits.headers import Lineage
from tilefold.cli.formats.stored import Stored
from tilefold.cli.inputs import FileOptions, Source, with_file_options
from tilefold.dtypes import Array, DType, supported
from tilefold.modes import QuantileMethod, ReduceMode, as_method
from tilefold.ops import median as medians
from tilefold.ops import reduce as reductions
from tilefold.ops.partadd import larger_first
from tilefold.ops.quantiles import as_quantiles

_FORMATS = ".npy, .npz, .safetensors, FITS or raw"
Files = Annotated[
    list[Path],
    typer.Argument(callback=wildcards.expand, help=f"{_FORMATS}. Several are stacked along a new first axis."),
]
File = Annotated[Path, typer.Argument(callback=wildcards.expand_to_one, help=f"{_FORMATS}.")]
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


class _Result(NamedTuple):
    array: Array
    lineage: Lineage
    path: Path | None
    label: str = ""


def _deliver(*results: _Result) -> None:
    """Save each result that has a path, and print the others."""

    def save(result: _Result, path: Path, file: IO[bytes]) -> None:
        files.check_room(path, result.array.nbytes)
        formats.WRITERS[path.suffix.lower()](file, result.array, result.lineage)

    files.write({result.path: partial(save, result, result.path) for result in results if result.path})
    for result in results:
        if not result.path:
            print(f"{result.label}{result.array[()]!s}")


def _lineage(source: Source, request: streaming.Request) -> Lineage:
    outcome = streaming.outcome_of(source, request)
    axes = [*(None for _ in outcome.leading), *source.file_axes_after(outcome.axes, request.keepdims)]
    changes_unit = isinstance(request, reductions.Request) and request.mode in (ReduceMode.SUMSQUARE, ReduceMode.PROD)
    return Lineage(source.headers, axes, keeps_unit=not changes_unit)


def _axes(texts: list[str] | None, paths: list[Path]) -> tuple[int, ...] | None:
    return parsing.parse_axes(texts) or ((0,) if len(paths) > 1 else None)


def _result_type(text: str | None) -> DType | None:
    return None if text is None else parsing.parse_type(text, "--dtype")


def _run(
    options: FileOptions, paths: list[Path], request: reductions.Request | medians.Request, output: Path | None
) -> None:
    _check_outputs(output)
    source = Source(options.read(paths))
    _deliver(_Result(streaming.compute(source, request)[0], _lineage(source, request), output))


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
    lineage = _lineage(source, request)
    _deliver(
        _Result(values, lineage, output, "values:\n"),
        _Result(places, lineage._replace(keeps_unit=False), indices, "indices:\n"),
    )


def _partial_sum(a: Stored, b: Stored) -> Array:
    """The inputs are unmapped when this returns, so that the result can replace one."""
    first, second = a[()], b[()]
    out = streaming.new_result(larger_first(first, second)[0].shape, supported(first.dtype))
    tilefold.partadd(first, second, out=out)
    return out


@with_file_options
def partadd(options: FileOptions, a: File, b: File, output: Output = None) -> None:
    """Add two matrices where both have an element, and copy the larger elsewhere."""
    _check_outputs(output)
    stored = options.read([a, b])
    total = _partial_sum(*stored)
    _deliver(_Result(total, Lineage([file.header for file in stored], range(total.ndim)), output))
