"""The true result of an operator on input files, for `tilefold compare`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import tilefold
from tilefold.cli import parsing, streaming
from tilefold.cli.formats.stored import Stored
from tilefold.cli.inputs import Source
from tilefold.cli.operators import one_axis
from tilefold.dtypes import F64, Array, DType, is_float
from tilefold.modes import EXTREMES, QuantileMethod, ReduceMode
from tilefold.ops import median, reduce
from tilefold.ops.arguments import reduced_axes
from tilefold.ops.blocks import blocks
from tilefold.testing.truth import drift, rounding_allowance

MEDIANS = "nanmedian", "median", "nanmedian-dim", "median-dim"
NAMES = ", ".join([*(mode.name.lower() for mode in ReduceMode), *MEDIANS, "partadd"])
_LONGEST_TRACED = 1 << 24


def _drifts(source: Source, given: tuple[int, ...] | None) -> Array | float:
    """Over several axes, the order of a device's additions is anyone's guess."""
    axes, shape = reduced_axes(given, len(source.shape)), source.shape
    if len(axes) != 1 or not 0 < shape[axes[0]] <= _LONGEST_TRACED or 0 in shape:
        return math.inf
    (axis,), kept = axes, [other for other in source.innermost_first if other not in axes]
    drifts = np.empty(shape[:axis] + shape[axis + 1 :])
    for block in blocks(shape, kept, (1 << 20) // shape[axis]):
        with np.errstate(invalid="ignore", over="ignore"):
            rows = np.moveaxis(source[block].astype(F64), axis, -1)
            found = drift(np.where(np.isfinite(rows), rows, 0).reshape(-1, shape[axis]))
        drifts[block[:axis] + block[axis + 1 :]] = found.reshape(rows.shape[:-1])
    return drifts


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
        mode, dtype, skipna = self._mode(), F64 if is_float(actual) else actual, self.name.startswith("nan")
        if self.name == "partadd":
            if len(inputs) != 2:
                raise ValueError("--op partadd needs --input twice")
            return [tilefold.partadd(inputs[0][()], inputs[1][()])]
        source = Source(inputs)
        if self.has_indices:
            return streaming.compute(source, median.Request(one_axis(self.axes), False, skipna, QuantileMethod.LOWER))
        if mode is None:
            return streaming.compute(source, median.Request(self.axes, False, skipna, QuantileMethod.MIDPOINT, dtype))
        return streaming.compute(source, reduce.Request(mode, self.axes, False, dtype, self.skipna))

    def allowance(self, inputs: Sequence[Stored], true: Array, actual: Array) -> Array | None:
        mode = self._mode()
        if mode is None or mode in EXTREMES or self.accumulator is None or not is_float(self.accumulator):
            return None
        source = Source(inputs)
        (magnitudes,) = streaming.compute(source, reduce.Request(ReduceMode.ASUM, self.axes, False, F64, self.skipna))
        (counts,) = streaming.compute(source, reduce.Request(None, self.axes, skipna=self.skipna))
        drifts = _drifts(source, self.axes) if mode in (ReduceMode.SUM, ReduceMode.MEAN) else math.inf
        bound = rounding_allowance(mode, true, magnitudes, counts, source.dtype, self.accumulator, self.chain, drifts)
        never_negative = mode in (ReduceMode.ASUM, ReduceMode.SUMSQUARE, ReduceMode.L2NORM)
        with np.errstate(invalid="ignore"):
            return np.where(never_negative & (actual.reshape(true.shape) < 0), 0, bound)
