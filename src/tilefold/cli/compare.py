"""`tilefold compare`: judge a result by an expected one, or by the true result of an operator."""

import inspect
import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from tilefold.cli import files, formats, oracle, parsing, wildcards
from tilefold.cli.arguments import one_axis
from tilefold.cli.formats.fits import units
from tilefold.cli.formats.stored import Stored
from tilefold.cli.inputs import FileOptions, check_bits_were_used, with_file_options
from tilefold.cli.scratch import Spool
from tilefold.cli.source import InputFiles
from tilefold.core.statistic import Numbers, Option
from tilefold.dtypes import Array, supported
from tilefold.testing import comparison, report
from tilefold.testing.blur import blurred
from tilefold.testing.comparison import Doubt
from tilefold.testing.plot import ErrorMap

_one_file = partial(typer.Argument, callback=wildcards.expand_to_one)
_tolerance = partial(
    typer.Option, rich_help_panel="Tolerance (default: 1 ulp, or none for exact results)", show_default=False
)
_truth = partial(typer.Option, rich_help_panel="The true result", show_default=False)
_of_operator = partial(typer.Option, rich_help_panel="The operator's own options", show_default=False)
_own = partial(typer.Option, rich_help_panel="One raw file's own type and shape")


def _read(options: FileOptions, roles: dict[str, tuple[list[Path], str | None, str | None]]) -> dict[str, list[Stored]]:
    """Each role has its files, and its own type and shape."""
    every_path = [path for paths, *_ in roles.values() for path in paths]
    # --mask-hdu is for the operator's inputs, which come last, or else for both results.
    operands = range(len(every_path) - len(roles["input"][0]), len(every_path))
    described = options.inputs(every_path, data=operands or None)
    inputs, spool = iter(described), Spool()
    stored: dict[str, list[Stored]] = {role: [] for role in roles}
    for role, (paths, dtype, shape) in roles.items():
        own = [next(inputs) for _ in paths]
        if (dtype or shape) and not any(file.format is formats.RAW for file in own):
            raise ValueError(f"--{role}-dtype and --{role}-shape describe a raw file, and the {role} is not one")
        for file in own:
            chosen = file.choices
            chosen = chosen._replace(dtype=parsing.parse_type(dtype, f"--{role}-dtype")) if dtype else chosen
            chosen = chosen._replace(shape=parsing.parse_shape(shape, f"--{role}-shape")) if shape else chosen
            try:
                stored[role] += file._replace(choices=chosen).read(spool)
            except ValueError as error:
                is_raw = file.format is formats.RAW and "not read" not in str(error)
                hint = f"; each file can have its own, as in --{role}-dtype and --input-shape"
                raise ValueError(f"{error}{hint * is_raw}") from None
    check_bits_were_used(described, [array for arrays in stored.values() for array in arrays])
    return stored


def _hidden_in_any(results: list[Stored], shape: tuple[int, ...]) -> Array | None:
    masks = [hidden.reshape(shape) for result in results if (hidden := result.hidden()) is not None]
    return np.logical_or.reduce(masks) if masks else None


def _made_right_where_hidden(actual: Stored, true: Array) -> Array:
    """A dump is also judged as a whole, and what lies under its mask must not sway that."""
    values, hidden = actual[()].reshape(true.shape), _hidden_in_any([actual], true.shape)
    with np.errstate(all="ignore"):
        return values if hidden is None else np.where(hidden, true.astype(values.dtype), values)


def _common_shape(actual: Stored, shape: tuple[int, ...], is_shaped: bool, origin: str) -> tuple[int, ...]:
    """Axes of length 1 do not count, and a raw file with no shape takes the other's."""
    ours, theirs = ([size for size in sizes if size != 1] for sizes in (actual.shape, shape))
    if ours != theirs and ((actual.is_shaped and is_shaped) or math.prod(ours) != math.prod(theirs)):
        hint = "" if actual.is_shaped else f"; it was read as {actual.dtype}, which --actual-dtype can change"
        raise ValueError(f"{actual.path} has shape {actual.shape}, but {origin} has shape {shape}{hint}")
    return actual.shape if actual.is_shaped else shape


