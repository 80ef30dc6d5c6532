"""What the uncertainty must know of the frames: how they were rounded, and how they differ from each other."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tilefold.cli.formats.stored import Stored
from tilefold.cli.stack import rounding
from tilefold.cli.stack.sampling import FEWEST_PIXELS, known, ranked, sample_of
from tilefold.dtypes import Array

_ALIKE_NOISE = 1.25  # within this ratio, frames count as equally noisy
_ALIKE_OFFSETS = 0.1  # of the noise; smaller ones add under 1% to the spread
_ALIKE_STEPS = 1.01
_LEAST_VARIANCE = 1e-3  # of the mean variance; a measurement under it is mostly error
_OUTLIER_MADS = 8  # over five standard deviations
_NOISE_THAT_HIDES_STEPS = 12


class UnevenRounding(NamedTuple):
    """Integer frames that were divided by different levels lie on different grids, which agree only here and there."""

    steps: tuple[float, ...]
    variances: tuple[float, ...]  # of each frame's noise before it was rounded
    scene: tuple[float, ...]  # typical true values


class Noise(NamedTuple):
    step: float  # between neighbouring values of the frames, or 0 if they were not rounded to the same values
    least: float  # the standard deviation that rounding alone gives to the finest frame
    typical: float = 0.0  # the standard deviation of a frame's noise, or 0 if that is not known
    relative: tuple[float, ...] = ()  # each frame's noise, with a root mean square of 1; empty if they are alike
    offsets: tuple[float, ...] = ()  # how far each frame's sky lies above the others'; empty if they are alike
    shifts: tuple[float, ...] = ()  # the part of each offset that came after the rounding, and so moved the grid
    uneven: UnevenRounding | None = None


class _Difference(NamedTuple):
    """One sample less another, without cosmic rays. All is NaN if they share too few pixels."""

    median: float
    mean: float
    variance: float


def _difference(first: Array, second: Array, step: float) -> _Difference:
    values = known(first - second)
    if len(values) < FEWEST_PIXELS:
        return _Difference(math.nan, math.nan, math.nan)
    median = ranked(values, 0.5)
    distances = np.abs(values - median)
    kept = values[distances <= _OUTLIER_MADS * ranked(distances, 0.5) + 2.5 * step]
    return _Difference(median, float(kept.mean()), float(kept.var()))


def _references(from_base: Array) -> list[int]:
    """Choose three of the quieter frames, far apart in the series, since the rounding of neighbours may be alike."""
    quiet = np.sort(np.argsort(from_base)[: max(len(from_base) // 2, 3)])
    return [int(quiet[place]) for place in (0, len(quiet) // 2, -1)]


def _own_variances(samples: Array, scene: Array, step: float) -> Array:
    """The scene cancels in the difference of two frames, and the differences among three give each one's variance."""

    def between(first: int, second: int) -> float:
        return _difference(samples[first], samples[second], step).variance

    count = len(samples)
    if count < 3:
        return np.full(count, between(0, -1) / 2)
    references = _references(np.array([_difference(sample, scene, step).variance for sample in samples]))
    among_references = {(first, second): between(first, second) for first in references for second in references}
    variances = np.empty(count)
    for number in range(count):
        _, first, second = sorted(references, key=lambda reference: abs(reference - number))
        variances[number] = (between(number, first) + between(number, second) - among_references[first, second]) / 2
    return variances


def _relative_noise(variances: Array) -> tuple[float, ...]:
    relative = np.sqrt(variances / variances.mean())
    return () if relative.max() < _ALIKE_NOISE * relative.min() else tuple(relative.tolist())


def _mean_of(samples: Array) -> Array:
    mean: Array = np.nansum(samples, 0) / np.isfinite(samples).sum(0)
    return mean


def _median_of(samples: Array) -> Array:
    """Give each pixel's lower median. NaN sorts last."""
    middles = np.maximum(np.isfinite(samples).sum(0) - 1, 0) // 2
    medians: Array = np.take_along_axis(np.sort(samples, 0), middles[None], 0)[0]
    return medians


def _with_offsets(noise: Noise, offsets: Array, shifts: Array, pixels: int) -> Noise:
    """Keep the offsets if they are large enough to matter, and larger than the error of measuring them."""
    if offsets.std() < max(noise.typical, noise.least) * max(_ALIKE_OFFSETS, 2 / math.sqrt(pixels)):
        return noise
    step = noise.step if noise.typical < _NOISE_THAT_HIDES_STEPS * noise.step else 0.0
    return noise._replace(step=step, offsets=tuple(offsets.tolist()), shifts=tuple(shifts.tolist()))


def _with_differences(noise: Noise, samples: Array, steps: Array) -> Noise:
    step = float(steps.max())
    fullest = samples[np.isfinite(samples).sum(1).argmax()]
    shifts = np.nan_to_num([_difference(sample, fullest, step).median for sample in samples])
    scene = _median_of(samples - shifts[:, None])
    offsets = np.array([_difference(sample, scene, step).mean for sample in samples])
    variances = _own_variances(samples, scene, step)
    if not len(known(variances)) or not len(known(offsets)):
        return noise
    centre = known(offsets).mean()
    offsets = np.nan_to_num(offsets - centre)
    typical = max(float(known(variances).mean()), 0.0)
    if typical:
        variances = np.where(np.isfinite(variances), np.maximum(variances, _LEAST_VARIANCE * typical), typical)
        noise = noise._replace(typical=math.sqrt(typical), relative=_relative_noise(variances))
    elif not noise.step:
        return noise
    if steps.all() and not noise.step:
        before_rounding = np.maximum(variances - steps**2 / 12, 0)
        typical_values = known(_mean_of(samples - offsets[:, None]))
        noise = noise._replace(uneven=UnevenRounding(tuple(steps), tuple(before_rounding), tuple(typical_values)))
    return _with_offsets(noise, offsets, shifts - centre, len(known(scene)))


def noise_of(frames: Sequence[Stored], levels: Sequence[float]) -> Noise:
    """Describe the frames as they are once each is divided by its level, from a sample of their pixels."""
    with np.errstate(all="ignore"):
        samples = np.array([sample_of(frame, len(frames)) for frame in frames])
        steps = rounding.steps_of(frames, samples) / levels
        samples /= np.array(levels)[:, None]
        is_even = steps.max() <= _ALIKE_STEPS * steps.min()
        noise = Noise(step=float(steps.max()) if is_even else 0.0, least=float(steps.min()) / math.sqrt(12))
        return _with_differences(noise, samples, steps)
