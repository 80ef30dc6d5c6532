"""Turn the spread of each pixel's values into the standard error of their combination.

No formula covers few frames, any clipping and rounded values. So Gaussian frames are simulated and combined by the very
method that the user chose, and the error that they show calibrates the spread that they show.

Where the noise is under a step, the error depends on that noise in a way that one pixel's few values cannot reveal.
So it does where the frames' skies differ, since a median then takes the same few frames unless the noise mixes them.
The pixels of a run along a row then estimate it together, as a `level`: the mean logarithm of their variances.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tilefold.cli.stack.combining import Combined, Method, Offsets, Pixels
from tilefold.cli.stack.noise import Noise, UnevenRounding
from tilefold.dtypes import F32, F64, Array

RUN_PIXELS = 64
_ROUNDING_VARIANCE = 1 / 12  # in steps squared
_SIMULATED_VALUES = 1 << 17  # for each noise, which finds an error to about 1%
_FEWEST_SIMULATED_PIXELS = 2048
_EXACT_COUNT_BITS = 4  # larger counts share a simulation with their neighbours
# In steps. The error changes fastest under one step, and the last noise hides the rounding.
_NOISES = 0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.42, 0.5, 0.6, 0.75, 1, 1.5, 2.5, 5, 12, 64
# With offsets the error changes at any noise. Unrounded frames have their typical noise for a unit.
_NOISES_WITH_OFFSETS = *_NOISES[:-2], 3.5, 7, 10, 15, 25, 40, 64
_UNROUNDED_NOISES = 0.25, 0.5, 0.75, 1, 1.4, 2, 3, 5, 10, 25, 64
_ORDERS = 256  # of the real frames, among which the simulated pixels choose
_LEVELS_PER_E = 32
_LEVELS = 11 * _LEVELS_PER_E  # enough for the largest noise
_OWN_LEVEL_MARGIN = 2 * _LEVELS_PER_E  # a pixel this far above its run, such as a star's, goes by its own level


class Trial(NamedTuple):
    """Simulated pixels."""

    error_variance: float
    variances: Array  # the square of each one's spread

    @property
    def factor(self) -> float:
        return self.error_variance / float(self.variances.mean(dtype=F64))


class Calibration(NamedTuple):
    """The error's variance is (`factor` * spread**2 + `floor`) * `corrections`[level], in the unit of `_unit_of`."""

    factor: float
    floor: float
    corrections: Array


def _level_of(variances: Array) -> Array:
    level: Array = _LEVELS_PER_E * np.log1p(variances / _ROUNDING_VARIANCE)
    return level


