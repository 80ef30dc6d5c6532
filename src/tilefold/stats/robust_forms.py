"""The two forms of each robust statistic: a kernel for short slices, and passes over long ones."""

from collections.abc import Sequence

from tilefold.core.call import Call
from tilefold.cpu.robust import lanes, long
from tilefold.cpu.robust.columns import Options
from tilefold.cpu.runtime.loader import kernel
from tilefold.dtypes import F64, Array
from tilefold.stats.common import float64_bits

_NO_LIMIT = 2**62


def _clipping(call: Call) -> tuple[int, bool, bool]:
    options = call.options
    return min(options["maxiters"] or _NO_LIMIT, _NO_LIMIT), options["center"] == "mean", options["spread"] == "mad"


def mad_of_columns(call: Call) -> tuple[int, Options]:
    return kernel(lanes.mad), Options(float64_bits(call.options["scale"]))


def trimmed_of_columns(call: Call) -> tuple[int, Options]:
    return kernel(lanes.trimmed_mean, call.source.itemsize == 8), Options(float64_bits(call.options["proportion"]))


def clipped_of_columns(call: Call) -> tuple[int, Options]:
    (passes, *choices), (lower, upper) = _clipping(call), map(float64_bits, call.options["sigma"])
    return kernel(lanes.sigma_clipped, call.source == F64, *choices), Options(lower, upper, passes)


def mad_by_passes(call: Call, passes: long.Passes, arrays: Sequence[Array]) -> list[Array]:
    return long.mad(passes, arrays, call.options["scale"])


def trimmed_by_passes(call: Call, passes: long.Passes, arrays: Sequence[Array]) -> list[Array]:
    return long.trimmed_mean(passes, arrays, call.options["proportion"])


def clipped_by_passes(call: Call, passes: long.Passes, arrays: Sequence[Array]) -> list[Array]:
    return long.sigma_clipped(passes, arrays, call.options["sigma"], *_clipping(call))
