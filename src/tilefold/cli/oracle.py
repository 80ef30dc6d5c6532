"""The true result of an operator on input files, for `tilefold compare`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import tilefold
from tilefold.cli import parsing, streaming
from tilefold.cli.arguments import one_axis
from tilefold.cli.formats.stored import Stored
from tilefold.cli.partadd import visible_values
from tilefold.cli.source import InputFiles
from tilefold.cli.statistics import parsed_options
from tilefold.core.arguments import reduced_axes
from tilefold.core.call import Request, request_for, resolve
from tilefold.core.statistic import Scale, Statistic
from tilefold.dtypes import F64, Array, DType, is_float
from tilefold.modes import ReduceMode
from tilefold.stats import STATISTICS, by_mode
from tilefold.stats.reductions import ABSMAX
from tilefold.testing import verdicts
from tilefold.testing.comparison import Judgement, Tolerance
from tilefold.testing.truth import with_ties_resolved


def _has_one_result(statistic: Statistic) -> bool:
    """One element for each slice and its index count as one result, since a dump holds either."""
    further = [output.scale for output in statistic.outputs[1:]]
    return not further or (further == [Scale.INDEX] and statistic.leading is None)


def _dashed(name: str) -> str:
    return name.replace("_", "-")


OPERATORS = {_dashed(name): statistic for name, statistic in STATISTICS.items() if _has_one_result(statistic)}
NAMES = ", ".join([*OPERATORS, "partadd"])
OPTIONS = {option.name: option for statistic in OPERATORS.values() for option in statistic.all_options}
_MODES = {by_mode(mode): mode for mode in ReduceMode}


def _option_names(statistic: Statistic | None) -> set[str]:
    if statistic is None:
        return set()
    names = {option.name for option in statistic.all_options}
    return names | {"weights"} if statistic.takes_weights else names


def takers_of(option: str) -> list[str]:
    return [name for name, statistic in OPERATORS.items() if option in _option_names(statistic)]


def _statistic_named(text: str) -> Statistic | None:
    """None stands for partadd. One of the eight modes may also go by its number."""
    name = _dashed(text.strip().lower())
    if name in OPERATORS or name == "partadd":
        return OPERATORS.get(name)
    if name in map(_dashed, STATISTICS):
        raise ValueError(f"--op {name} has several results; save one with `tilefold {name}`, and give it as EXPECTED")
    try:
        return by_mode(parsing.parse_mode(name))
    except ValueError:
        raise ValueError(f"unknown --op {text!r}; the operators are {NAMES}") from None


def with_ties(actual: Array, expected: Array, source: InputFiles, axes: tuple[int, ...]) -> Array:
    """Returns the expected indices, but the actual ones that hold the same value. Several axes are numbered as one."""
    whole = tuple(slice(0, size) for size in source.shape)
    axes = tuple(sorted(reduced_axes(axes, max(len(source.shape), 1))))

    def in_rows(array: Array) -> Array:
        moved = np.moveaxis(np.atleast_1d(array), axes, range(-len(axes), 0))
        return moved.reshape(*moved.shape[: -len(axes)], math.prod(moved.shape[-len(axes) :]))

    visible = source.where(whole)
    hidden = None if visible is None else in_rows(~visible)
    return with_ties_resolved(actual, expected, in_rows(source[whole]), -1, hidden)


class Operation(NamedTuple):
    """What a device was asked to compute."""

    statistic: Statistic | None  # None for partadd
    inputs: Sequence[Stored]
    weights: Stored | None
    axes: tuple[int, ...] | None
    options: dict[str, object]

    @property
    def name(self) -> str:
        return "partadd" if self.statistic is None else _dashed(self.statistic.name)

    @property
    def source(self) -> InputFiles:
        return InputFiles(self.inputs, self.weights, self.axes)

    @property
    def reduced_axes(self) -> tuple[int, ...]:
        if self.statistic and self.statistic.takes_dim:
            return (one_axis(self.axes),)
        return reduced_axes(self.axes, max(len(self.source.shape), 1))

    def _request(self, statistic: Statistic, dtype: DType | None) -> Request:
        axis = one_axis(self.axes) if statistic.takes_dim else self.axes
        return request_for(statistic, axis, dtype=dtype if statistic.takes_dtype else None, **self.options)

    @property
    def has_one_right_answer(self) -> bool:
        """Whether it picks an element, counts, or rounds only once, so that correct devices cannot disagree."""
        if self.statistic is None or self.statistic is ABSMAX or self.statistic.is_discrete:
            return True
        source = self.source
        call = resolve(self._request(self.statistic, None), source.shape, source.dtype)
        return self.statistic.outputs[0].dtype(call.source, call.options) is None

    def holds_indices(self, actual: DType, is_told: bool) -> bool:
        """Says whether a dump of this type holds indices. `is_told` is --indices."""
        scales = [output.scale for output in self.statistic.outputs] if self.statistic else []
        if Scale.INDEX not in scales:
            if is_told:
                raise ValueError(f"--indices needs an --op that gives them, such as nanmedian-dim, not {self.name}")
            return False
        return is_told or len(scales) == 1 or (not is_float(actual) and is_float(self.source.dtype))

    def _results(self, dtype: DType) -> list[Array]:
        if self.statistic is None:
            return [tilefold.partadd(*map(visible_values, self.inputs))]
        return streaming.compute(self.source, self._request(self.statistic, dtype))

    def true_indices(self) -> Array:
        return self._results(F64)[-1]

    def true_values(self, actual: DType) -> Array:
        """Returns the values as exactly as a dump of this type can be judged. One right answer is rounded to it."""
        values = self._results(F64 if is_float(actual) else actual)[0]
        if is_float(actual) and self.has_one_right_answer:
            with np.errstate(over="ignore"):
                return values.astype(actual, copy=False)
        return values

    def judgement(
        self, accumulator: DType, chain: int | None, actual: Array, expected: Array, tolerance: Tolerance
    ) -> Judgement | None:
        """Returns what orders of addition explain, or None where no order matters."""
        if self.has_one_right_answer:
            return None
        if self.statistic not in _MODES:
            raise ValueError(f"--accumulate is for the eight reductions; for {self.name}, give --ulps or --rtol")
        for file in self.inputs:
            if file.hidden() is not None:
                raise ValueError(f"--accumulate cannot follow the mask of {file.path}; --mask-hdu none ignores it")
        source = self.source
        true = expected if expected.dtype == F64 else self._results(F64)[0]
        problem = verdicts.Problem(
            read=source.__getitem__,
            shape=source.shape,
            axes=reduced_axes(self.axes, len(source.shape)),
            mode=_MODES[self.statistic],
            skipna=bool(self.options["skipna"]),
            accumulator=accumulator,
            chain=chain,
        )
        return verdicts.judge(problem, actual, expected, true, tolerance)


def operation_for(
    name: str, inputs: Sequence[Stored], weights: Stored | None, axes: tuple[int, ...] | None, given: Mapping[str, Any]
) -> Operation:
    """`given` has the statistics' options that the user typed. The operator must take each, and lack none."""
    statistic = _statistic_named(name)
    typed = {*given, "weights"} if weights else set(given)
    for option in sorted(typed - _option_names(statistic)):
        raise ValueError(f"--{_dashed(option)} is for --op {', '.join(takers_of(option))}, not {name}")
    if statistic is None:
        if len(inputs) != 2:
            raise ValueError("--op partadd needs --input twice")
        return Operation(None, inputs, None, axes, {})
    required = {option.name for option in statistic.all_options if option.is_required}
    if statistic.takes_weights:
        required.add("weights")
    for option in sorted(required - typed):
        raise ValueError(f"--op {name} needs --{_dashed(option)}")
    return Operation(statistic, inputs, weights, axes, parsed_options(statistic, dict(given)))
