"""What a selection across chunks needs from the engine: counts of keys by digit, ranks, and interpolation."""

import math
from collections.abc import Sequence

import numpy as np

from tilefold.cpu.access.layout import Cuts, Layout, Mask, Result, Traversal
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job, call
from tilefold.cpu.select import digit_counts, ranks
from tilefold.cpu.select.digit_counts import PREFIXES_PER_TASK, DigitPlan
from tilefold.cpu.select.long_plan import long_tiling
from tilefold.cpu.select.problem import Problem, Wanted
from tilefold.dtypes import F64, I64, U64, Array, DType, is_float, sign_bit, supported, unsigned
from tilefold.modes import QuantileMethod
from tilefold.sizes import ceil_div


def digit_bytes(dtype: DType) -> int:
    return min(2, dtype.itemsize)


def count_digits(
    layout: Layout, masks: Sequence[Mask], axes: tuple[int, ...], arrays: Sequence[Array], settled: int, prefixes: Array
) -> tuple[Array, Array]:
    """For each slice in C order: by prefix, the counts of the next digit; and whether it has a NaN.

    `arrays` has the input, then the masks.
    """
    if len(prefixes) != math.prod(size for axis, size in enumerate(layout.shape) if axis not in axes):
        raise ValueError(f"a chunk of shape {layout.shape} does not span the {len(prefixes)} slices that are searched")
    counts, has_nan = np.zeros((*prefixes.shape, 256 ** digit_bytes(layout.dtype)), I64), np.zeros(len(prefixes), I64)
    if 0 in layout.shape:
        return counts, has_nan
    kept = tuple(axis for axis in reversed(range(len(layout.shape))) if axis not in axes)
    result = Result.of(layout, axes, False)._replace(kept=Traversal(kept))
    order = Traversal.along_memory(layout, axes)
    wanted = Wanted(QuantileMethod.LOWER, False, layout.dtype, result.natural_strides(layout.dtype))
    source, tiles, parts = long_tiling(layout._replace(swapped=False), layout.walk(result.kept), layout.walk(order))
    tiles = Cuts.of(len(prefixes), len(prefixes), tiles.width)
    selection = Problem(layout, masks, order, result, wanted).plan(source, tiles, 1)
    plan = DigitPlan(selection, parts, settled, *counts.shape[1:])
    tasks = tiles.pieces * ceil_div(plan.prefixes, PREFIXES_PER_TASK)
    forms = layout.form, None, None, None, None, *(mask.layout.form for mask in masks)
    job = Job(kernel(digit_counts.tally), plan, tasks, (16 * len(prefixes) + prefixes.size) * selection.length, forms)
    job.run(arrays[0], counts, has_nan, np.ascontiguousarray(prefixes, U64), counts, *arrays[1:])
    return counts, has_nan


def elements_of(keys: Array, dtype: DType) -> Array:
    """Undoes `key_planes.keys_of`. Zero's key gives +0."""
    keys, sign = keys.astype(unsigned(dtype.itemsize)), sign_bit(dtype)
    if is_float(dtype):
        return np.where(keys >= sign, keys ^ sign, (sign - keys) | sign).view(dtype)
    return (keys ^ sign if dtype.kind == "i" else keys).view(dtype)


def has_key(row: Array, key: Array) -> Array:
    """By bits, since a thread that flushes subnormal numbers would take them all as equal."""
    if not is_float(dtype := supported(row.dtype)):
        return np.asarray(row == elements_of(key, dtype))
    word = unsigned(dtype.itemsize)
    bits, wanted = row.view(word if row.dtype.isnative else word.newbyteorder()), elements_of(key, dtype).view(word)
    return np.asarray(bits == wanted if wanted.any() else bits << 1 == 0)


def place(valid: int, q: float, method: QuantileMethod) -> tuple[int, int, float]:
    """A quantile's two ranks, and the upper one's weight."""
    pair, numbers = np.empty(2, I64), np.array([q, 0], F64)
    call(kernel(ranks.placer, method), valid, numbers, pair, numbers[1:])
    return int(pair[0]), int(pair[1]), float(numbers[1])


def interpolate(lower: Array, upper: Array, weights: Array, dtype: DType) -> Array:
    padded = [np.concatenate([part.ravel(), np.zeros(8, part.dtype)]) for part in (lower, upper, weights)]
    values = np.empty(lower.size + 8, dtype)
    call(kernel(ranks.interpolator, lower.dtype, dtype, True), *padded, lower.size, values)
    return values[: lower.size].reshape(lower.shape)
