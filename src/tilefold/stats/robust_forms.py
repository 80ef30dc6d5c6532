"""The forms of each robust statistic: a kernel for short slices, passes over long ones, and a kernel for windows."""

from collections.abc import Sequence

from tilefold.core.call import Call
from tilefold.cpu.robust import lanes, long
from tilefold.cpu.robust.columns import ColumnSettings
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.window import ranked
from tilefold.dtypes import F64, Array
from tilefold.stats.common import float64_bits

_NO_LIMIT = 2**62


def _clipping(call: Call) -> tuple[int, bool, bool]:
    options = call.options
    return min(options["maxiters"] or _NO_LIMIT, _NO_LIMIT), options["center"] == "mean", options["spread"] == "mad"


def mad_of_columns(call: Call) -> tuple[int, ColumnSettings]:
    return kernel(lanes.mad), ColumnSettings(float64_bits(call.options["scale"]))


def trimmed_of_columns(call: Call) -> tuple[int, ColumnSettings]:
    return kernel(lanes.trimmed_mean, call.source.itemsize == 8), ColumnSettings(
        float64_bits(call.options["proportion"])
    )


def clipped_of_columns(call: Call) -> tuple[int, ColumnSettings]:
    (passes, *choices), (lower, upper) = _clipping(call), map(float64_bits, call.options["sigma"])
    return kernel(lanes.sigma_clipped, call.source == F64, *choices), ColumnSettings(lower, upper, passes)


def mad_by_passes(call: Call, scanner: long.Scanner, arrays: Sequence[Array]) -> list[Array]:
    return long.mad(scanner, arrays, call.options["scale"])


def trimmed_by_passes(call: Call, scanner: long.Scanner, arrays: Sequence[Array]) -> list[Array]:
    return long.trimmed_mean(scanner, arrays, call.options["proportion"])


def clipped_by_passes(call: Call, scanner: long.Scanner, arrays: Sequence[Array]) -> list[Array]:
    return long.sigma_clipped(scanner, arrays, call.options["sigma"], *_clipping(call))


def mad_in_windows(call: Call) -> tuple[ranked.RankedKernel, float]:
    return ranked.mad, call.options["scale"]


def trimmed_in_windows(call: Call) -> tuple[ranked.RankedKernel, float]:
    return ranked.trimmed_mean, call.options["proportion"]
