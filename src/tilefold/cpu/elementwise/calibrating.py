"""Calibrate a detector's frame in one pass: (((raw - bias - dark * time) / flat) * gain - sky) / divisor."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job
from tilefold.cpu.simd.floats import as_float, load_elements
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import get
from tilefold.cpu.simd.vector import Vec, full
from tilefold.dtypes import F64, Array, DType, supported
from tilefold.sizes import ceil_div

_LANES = 16
_PIXELS_PER_TASK = 1 << 15
_COST = 24  # for each pixel, in bytes that could be read in the same time
_OUT, _RAW, _BIAS, _DARK, _FLAT, _NUMBERS, _PITCHES = range(7)  # The last has the bytes between each image's rows.


class Numbers(NamedTuple):
    """The arithmetic is float64's, and only its result is rounded."""

    offset: float = 0.0  # is added to the raw values first
    time: float = 1.0
    gain: float = 1.0
    sky: float = 0.0
    divisor: float = 1.0


# An image's element type and whether its bytes are swapped, or None for a master that is not given.
_Type: TypeAlias = tuple[DType, bool] | None


class _Plan(NamedTuple):
    rows: int
    columns: int
    rows_per_task: int


def _calibrator(
    dtype: DType, raw_type: _Type, bias_type: _Type, dark_type: _Type, flat_type: _Type, divides: bool
) -> Callable[[_Plan, int, int, int], int]:

    def calibrating(lanes: int) -> Callable[..., None]:
        def pixels(line: int, at: int, stored: _Type) -> Vec:
            assert stored is not None
            own_type, swapped = stored
            elements = load_elements(line + at * own_type.itemsize, own_type, lanes, swapped)
            return as_float(elements, own_type).astype(F64)

        def number(numbers: int, name: str) -> Vec:
            return full(load(numbers + 8 * Numbers._fields.index(name), F64, 0), F64, lanes)

        def calibrated(raw: int, bias: int, dark: int, flat: int, numbers: int, at: int) -> Vec:
            x = pixels(raw, at, raw_type) + number(numbers, "offset")
            if bias_type is not None:
                x = x - pixels(bias, at, bias_type)
            if dark_type is not None:
                x = x - pixels(dark, at, dark_type) * number(numbers, "time")
            if flat_type is not None:
                x = x / pixels(flat, at, flat_type) * number(numbers, "gain")
            x = x - number(numbers, "sky")
            return x / number(numbers, "divisor") if divides else x

        @inline
        def some(out: int, raw: int, bias: int, dark: int, flat: int, numbers: int, at: int) -> None:
            store(out + at * dtype.itemsize, calibrated(raw, bias, dark, flat, numbers, at).astype(dtype))

        return some

    do_many, do_one = calibrating(_LANES), calibrating(1)

    @inline
    def row_of(arrays: int, image: int, row: int) -> int:
        return get(arrays, image) + row * get(get(arrays, _PITCHES), image)

    def calibrate_rows(plan: _Plan, arrays: int, task: int, scratch: int) -> int:
        numbers = get(arrays, _NUMBERS)
        first = task * plan.rows_per_task
        for row in range(first, min(first + plan.rows_per_task, plan.rows)):
            out = row_of(arrays, _OUT, row)
            raw = row_of(arrays, _RAW, row)
            bias = row_of(arrays, _BIAS, row)
            dark = row_of(arrays, _DARK, row)
            flat = row_of(arrays, _FLAT, row)
            for at in range(0, plan.columns - _LANES + 1, _LANES):
                do_many(out, raw, bias, dark, flat, numbers, at)
            for at in range(plan.columns & -_LANES, plan.columns):
                do_one(out, raw, bias, dark, flat, numbers, at)
        return 0

    return calibrate_rows


def _with_dense_rows(image: Array) -> Array:
    return np.atleast_2d(image if image.strides[-1] == image.itemsize else np.ascontiguousarray(image))


def calibrate(out: Array, raw: Array, masters: tuple[Array | None, ...], numbers: Numbers) -> None:
    """`masters` are the bias, the dark and the flat. `out` is a float array with dense rows."""
    given = [raw, *(raw if master is None else master for master in masters)]
    if any(image.shape != out.shape for image in given) or out.strides[-1] != out.itemsize:
        raise ValueError("the images of a calibration must have one shape, and its result dense rows")
    types = (None if image is None else (supported(image.dtype), not image.dtype.isnative) for image in (raw, *masters))
    task = kernel(_calibrator, out.dtype, *types, numbers.divisor != 1)

    images = [np.atleast_2d(out), *map(_with_dense_rows, given)]
    *planes, rows, columns = images[0].shape
    rows_per_task = ceil_div(_PIXELS_PER_TASK, columns)
    pitches = np.array([image.strides[-2] for image in images], np.int64)
    plan = _Plan(rows, columns, rows_per_task)
    job = Job(task, plan, ceil_div(rows, rows_per_task), rows * columns * _COST, ())
    for plane in np.ndindex(*planes):
        job.run(*(image[plane] for image in images), np.array(numbers, F64), pitches)
