"""Find the step to which frames were rounded, which calibration changes and hides but does not remove.

A bias or a flat field moves each pixel's grid of values, but it does so alike in every frame. So the grid still shows
in the difference of two frames: many pixels tie, and none differs by a small part of a step.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from tilefold.cli.formats.stored import Stored
from tilefold.cli.stack.sampling import FEWEST_PIXELS, known, ranked
from tilefold.core.blocks import blocks
from tilefold.dtypes import I64, Array

_MOST_PAIRS = 8
_LEAST_SHARE = 0.02  # of the pixels, at each of three neighbouring points of a grid
_MOST_BLUR = 0.2  # in steps: the typical distance from the grid, which a flat field makes more than 0
_FLOAT_ERROR = 2e-5  # of a value, with room for several operations in float32 on larger ones
_LARGEST_COUNT = 2.0**32  # floats far past any count are whole for lack of digits
_CHECKED_AT_ONCE = 1 << 18


def _grid_of(difference: Array, tolerance: float) -> float | None:
    """Give the step of a grid through 0 on which the values lie. Those within `tolerance` of 0 are ties."""
    gaps = np.abs(difference)
    gaps = gaps[gaps > tolerance]
    if not _LEAST_SHARE < len(gaps) / len(difference) < 1 - _LEAST_SHARE:
        return None
    small = ranked(gaps, _LEAST_SHARE)
    if ranked(gaps, _LEAST_SHARE / 10) < small / 2:  # unrounded values come ever closer to 0
        return None
    step = ranked(gaps[gaps < 1.6 * small], 0.5)
    points = np.rint(difference / step)
    # Blank borders tie too, and a difference in the sky may then pass for one step. It cannot pass for two.
    common = {point for point in (-2, -1, 1, 2) if np.mean(points == point) >= _LEAST_SHARE}
    if not any(pair <= common for pair in ({-2, -1}, {-1, 1}, {1, 2})):
        return None
    blur = np.abs(difference / step - points)[np.isin(points, list(common))]
    return step if ranked(blur, 0.5) < _MOST_BLUR else None


def _blurred_grid_of(difference: Array, tolerance: float) -> float | None:
    """A flat field blurs the ties of frames whose skies differ. Still, few values lie halfway to the first step."""
    step = _grid_of(difference, tolerance)
    if step is None:
        return None
    halfway, whole = (np.count_nonzero(np.abs(np.abs(difference) / step - place) < 0.15) for place in (0.5, 1))
    return step if whole > 4 * (halfway + 2) else None


def _step_between(first: Array, second: Array) -> float | None:
    difference = known(second - first)
    if len(difference) < FEWEST_PIXELS:
        return None
    if step := _grid_of(difference, 0):
        return step
    # If a number was subtracted from each frame, such as its overscan, the grid has moved, and ties are not exact.
    offset = ranked(difference, 0.5)
    moved = difference - offset
    width = ranked(np.abs(moved), 0.95)
    float_error = _FLOAT_ERROR * ranked(np.abs(known(first)), 0.5)
    if step := _grid_of(moved, min(float_error, width / 200)):
        return step
    # Only an offset of a step or more blurs the ties. Without one, the blur is noise, and the steps are saturated hits.
    step = _blurred_grid_of(moved, width / 4)
    return step if step and abs(offset) > step / 2 else None


def _measured_step(samples: Array) -> float:
    """Give the step that at least half of some pairs of frames show, or else 0."""
    pairs = list(itertools.pairwise(samples))
    pairs = pairs[:: len(pairs) // _MOST_PAIRS + 1]
    steps = [step for first, second in pairs if (step := _step_between(first, second))]
    return ranked(np.array(steps), 0.5) if steps and 2 * len(steps) >= len(pairs) else 0.0


def _holds_counts(frames: Sequence[Stored], samples: Array) -> bool:
    """Say whether floats are whole numbers throughout. The samples rule most frames out at once."""
    floats = [frame for frame in frames if frame.step is None]
    values = known(samples[[frame.step is None for frame in frames]])
    if (np.floor(values) < values).any() or (len(values) and ranked(np.abs(values), 0.5) > _LARGEST_COUNT):
        return False
    for frame in floats:
        for block in blocks(frame.shape, range(len(frame.shape))[::-1], _CHECKED_AT_ONCE):
            part = frame[block]
            if (np.floor(part) < part).any():
                return False
    return True


def _common_divisor(samples: Array) -> int:
    """Counts that fill only the high bits of their type show that even where no two frames tie."""
    counts = np.unique(known(samples[:_MOST_PAIRS]))
    if samples.shape[1] < FEWEST_PIXELS or len(counts) < _MOST_PAIRS or np.abs(counts).max() > _LARGEST_COUNT:
        return 1
    divisor = int(np.gcd.reduce(counts.astype(I64)))
    return divisor & -divisor  # only its power of two


def steps_of(frames: Sequence[Stored], samples: Array) -> Array:
    """Give each frame's step, or 0 if it shows none. `samples` has a row for each frame."""
    stated = np.array([frame.step or 0.0 for frame in frames])
    measured = _measured_step(samples)
    if measured > 1.5 * stated.max():
        return np.full(len(frames), measured)
    if not stated.all() and _holds_counts(frames, samples):
        stated[stated == 0] = 1
    if (stated == 1).all():
        stated *= _common_divisor(samples)
    return stated