class Draw:
    """Normal noise for `count` frames. The seed is fixed, so that a stack can be repeated."""

    def __init__(self, count: int) -> None:
        pixels = max(_SIMULATED_VALUES // count, _FEWEST_SIMULATED_PIXELS)
        self.normal = np.random.default_rng(count).standard_normal((count, pixels), F32)

    def each(self, of_real_frames: Sequence[float], otherwise: float = 0.0) -> Array | float:
        """Give each value the property of a real frame. Pixels take different frames, as masks would leave them."""
        if not of_real_frames:
            return otherwise
        count, pixels = self.normal.shape
        frames = len(of_real_frames)
        orders = np.random.default_rng(0).random((frames, _ORDERS)).argsort(0)
        chosen = np.array(of_real_frames)[orders[np.arange(count) % frames]].astype(F32)
        return np.tile(chosen, math.ceil(pixels / _ORDERS))[:, :pixels]


def _unit_of(noise: Noise) -> float:
    """Give the unit of the levels, or 0 where the error is the same multiple of the spread at any noise."""
    if noise.step:
        return noise.step
    return noise.typical if noise.offsets and noise.uneven is None else 0.0


def _trial(
    method: Method, frames: Array, truth: Array | float, step: float, offsets: Offsets = (), least: float = 0.0
) -> Trial:
    pixels = Pixels(list(frames), None, F32)
    combined = method.combine(pixels)
    spread = method.spread(pixels, combined, step, offsets)
    if least:
        spread = np.fmax(spread, least)
    has_result = np.isfinite(combined.image) & np.isfinite(spread)
    if not has_result.any():  # the clipping leaves nothing
        return Trial(np.nan, np.full(1, np.nan))
    errors = (combined.image - truth)[has_result]
    return Trial(float(errors.var(dtype=F64)), spread[has_result] ** 2)


def _uneven_trial(method: Method, draw: Draw, noise: Noise, uneven: UnevenRounding) -> Trial:
    """Frames with no common step are simulated once, with their rounding just as it is in the real ones."""
    truth = np.resize(uneven.scene, draw.normal.shape[1])
    steps = draw.each(uneven.steps)
    offsets = draw.each(noise.offsets)
    exact = truth + offsets + draw.normal * np.sqrt(draw.each(uneven.variances))
    frames = (np.rint(exact / steps) * steps).astype(F32)
    return _trial(
        method, frames, truth, step=0.0, offsets=np.asarray(offsets) if noise.offsets else (), least=noise.least
    )


def _trials_by_noise(method: Method, draw: Draw, normal: Array, noise: Noise) -> dict[float, Trial]:
    """Simulate frames in the unit of the levels, with `normal` times each of several sizes for their noise."""
    truth = np.linspace(-0.5, 0.5, normal.shape[1], dtype=F32)
    if not noise.offsets:
        return {size: _trial(method, np.rint(truth + size * normal), truth, step=1.0) for size in _NOISES}
    unit = _unit_of(noise)
    offsets = np.asarray(draw.each([offset / unit for offset in noise.offsets]))
    if not noise.step:
        return {size: _trial(method, offsets + size * normal, 0.0, 0.0, offsets) for size in _UNROUNDED_NOISES}
    shifts = draw.each([shift / unit for shift in noise.shifts])
    before_rounding = truth + offsets - shifts
    return {
        size: _trial(method, np.rint(before_rounding + size * normal) + shifts, truth, 1.0, offsets)
        for size in sorted(_NOISES_WITH_OFFSETS)
    }


@lru_cache(maxsize=256)
def _calibrate(method: Method, count: int, noise: Noise) -> Calibration:
    draw = Draw(count)
    if noise.uneven:
        return Calibration(_uneven_trial(method, draw, noise, noise.uneven).factor, 0.0, np.ones(_LEVELS))
    normal = draw.normal * draw.each(noise.relative, otherwise=1.0)
    factor = _trial(method, normal, 0.0, step=0.0).factor
    if not _unit_of(noise):
        return Calibration(factor, 0.0, np.ones(_LEVELS))
    trials = _trials_by_noise(method, draw, normal, noise)
    # Rounding adds about 1/12 to a median's variance at any noise, and so do the offsets of frames that masks remove.
    # With such terms in the floor, the corrections stay near 1.
    quiet = trials[1 if noise.step else min(trials)]
    added = quiet.error_variance - factor * float(quiet.variances.mean())
    floor = max(added, factor * _ROUNDING_VARIANCE if noise.step else 0.0)
    levels = [_level_of(trial.variances).mean() for trial in trials.values()]
    corrections = [trial.error_variance / (factor * trial.variances.mean() + floor) for trial in trials.values()]
    return Calibration(factor, floor, np.interp(np.arange(_LEVELS), np.maximum.accumulate(levels), corrections))


def _nearby(count: int) -> int:
    """Choose a count within a sixteenth of this one, and as odd or even, since a median's error depends on that."""
    pairs, parity = divmod(count, 2)
    spacing = 1 << max(pairs.bit_length() - _EXACT_COUNT_BITS, 0)
    return 2 * spacing * round(pairs / spacing) + parity


def _simulated_count(count: int, noise: Noise) -> int:
    """With offsets, the error also depends on how many frames are missing, so few missing ones are counted exactly."""
    missing = len(noise.offsets) - count
    return len(noise.offsets) - _nearby(missing) if 0 <= missing < count else _nearby(count)


def _pooled_levels(variances: Array) -> Array:
    """Give each pixel the level of its run, as an index of the corrections."""
    is_known = np.isfinite(variances)
    own = np.minimum(_level_of(np.where(is_known, variances, 0)), _LEVELS - 1)
    width = own.shape[-1]
    starts = np.arange(0, width, RUN_PIXELS)
    known = np.add.reduceat(is_known, starts, axis=-1, dtype=own.dtype)
    means = np.add.reduceat(own, starts, axis=-1) / np.maximum(known, 1)
    pooled = np.repeat(means, RUN_PIXELS, axis=-1)[..., :width]
    levels: Array = (np.maximum(pooled, own - _OWN_LEVEL_MARGIN) + 0.5).astype(np.int16)
    return levels


def _tables(method: Method, noise: Noise, valid: Array) -> tuple[Array, Array, Array]:
    """List the factors, the floors and the corrections by count. They are NaN for a count under 2."""
    occurrences = np.bincount(np.ravel(valid))
    factors = np.full(len(occurrences), np.nan, F32)
    floors = factors.copy()
    corrections = np.ones((len(occurrences), _LEVELS), F32)
    for count in np.flatnonzero(occurrences).tolist():
        if count >= 2:
            simulated = _simulated_count(count, noise)
            calibration = _calibrate(method, simulated, noise)
            factors[count] = calibration.factor * simulated / count
            floors[count] = calibration.floor
            corrections[count] = calibration.corrections
    return factors, floors, corrections


def standard_error(method: Method, noise: Noise, pixels: Pixels, combined: Combined) -> Array:
    """Estimate each pixel's error. A block must start at a multiple of RUN_PIXELS along its last axis."""
    valid = combined.valid
    unit = _unit_of(noise)
    with np.errstate(all="ignore"):
        factors, floors, corrections = _tables(method, noise, valid)
        spread = method.spread(pixels, combined, noise.step, noise.offsets)
        if unit:
            if noise.least and not noise.step:
                spread = np.fmax(spread, noise.least)
            variances = np.where(valid >= 2, np.square(spread / unit), np.nan)
            correction = corrections.take(valid * _LEVELS + _pooled_levels(variances))
            error = unit * np.sqrt((factors.take(valid) * variances + floors.take(valid)) * correction)
        else:
            if noise.least:
                spread = np.fmax(spread, noise.least)
            # Values that tie by chance are still uncertain by the precision of their type.
            precision = np.abs(combined.image) * np.finfo(pixels.dtype).eps
            error = np.maximum(spread, precision) * np.sqrt(factors).take(valid)
        result: Array = error.astype(pixels.dtype, copy=False)
    result[(result == 0) | ~np.isfinite(combined.image)] = np.nan
    return result
