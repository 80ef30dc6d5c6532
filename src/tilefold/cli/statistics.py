"""A command for each statistic, made from its declaration, and `tilefold reduce`."""

from collections.abc import Callable
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, cast

import numpy as np
import typer

from tilefold.cli import parsing, streaming
from tilefold.cli.arguments import Axes, Files, FillValue, KeepDims, OneAxis, Output, ResultType, one_axis
from tilefold.cli.formats.lineage import Lineage
from tilefold.cli.inputs import FileOptions, with_file_options
from tilefold.cli.results import Result, check_no_frame_is_lost, check_nothing_is_lost, check_outputs, deliver, is_fits
from tilefold.cli.source import InputFiles
from tilefold.core.call import Request, request_for
from tilefold.core.statistic import Numbers, Option, Scale, Statistic
from tilefold.dtypes import Array
from tilefold.stats import STATISTICS, by_mode
from tilefold.stats.weighted import can_be_weighted, with_weights

_Weights = Annotated[
    Path, typer.Option(metavar="FILE", help="An array in the shape of the reduced axes, or one that broadcasts.")
]
_Repeats = Annotated[
    Path | None, typer.Option(metavar="FILE", help="How many times each element counts. Its shape is as in average.")
]


def _flag(option: Option) -> str:
    return f"--{option.name.replace('_', '-')}"


def _parsed(option: Option, given: Any) -> object:
    if option.kind is Numbers:
        return parsing.parse_quantiles(given)
    if option.kind in (bool, str) or not isinstance(given, str):
        return given
    if option.kind is tuple:
        return parsing.parse_numbers(given, _flag(option))
    return None if given.strip().lower() == "none" else parsing.parse_number(given, _flag(option))


def parsed_options(statistic: Statistic, given: dict[str, Any]) -> dict[str, object]:
    """A choice of words that was left out is None, since its default may depend on whether there are weights."""
    stated = {name: value for name, value in given.items() if value is not None}
    return {own.name: _parsed(own, stated.get(own.name, own.default)) for own in statistic.all_options}


def _request(
    statistic: Statistic, is_stack: bool, axis: list[str] | None, keepdims: bool, given: dict[str, Any]
) -> Request:
    axes = parsing.parse_axes(axis) or ((0,) if is_stack else None)
    dtype = None if given.get("dtype") is None else parsing.parse_type(given["dtype"], "--dtype")
    values = parsed_options(statistic, given)
    return request_for(statistic, one_axis(axes) if statistic.takes_dim else axes, keepdims, dtype, **values)


def _filled(source: InputFiles, request: Request, results: list[Array]) -> Array:
    """Mark the results for which no element was left. Where there are indices, those results have -1."""
    if request.statistic.takes_dim:
        _, indices = results
        return indices < 0
    (counts,) = streaming.compute(source, request_for(STATISTICS["count"], request.axis, request.keepdims))
    return np.asarray(counts == 0)


def _run(
    statistic: Statistic,
    options: FileOptions,
    file: list[Path],
    axis: list[str] | None,
    output: Path | None,
    keepdims: bool = False,
    weights: Path | None = None,
    **given: Any,
) -> None:
    """`given` has the statistic's own options, and the paths of its further results."""
    if weights is not None:
        statistic = with_weights(statistic)
    request = _request(statistic, len(file) > 1, axis, keepdims, given)
    paths = [output, *(given[other.name] for other in statistic.outputs[1:])]
    check_outputs(*paths)
    opened = options.read([*file, *filter(None, [weights])], data=range(len(file)))
    check_nothing_is_lost(paths, opened)
    check_no_frame_is_lost(paths, opened[: len(file)])
    source = InputFiles(opened[: len(file)], opened[-1] if weights else None, request.axis)
    arrays = streaming.compute(source, request)
    leading = [None] * len(request.leading.shape if request.leading else ())
    axes = [*leading, *source.file_axes_after(request.axes(len(source.shape)), keepdims)]
    if statistic.leading_replaces_dim:
        arrays = [np.moveaxis(array, 0, cast(int, request.axis)) for array in arrays]
        axes = [
            None if axis in request.axes(len(source.shape)) else kept
            for axis, kept in enumerate(source.file_axes_after((), True))
        ] or [None]
    filled = None
    if given.get("fill_value") is not None and source.has_masks and is_fits(output):
        filled = _filled(source, request, arrays)
    results = []
    for declared, array, path in zip(statistic.outputs, arrays, paths, strict=True):
        keeps_unit = declared.scale in (Scale.SAME_RANGE, Scale.SAME_UNIT)
        lineage = Lineage(source.headers, axes, keeps_unit, filled if path is output else None)
        results.append(Result(array, lineage, path, f"{declared.name}:\n" if len(paths) > 1 else ""))
    deliver(*results)


def _parameter(name: str, annotation: object, default: object = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _parameter_for(option: Option) -> Parameter:
    name, flag, summary = option.name, _flag(option), option.summary
    flags, default = [f"-{name}"] * (len(name) == 1) + [flag], Parameter.empty if option.is_required else option.default
    if option.kind is Numbers:
        return _parameter(name, Annotated[list[str], typer.Option(*flags, metavar=name.upper(), help=summary)])
    if option.kind is bool:
        both = f"{flag}/--no-{flag[2:]}" if default else flag
        return _parameter(name, Annotated[bool, typer.Option(both, help=summary)], default)
    if option.kind is str:
        named = typer.Option(*flags, metavar="NAME", help=summary, show_default=str(default))
        return _parameter(name, Annotated[str | None, named], None)
    metavar = {int: "N", float: "NUMBER", tuple: "NUMBERS"}[option.kind]
    return _parameter(name, Annotated[str | None, typer.Option(*flags, metavar=metavar, help=summary)], default)


def command_for(statistic: Statistic) -> Callable[..., None]:
    def command(options: FileOptions, **arguments: Any) -> None:
        _run(statistic, options, **arguments)

    parameters = [
        _parameter("options", FileOptions),
        _parameter("file", Files),
        _parameter("axis", OneAxis if statistic.takes_dim else Axes, None),
        *map(_parameter_for, statistic.all_options),
        _parameter("output", Output, None),
    ]
    for other in statistic.outputs[1:]:
        path = typer.Option(metavar="FILE", help=f"Save the {other.name} to this file.")
        parameters.append(_parameter(other.name, Annotated[Path | None, path], None))
    parameters += [
        *[_parameter("keepdims", KeepDims, False)] * (not statistic.leading_replaces_dim),
        *[_parameter("weights", _Weights)] * statistic.takes_weights,
        *[_parameter("weights", _Repeats, None)] * can_be_weighted(statistic),
        *[_parameter("dtype", ResultType, None)] * statistic.takes_dtype,
    ]
    command.__signature__, command.__doc__ = Signature(parameters), f"{statistic.summary}."  # type: ignore[attr-defined]
    return with_file_options(command)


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
    fill_value: FillValue = None,
) -> None:
    """Reduce an array in one of the DSP's eight modes, by name or number."""
    statistic = by_mode(parsing.parse_mode(mode))
    if fill_value is not None and not statistic.takes("fill_value"):
        raise ValueError(f"--fill-value does not apply to {statistic.name}, which always has a result")
    _run(statistic, options, file, axis, output, keepdims, dtype=dtype, skipna=skipna, fill_value=fill_value)
