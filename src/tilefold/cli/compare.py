"""`tilefold compare`: judge a result by an expected one, or by the true result of an operator."""

import json
import math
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
from tilefold.cli.source import Source
from tilefold.dtypes import Array, is_float, supported
from tilefold.testing import comparison, report
from tilefold.testing.plot import ErrorMap
from tilefold.testing.truth import with_ties_resolved

_one_file = partial(typer.Argument, callback=wildcards.expand_to_one)
_tolerance = partial(typer.Option, rich_help_panel="Tolerance (default: 1 ulp; integers exact)", show_default=False)
_truth = partial(typer.Option, rich_help_panel="The true result", show_default=False)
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


def _common_shape(actual: Stored, shape: tuple[int, ...], is_shaped: bool, origin: str) -> tuple[int, ...]:
    """Axes of length 1 do not count, and a raw file with no shape takes the other's."""
    ours, theirs = ([size for size in sizes if size != 1] for sizes in (actual.shape, shape))
    if ours != theirs and ((actual.is_shaped and is_shaped) or math.prod(ours) != math.prod(theirs)):
        hint = "" if actual.is_shaped else f"; it was read as {actual.dtype}, which --actual-dtype can change"
        raise ValueError(f"{actual.path} has shape {actual.shape}, but {origin} has shape {shape}{hint}")
    return actual.shape if actual.is_shaped else shape


@with_file_options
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
    skipna: Annotated[bool, _truth("--skipna", help="The reduction ignores NaN.")] = False,
    accumulate: Annotated[
        str | None, _truth(metavar="TYPE", help="Judge by what orders of addition give in this accumulator.")
    ] = None,
    chain: Annotated[
        int | None, _truth(min=0, metavar="N", help="Leave out orders with more additions in a row.")
    ] = None,
    indices: Annotated[bool, _truth("--indices", help="ACTUAL has a median's indices; ties pass.")] = False,
    tile: Annotated[str | None, typer.Option(metavar="SHAPE", help="Name the first bad tile of this shape.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Save a .png map of the errors.")] = None,
    actual_dtype: Annotated[str | None, _own(metavar="TYPE")] = None,
    actual_shape: Annotated[str | None, _own(metavar="SHAPE")] = None,
    expected_dtype: Annotated[str | None, _own(metavar="TYPE")] = None,
    expected_shape: Annotated[str | None, _own(metavar="SHAPE")] = None,
    input_dtype: Annotated[str | None, _own(metavar="TYPE")] = None,
    input_shape: Annotated[str | None, _own(metavar="SHAPE")] = None,
) -> int:
    """Say whether and where a result is wrong. Exit status: 0 equal, 1 different, 2 unusable, 3 inconclusive."""
    if (expected is None) == (op is None) or ((op or indices) and not inputs):
        raise ValueError("give either EXPECTED, or --op with --input; for indices, EXPECTED also takes --input")
    if (op is None and (accumulate or skipna or (axis and not inputs))) or (chain is not None and not accumulate):
        raise ValueError("--accumulate and --skipna need --op, --axis needs --input, and --chain needs --accumulate")
    files.check_targets([plot], [".png"])
    files.check_not_inputs(plot, filter(None, [actual, expected, *(inputs or [])]))
    axes = parsing.parse_axes(axis) or ((0,) if inputs and len(inputs) > 1 else None)
    stored = _read(
        options,
        {
            "actual": ([actual], actual_dtype, actual_shape),
            "expected": ([expected] if expected else [], expected_dtype, expected_shape),
            "input": (inputs or [], input_dtype, input_shape),
        },
    )
    (ours,), sources, notes, judgement = stored["actual"], stored["input"], [], None
    tolerance = comparison.Tolerance(ulps, rtol, atol, not nan_differs)
    tiling = None if tile is None else parsing.parse_shape(tile, "--tile")
    if axes and not all(source.is_shaped for source in sources) and len(sources) == 1:
        raise ValueError(f"--axis needs the shape of {sources[0].path}; give --input-shape")
    if op is None:
        (theirs,) = stored["expected"]
        units.check_same([ours.header, theirs.header])
        true, indices = theirs[()], bool(inputs)
        shape = _common_shape(ours, theirs.shape, theirs.is_shaped, str(expected))
    else:
        accumulator = None if accumulate is None else parsing.parse_type(accumulate, "--accumulate")
        operation = oracle.Operation(op.lower().replace("_", "-"), axes, skipna, accumulator, chain)
        if indices and not operation.has_indices:
            raise ValueError(f"--indices needs --op nanmedian-dim or median-dim, not {op}")
        indices |= operation.has_indices and not is_float(supported(ours.dtype)) and is_float(Source(sources).dtype)
        true = operation.true_results(sources, supported(ours.dtype))[indices]
        shape = _common_shape(ours, true.shape, True, f"the true {op}")
        judgement = operation.judgement(sources, ours[()].reshape(shape), true, tolerance)
    result: Any = ours[()].reshape(shape)
    true = true.reshape(shape)
    if indices and true.size:
        source = Source(sources)
        whole = tuple(slice(0, size) for size in source.shape)
        visible = source.where(whole)
        true = with_ties_resolved(result, true, source[whole], one_axis(axes), None if visible is None else ~visible)
        notes = ["indices: any that holds the median's value passes"]
    if (hidden := _hidden_in_any([ours, *stored["expected"]], shape)) is not None:
        result, true = (np.where(hidden, values.dtype.type(0), values) for values in (result, true))
        notes.append(f"masks: {np.count_nonzero(hidden)} hidden elements are not compared")
        if judgement:
            judgement = judgement._replace(
                explained=judgement.explained | hidden, inconclusive=judgement.inconclusive & ~hidden
            )
    picture = ErrorMap(shape) if plot else None
    found = comparison.compare(result, true, tolerance, tiling, judgement, picture and picture.add)
    found.notes = notes
    if plot and picture:
        files.write({plot: partial(picture.save, found)})
    print(json.dumps(report.as_data(found), indent=2) if as_json else report.as_text(found))
    return int(found.verdict)
