"""The forms of each robust statistic: a kernel for short slices, passes over long ones, and a kernel for windows."""

from collections.abc import Sequence
from typing import NamedTuple

from tilefold.core.call import Call
from tilefold.cpu.robust import lanes, long
from tilefold.cpu.robust.columns import ColumnSettings
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.window import ranked
from tilefold.dtypes import F64, Array
from tilefold.stats.common import float64_bits

_NO_LIMIT = 2**62


class _Clipping(NamedTuple):
    most_passes: int
    about_the_mean: bool
    by_mad: bool
    takes_back: bool


def _clipping(call: Call) -> _Clipping:
    options = call.options
    return _Clipping(
        most_passes=min(options["maxiters"] or _NO_LIMIT, _NO_LIMIT),
        about_the_mean=options["center"] == "mean",
        by_mad=options["spread"] == "mad",
        takes_back=options["takes_back"],
    )


def mad_of_columns(call: Call) -> tuple[int, ColumnSettings]:
    return kernel(lanes.mad), ColumnSettings(float64_bits(call.options["scale"]))


def trimmed_of_columns(call: Call) -> tuple[int, ColumnSettings]:
    address = kernel(lanes.trimmed_mean, call.source.itemsize == 8)
    return address, ColumnSettings(float64_bits(call.options["proportion"]))


def clipped_of_columns(call: Call) -> tuple[int, ColumnSettings]:
    clipping = _clipping(call)
    lower, upper = map(float64_bits, call.options["sigma"])
    address = kernel(
        lanes.sigma_clipped, call.source == F64, clipping.about_the_mean, clipping.by_mad, clipping.takes_back
    )
    return address, ColumnSettings(lower, upper, clipping.most_passes)


def mad_by_passes(call: Call, scanner: long.Scanner, arrays: Sequence[Array]) -> list[Array]:
    return long.mad(scanner, arrays, call.options["scale"])


def trimmed_by_passes(call: Call, scanner: long.Scanner, arrays: Sequence[Array]) -> list[Array]:
    return long.trimmed_mean(scanner, arrays, call.options["proportion"])


def clipped_by_passes(call: Call, scanner: long.Scanner, arrays: Sequence[Array]) -> list[Array]:
    return long.sigma_clipped(scanner, arrays, call.options["sigma"], **_clipping(call)._asdict())


def mad_in_windows(call: Call) -> tuple[ranked.RankedKernel, float]:
    return ranked.mad, call.options["scale"]


def trimmed_in_windows(call: Call) -> tuple[ranked.RankedKernel, float]:
    return ranked.trimmed_mean, call.options["proportion"]
