"""Take the same few pixels of every frame, from all over it."""

import math

import numpy as np

from tilefold.cli.formats.stored import Stored
from tilefold.dtypes import F64, Array

FEWEST_PIXELS = 64  # fewer say nothing of a frame as a whole
_MOST_PIXELS = 1 << 13
_MOST_VALUES = 1 << 21  # in the samples of all frames, which are in memory together


def _spread_out(shape: tuple[int, ...], pixels: int) -> tuple[slice, ...]:
    """The strides are odd, so that each colour of a camera's pattern is met."""
    strides = {}
    for axes_left, axis in zip(range(len(shape), 0, -1), np.argsort(shape).tolist(), strict=True):
        strides[axis] = math.ceil(shape[axis] / max(pixels ** (1 / axes_left), 1)) | 1
        pixels //= math.ceil(shape[axis] / strides[axis])
    return tuple(slice(min(strides[axis], size) // 2, size, strides[axis]) for axis, size in enumerate(shape))


def sample_of(frame: Stored, frame_count: int = 1) -> Array:
    """Give a row of floats, with NaN for each pixel that is masked or not finite."""
    pixels = min(max(_MOST_VALUES // frame_count, 4 * FEWEST_PIXELS), _MOST_PIXELS)
    block = _spread_out(frame.shape, pixels)
    values = frame[block].astype(F64)
    is_bad = ~np.isfinite(values)
    if frame.mask:
        is_bad |= frame.mask.hides(block)
    return np.where(is_bad, np.nan, values).ravel()


def known(values: Array) -> Array:
    finite: Array = values[np.isfinite(values)]
    return finite


def ranked(values: Array, share: float) -> float:
    """Give a quantile that is one of the values, so that it stays on their grid."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
