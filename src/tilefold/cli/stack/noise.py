"""What the uncertainty must know of the frames: how they were rounded, and how they differ from each other."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import tilefold
from tilefold.cli.formats.stored import Stored
from tilefold.core.blocks import Block, blocks
from tilefold.dtypes import F64, Array

_SAMPLE_PIXELS = 1 << 13
_MOST_FRAMES = 512  # their samples are all in memory
_FEWEST_PIXELS = 1000  # fewer cannot tell one frame's noise from another's
_ALIKE_NOISE = 1.25  # within this ratio, frames count as equally noisy
_LEAST_VARIANCE = 1e-3  # of the mean variance; a measurement under it is mostly error
_ALIKE_STEPS = 1.01
_LARGEST_COUNT = 2.0**32  # floats far past any count are whole for lack of digits
_CHECKED_AT_ONCE = 1 << 18


class UnevenRounding(NamedTuple):
    """Integer frames that were divided by different levels lie on different grids, which agree only here and there."""

    steps: tuple[float, ...]
    variances: tuple[float, ...]  # of each frame's noise before it was rounded
    scene: tuple[float, ...]  # typical true values


class Noise(NamedTuple):
    step: float  # between neighbouring values of the frames, or 0 if they were not rounded to the same values
    least: float  # the standard deviation that rounding alone gives to the finest frame
    relative: tuple[float, ...] = ()  # each frame's noise, with a root mean square of 1; empty if they are alike
    offsets: tuple[float, ...] = ()  # each frame's; empty unless the frames were rounded and scaled
    uneven: UnevenRounding | None = None


def _pieces(frame: Stored, pixels: int) -> list[Block]:
    return blocks(frame.shape, range(len(frame.shape))[::-1], pixels)


def _holds_counts(frames: Sequence[Stored], sample: Block) -> bool:
    """Say whether floats are whole numbers throughout. The sample rules most frames out at once."""
    floats = [frame for frame in frames if frame.step is None]
    for block in (sample, *_pieces(frames[0], _CHECKED_AT_ONCE)):
        for frame in floats:
            values = frame[block]
            if (np.floor(values) < values).any():
                return False
            if block is sample and tilefold.nanmedian(np.abs(values), dtype=F64) > _LARGEST_COUNT:
                return False
    return True


def _sample_of(frame: Stored, level: float, sample: Block) -> Array:
    values: Array = np.divide(frame[sample], level, dtype=F64)
    if frame.mask:
        values = np.where(frame.mask.hides(sample), np.nan, values)
    return values.ravel()


def _clipped(difference: Array) -> tuple[float, float]:
    """Give the mean and the variance without cosmic rays, or NaN if too few pixels are left."""
    found = tilefold.sigma_clipped(difference, sigma=5)
    if found.count < _FEWEST_PIXELS:
        return math.nan, math.nan
    return float(found.mean), float(np.square(found.std))


def _own_variances(samples: Sequence[Array]) -> Array | None:
    """The scene cancels in the difference of two frames, and the differences among three give each one's variance.

    The three are far apart in the series, since the rounding of neighbours may be alike.
    """
    count = len(samples)
    if count < 3 or samples[0].size < _FEWEST_PIXELS:
        return None

    def with_later(gap: int) -> Array:
        return np.array([_clipped(samples[number] - samples[(number + gap) % count])[1] for number in range(count)])

    gap = count // 3
    near, far = with_later(gap), with_later(2 * gap)
    variances = (near + np.roll(near, gap) - np.roll(far, gap)) / 2
    is_known = np.isfinite(variances)
    if not is_known.any() or (typical := variances[is_known].mean()) <= 0:
        return None
    own: Array = np.where(is_known, np.maximum(variances, _LEAST_VARIANCE * typical), typical)
    return own


def _relative_noise(variances: Array) -> tuple[float, ...]:
    relative = np.sqrt(variances / variances.mean())
    return () if relative.max() < _ALIKE_NOISE * relative.min() else tuple(relative.tolist())


def _with_scaling(noise: Noise, samples: Sequence[Array], steps: Array, variances: Array) -> Noise:
    """The median of integers is itself rounded, so frames that are divided by theirs stay up to a count apart."""
    scene = tilefold.mean(samples, 0, skipna=True)
    offsets = np.nan_to_num([_clipped(sample - scene)[0] for sample in samples])
    noise = noise._replace(offsets=tuple(offsets.tolist()))
    if noise.step:
        return noise
    before_rounding = np.maximum(variances - steps**2 / 12, 0)
    typical_values = scene[np.isfinite(scene)]
    return noise._replace(uneven=UnevenRounding(tuple(steps), tuple(before_rounding), tuple(typical_values)))


def noise_of(frames: Sequence[Stored], levels: Sequence[float], is_scaled: bool) -> Noise:
    """Describe the frames as they are once each is divided by its level, from a strip across their middle."""
    stride = math.ceil(len(frames) / _MOST_FRAMES)
    frames, levels = frames[::stride], levels[::stride]
    strips = _pieces(frames[0], _SAMPLE_PIXELS)
    strip = strips[(len(strips) - 1) // 2]
    with np.errstate(all="ignore"):
        step_of_floats = 1.0 if _holds_counts(frames, strip) else 0.0
        steps = np.array([frame.step or step_of_floats for frame in frames]) / np.abs(levels)
        samples = [_sample_of(frame, level, strip) for frame, level in zip(frames, levels, strict=True)]
        variances = _own_variances(samples)
        is_even = steps.max() <= _ALIKE_STEPS * steps.min()
        noise = Noise(step=float(steps.max()) if is_even else 0.0, least=float(steps.min()) / math.sqrt(12))
        if variances is None:
            return noise
        noise = noise._replace(relative=_relative_noise(variances))
        return _with_scaling(noise, samples, steps, variances) if is_scaled and steps.all() else noise
