"""Average frames with a weight for each, over the values that lie within each pixel's bounds."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.scalars import get
from tilefold.cpu.simd.vector import Vec, full, sqrt, where
from tilefold.dtypes import F64, I32, I64, Array, DType
from tilefold.sizes import ceil_div

_LANES = 8
_PIXELS_PER_TASK = 1 << 12
_BYTES_AHEAD = 256
_COST = 12  # for each value, in bytes that could be read in the same time
_FRAMES, _FACTORS, _LOWER, _UPPER, _MEAN, _COUNT, _ERROR_RATIO = range(7)

Sums: TypeAlias = tuple[Vec, ...]  # as `finish` names them


class Weighed(NamedTuple):
    mean: Array
    used: Array  # how many values had a weight above 0
    error_ratio: Array  # the standard error of this mean, over that of the same values' plain mean


class _Plan(NamedTuple):
    frames: int
    pixels: int
    pitch: int  # the bytes between frames


def _weigher(dtype: DType) -> Callable[[_Plan, int, int, int], int]:
    itemsize = dtype.itemsize

    def weighing(lanes: int) -> Callable[[_Plan, int, int], None]:
        @inline
        def values_at(line: int, at: int) -> Vec:
            return load(line + at * itemsize, dtype, lanes)

        @inline
        def no_sums() -> Sums:
            zero = full(0, F64, lanes)
            return zero, zero, zero, zero, zero, zero

        @inline
        def with_value(sums: Sums, address: int, lower: Vec, upper: Vec, factors: int) -> Sums:
            prefetch(address + _BYTES_AHEAD)
            x = load(address, dtype, lanes)
            weight, variance = (full(load(factors + 8 * place, F64, 0), F64, lanes) for place in range(2))
            is_inside = (lower <= x) & (x <= upper)
            one = weight.like(1)
            # A value with no weight adds nothing, even if it is infinite.
            product = where(weight > 0, x.astype(F64) * weight, 0)
            terms = product, weight, where(weight > 0, one, 0), weight * weight * variance, one, variance
            added = (total + where(is_inside, term, 0) for total, term in zip(sums, terms, strict=True))
            return tuple(added)

        @inline
        def finish(sums: Sums, arrays: int, at: int) -> None:
            products, weights, used, weighted_variances, inside, variances = sums
            ratio = sqrt(weighted_variances / variances) * inside / weights
            store(get(arrays, _MEAN) + at * itemsize, (products / weights).astype(dtype))
            store(get(arrays, _COUNT) + at * 8, used.astype(I32).astype(I64))
            store(get(arrays, _ERROR_RATIO) + at * itemsize, ratio.astype(dtype))

        @helper
        def some(plan: _Plan, arrays: int, at: int) -> None:
            lower = values_at(get(arrays, _LOWER), at)
            upper = values_at(get(arrays, _UPPER), at)
            sums = no_sums()
            for frame in range(plan.frames):
                address = get(arrays, _FRAMES) + frame * plan.pitch + at * itemsize
                sums = with_value(sums, address, lower, upper, get(arrays, _FACTORS) + 16 * frame)
            finish(sums, arrays, at)

        return some

    do_many, do_one = weighing(_LANES), weighing(1)

    def weigh_pixels(plan: _Plan, arrays: int, task: int, scratch: int) -> int:
        first = task * _PIXELS_PER_TASK
        end = min(first + _PIXELS_PER_TASK, plan.pixels)
        for at in range(first, end - _LANES + 1, _LANES):
            do_many(plan, arrays, at)
        for at in range(end & -_LANES, end):
            do_one(plan, arrays, at)
        return 0

    return weigh_pixels


def weigh(
    frames: Array, weights: Sequence[float], variances: Sequence[float], bounds: tuple[Array, Array] | None
) -> Weighed:
    """`frames` is a stack of floats, each dense. `variances` need only be in proportion to those of the frames."""
    count, *shape = frames.shape
    dtype = frames.dtype
    if not frames[0].flags.c_contiguous or len(weights) != count:
        raise ValueError("each frame must be dense, and have a weight")
    # With the largest weight at 1, the sums cannot overflow.
    factors = np.column_stack([np.divide(weights, max(weights)), variances]).astype(F64, order="C")
    lower, upper = (
        np.ascontiguousarray(np.broadcast_to(bound, shape), dtype) for bound in bounds or (-math.inf, math.inf)
    )
    found = Weighed(np.empty(shape, dtype), np.empty(shape, I64), np.empty(shape, dtype))
    pixels = math.prod(shape)
    plan = _Plan(count, pixels, frames.strides[0])
    job = Job(kernel(_weigher, dtype), plan, ceil_div(pixels, _PIXELS_PER_TASK), frames.size * _COST, ())
    job.run(frames, factors, lower, upper, *found)
    return found
