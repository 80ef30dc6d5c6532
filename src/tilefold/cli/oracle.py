"""The true result of an operator on input files, for `tilefold compare`."""

from collections.abc import Sequence
from typing import NamedTuple

import tilefold
from tilefold.cli import parsing, streaming
from tilefold.cli.arguments import one_axis
from tilefold.cli.formats.stored import Stored
from tilefold.cli.partadd import visible_values
from tilefold.cli.source import Source
from tilefold.core.arguments import reduced_axes
from tilefold.core.call import request_for
from tilefold.dtypes import F64, Array, DType, is_float
from tilefold.modes import ReduceMode
from tilefold.stats import by_mode, named
from tilefold.testing import verdicts
from tilefold.testing.comparison import Judgement, Tolerance

MEDIANS = "nanmedian", "median", "nanmedian-dim", "median-dim"
NAMES = ", ".join([*(mode.name.lower() for mode in ReduceMode), *MEDIANS, "partadd"])


class Operation(NamedTuple):
    name: str
    axes: tuple[int, ...] | None
    skipna: bool
    accumulator: DType | None
    chain: int | None

    @property
    def has_indices(self) -> bool:
        return self.name.endswith("-dim")

    def _mode(self) -> ReduceMode | None:
        try:
            mode = None if self.name in (*MEDIANS, "partadd") else parsing.parse_mode(self.name)
        except ValueError:
            raise ValueError(f"unknown --op {self.name!r}; the operators are {NAMES}") from None
        if mode is None and (self.accumulator is not None or self.skipna):
            raise ValueError(f"--accumulate and --skipna are for the eight reductions, not {self.name}")
        return mode

    def true_results(self, inputs: Sequence[Stored], actual: DType) -> list[Array]:
        """The values, as exact as `actual` can be judged by; then any indices."""
        mode, dtype = self._mode(), F64 if is_float(actual) else actual
        if self.name == "partadd":
            if len(inputs) != 2:
                raise ValueError("--op partadd needs --input twice")
            return [tilefold.partadd(visible_values(inputs[0]), visible_values(inputs[1]))]
        source = Source(inputs)
        if self.has_indices:
            return streaming.compute(source, request_for(named(self.name.replace("-", "_")), one_axis(self.axes)))
        if mode is None:
            return streaming.compute(source, request_for(named(self.name), self.axes, dtype=dtype))
        return streaming.compute(source, request_for(by_mode(mode), self.axes, dtype=dtype, skipna=self.skipna))

    def judgement(
        self, inputs: Sequence[Stored], actual: Array, expected: Array, tolerance: Tolerance
    ) -> Judgement | None:
        mode = self._mode()
        if mode is None or self.accumulator is None:
            return None
        for file in inputs:
            if file.hidden() is not None:
                raise ValueError(f"--accumulate cannot follow the mask of {file.path}; --mask-hdu none ignores it")
        source = Source(inputs)
        true = expected if expected.dtype == F64 else self.true_results(inputs, F64)[0]
        axes = reduced_axes(self.axes, len(source.shape))
        problem = verdicts.Problem(
            source.__getitem__, source.shape, axes, mode, self.skipna, self.accumulator, self.chain
        )
        return verdicts.judge(problem, actual, expected, true, tolerance)