def _parameter_for(option: Option) -> inspect.Parameter:
    """Its default says that it was not typed, so that the operator's own default applies."""
    flags = [f"--{option.name.replace('_', '-')}"]
    if len(option.name) == 1:
        flags.insert(0, f"-{option.name}")
    takers = oracle.takers_of(option.name)
    summary = f"{option.summary} For {', '.join(takers)}." if len(takers) < 5 else option.summary
    annotation: object
    if option.kind is bool:
        annotation = Annotated[bool | None, _of_operator(*flags, help=summary)]
    elif option.kind is Numbers:
        annotation = Annotated[list[str] | None, _of_operator(*flags, metavar="NUMBERS", help=summary)]
    else:
        metavar = "NAME" if option.kind is str else "NUMBER"
        annotation = Annotated[str | None, _of_operator(*flags, metavar=metavar, help=summary)]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=None)


def _with_operators_options(command: Callable[..., int]) -> Callable[..., int]:
    """Typer sees each option in the table of statistics, in place of the command's `**` parameter."""
    *own, _ = inspect.signature(command).parameters.values()
    every = [*own, *map(_parameter_for, oracle.OPTIONS.values())]
    command.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
    return command


@with_file_options
@_with_operators_options
def compare(
    options: FileOptions,
    actual: Annotated[Path, _one_file(help="The result to judge.")],
    expected: Annotated[Path | None, _one_file(help="What it should be. Leave it out with --op.")] = None,
    ulps: Annotated[float | None, _tolerance(help="Units in the last place.")] = None,
    rtol: Annotated[float | None, _tolerance(help="Relative to the expected value.")] = None,
    atol: Annotated[float | None, _tolerance(help="Absolute.")] = None,
    nan_differs: Annotated[bool, _tolerance("--nan-differs", help="A NaN fails even where one is expected.")] = False,
    op: Annotated[str | None, _truth(metavar="NAME", help=f"{oracle.NAMES}.")] = None,
    inputs: Annotated[
        list[Path] | None, _truth("--input", metavar="FILE", callback=wildcards.expand, help="The operator's input.")
    ] = None,
    axis: Annotated[list[str] | None, _truth("--axis", "--dim", metavar="AXES", help="Its axes.")] = None,
    weights: Annotated[
        Path | None, _of_operator(metavar="FILE", callback=wildcards.expand_to_one, help="The weights of an average.")
    ] = None,
    accumulate: Annotated[
        str | None, _truth(metavar="TYPE", help="Judge by what orders of addition give in this accumulator.")
    ] = None,
    chain: Annotated[
        int | None, _truth(min=0, metavar="N", help="Leave out orders with more additions in a row.")
    ] = None,
    indices: Annotated[bool, _truth("--indices", help="ACTUAL has the indices, not the values; ties pass.")] = False,
    tile: Annotated[str | None, typer.Option(metavar="SHAPE", help="Name the first bad tile of this shape.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Save a .png map of the errors.")] = None,
    actual_dtype: Annotated[str | None, _own(metavar="TYPE")] = None,
    actual_shape: Annotated[str | None, _own(metavar="SHAPE")] = None,
    expected_dtype: Annotated[str | None, _own(metavar="TYPE")] = None,
    expected_shape: Annotated[str | None, _own(metavar="SHAPE")] = None,
    input_dtype: Annotated[str | None, _own(metavar="TYPE")] = None,
    input_shape: Annotated[str | None, _own(metavar="SHAPE")] = None,
    weights_dtype: Annotated[str | None, _own(metavar="TYPE")] = None,
    weights_shape: Annotated[str | None, _own(metavar="SHAPE")] = None,
    **operators_options: Any,
) -> int:
    """Say whether and where a result is wrong. Exit status: 0 equal, 1 different, 2 unusable, 3 inconclusive."""
    if (expected is None) == (op is None) or ((op or indices) and not inputs):
        raise ValueError("give either EXPECTED, or --op with --input; for indices, EXPECTED also takes --input")
    given = {name: value for name, value in operators_options.items() if value is not None}
    if op is None and (accumulate or weights or given):
        raise ValueError("--accumulate and an operator's own options, such as --skipna, need --op")
    if (axis and not inputs) or (chain is not None and not accumulate):
        raise ValueError("--axis needs --input, and --chain needs --accumulate")
    files.check_targets([plot], [".png"])
    files.check_not_inputs(plot, filter(None, [actual, expected, weights, *(inputs or [])]))
    axes = parsing.parse_axes(axis) or ((0,) if inputs and len(inputs) > 1 else None)
    stored = _read(
        options,
        {
            "actual": ([actual], actual_dtype, actual_shape),
            "expected": ([expected] if expected else [], expected_dtype, expected_shape),
            "weights": ([weights] if weights else [], weights_dtype, weights_shape),
            "input": (inputs or [], input_dtype, input_shape),
        },
    )
    (ours,), sources, notes, judgement = stored["actual"], stored["input"], [], None
    tolerance = comparison.Tolerance(ulps, rtol, atol, not nan_differs)
    tiling = None if tile is None else parsing.parse_shape(tile, "--tile")
    if axes and not all(source.is_shaped for source in sources) and len(sources) == 1:
        raise ValueError(f"--axis needs the shape of {sources[0].path}; give --input-shape")
    axes_of_indices: tuple[int, ...] | None
    if op is None:
        (theirs,) = stored["expected"]
        units.check_same([ours.header, theirs.header])
        true = theirs[()]
        shape = _common_shape(ours, theirs.shape, theirs.is_shaped, str(expected))
        axes_of_indices = (one_axis(axes),) if inputs else None
    else:
        operation = oracle.operation_for(op, sources, next(iter(stored["weights"]), None), axes, given)
        dtype = supported(ours.dtype)
        axes_of_indices = operation.reduced_axes if operation.holds_indices(dtype, indices) else None
        true = operation.true_values(dtype) if axes_of_indices is None else operation.true_indices()
        shape = _common_shape(ours, true.shape, True, f"the true {op}")
        if accumulate is not None:
            accumulator = parsing.parse_type(accumulate, "--accumulate")
            judged = _made_right_where_hidden(ours, true.reshape(shape))
            judgement = operation.judgement(accumulator, chain, judged, true, tolerance)
        if accumulate is not None or operation.has_one_right_answer:
            tolerance = tolerance.or_exact()
    result: Any = ours[()].reshape(shape)
    true = true.reshape(shape)
    if axes_of_indices is not None and true.size:
        true = oracle.with_ties(result, true, InputFiles(sources), axes_of_indices)
        notes = ["indices: any that holds the same value passes"]
    doubts = judgement.doubts if judgement else {}
    if (hidden := _hidden_in_any([ours, *stored["expected"]], shape)) is not None:
        if hidden.size and hidden.all():
            raise ValueError("masks hide every element, so there is nothing to compare; --mask-hdu none ignores them")
        result, true = (np.where(hidden, values.dtype.type(0), values) for values in (result, true))
        notes.append(f"masks: {np.count_nonzero(hidden)} hidden elements are not compared")
        doubts = {doubt: touched & ~hidden for doubt, touched in doubts.items()}
        if judgement:
            judgement = judgement._replace(explained=judgement.explained | hidden)
    picture = ErrorMap(shape) if plot else None
    found = comparison.compare(result, true, tolerance, tiling, judgement, picture and picture.add)
    if op is not None and not found.different and (is_off := blurred(result, true, tolerance, hidden)) is not None:
        doubts = doubts | {Doubt.BLURRED: is_off}
    found.doubts = {doubt: touched for doubt, touched in doubts.items() if touched.any()}
    found.notes = notes
    if plot and picture:
        files.write({plot: partial(picture.save, found)})
    print(json.dumps(report.as_data(found), indent=2) if as_json else report.as_text(found))
    return int(found.verdict)
