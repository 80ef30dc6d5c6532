"""The point with the least sum of distances to the observations.

Weiszfeld's step moves a point by its pull over the sum of its inverse distances. That at least halves the error in
every direction but one. Where that one is slow, a round of steps is followed by a test of the nearest observation,
which may itself be the answer, and by a search along the line of the pull.

A lane is *settled* once its pull is small. The least sum lies within twice the mean distance of the point, so by
convexity the point's sum is then too large by a relative 2 * pull / count at most. A settled lane never moves again,
so no pixel's result depends on its neighbours.
"""

import math
from collections.abc import Callable

from tilefold.cpu.bands.observations import Pair, Strip, preparer
from tilefold.cpu.bands.pulling import ANCHOR, OFFSET, POINT_ROWS, PULL, Survey, puller
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.floats import two_sum
from tilefold.cpu.simd.memory import gather, store
from tilefold.cpu.simd.vector import Vec, any_lane, constant, maximum, where
from tilefold.dtypes import F64, I64

SPARE_ROWS_PER_BAND = 2 * POINT_ROWS  # for the point, and for a trial

_SMALL_PULL = 2.0**-23  # for each observation
_STEPS_PER_ROUND = 6
_MOST_ROUNDS = 300  # Only observations that lie over hundreds of orders of magnitude come near this.
_SLOW = 0.5  # A step is slow if it leaves more than this share of the pull.
_LONGEST_LEAP = 2.0**40  # in steps
_HALVINGS = 14  # of the logarithm of a leap, which find its length to a few parts in a thousand


def _mover(strip: Strip) -> Callable[[int, int, Vec], None]:
    bands = strip.bands

    @inline
    def move_band(target: int, point: int, band: int, factor: Vec) -> None:
        anchor, offset, pull = (strip.row(point, POINT_ROWS * band + part) for part in (ANCHOR, OFFSET, PULL))
        anchor, offset = two_sum(anchor, offset + pull * factor)
        strip.set_row(target, POINT_ROWS * band + ANCHOR, anchor)
        strip.set_row(target, POINT_ROWS * band + OFFSET, offset)

    @helper
    def move(target: int, point: int, factor: Vec) -> None:
        """Put `target` at the point plus `factor` times its pull. The two may be the same."""
        for band in range(bands):
            move_band(target, point, band, factor)

    return move


def _leaper(strip: Strip) -> Callable[[int, int, int, int, Vec], None]:
    """Make the helper that moves a point along its pull, for as long as that goes downhill."""
    bands = strip.bands
    move = _mover(strip)
    pull_on = puller(strip)

    @inline
    def zeros() -> Vec:
        return strip.constant(0)

    @inline
    def bracket(step: Vec) -> Pair:
        return step, step * _LONGEST_LEAP

    @inline
    def middle_of(ends: Pair) -> Vec:
        """The mean of two floats' bits is near their geometric mean."""
        low, high = (end.view(I64) for end in ends)
        return (low + (high - low >> 1)).view(F64)

    @inline
    def add_product(slope: Vec, point: int, trial: int, band: int) -> Vec:
        return slope + strip.row(point, POINT_ROWS * band + PULL) * strip.row(trial, POINT_ROWS * band + PULL)

    @inline
    def halve(ends: Pair, middle: Vec, slope: Vec) -> Pair:
        return where(slope > 0, middle, ends[0]), where(slope > 0, ends[1], middle)

    @helper
    def leap(point: int, trial: int, observations: int, length: int, step: Vec) -> None:
        """`step` is the factor of a usual step, or 0 in a lane that is to stay."""
        ends = bracket(step)
        for _ in range(_HALVINGS):
            middle = middle_of(ends)
            move(trial, point, middle)
            pull_on(trial, observations, length)
            slope = zeros()
            for band in range(bands):
                slope = add_product(slope, point, trial, band)
            ends = halve(ends, middle, slope)
        move(point, point, ends[0])

    return leap


def _excess(survey: Survey, pull: Vec) -> Vec:
    """Each observation that lies on the point can hold it against a pull of 1."""
    _, coinciding, _, _ = survey
    return maximum(pull - coinciding, 0)


def _lander(strip: Strip) -> Callable[[int, int, int, int, Survey, Vec, Vec], None]:
    """Make the helper that puts a point on its nearest observation, in the lanes where that is the answer."""
    bands = strip.bands
    pull_on = puller(strip)

    @inline
    def place(trial: int, band: int, observations: int, survey: Survey) -> None:
        offsets = survey[3].astype(I64) * strip.observation_bytes + constant(range(0, strip.row_bytes, 8), I64)
        coordinate = gather(observations + (1 + band) * strip.row_bytes, offsets, F64)
        strip.set_row(trial, POINT_ROWS * band + ANCHOR, coordinate)
        strip.set_row(trial, POINT_ROWS * band + OFFSET, strip.constant(0))

    @inline
    def verdict(survey: Survey, pull: Vec, count: Vec, is_wanted: Vec) -> Vec:
        return where(_excess(survey, pull) <= count * _SMALL_PULL, is_wanted, 0)

    @inline
    def take(point: int, trial: int, band: int, is_taken: Vec) -> None:
        for row in (POINT_ROWS * band + ANCHOR, POINT_ROWS * band + OFFSET):
            strip.set_row(point, row, where(is_taken > 0, strip.row(trial, row), strip.row(point, row)))

    @helper
    def land(
        point: int, trial: int, observations: int, length: int, survey: Survey, count: Vec, is_wanted: Vec
    ) -> None:
        for band in range(bands):
            place(trial, band, observations, survey)
        own_survey, pull = pull_on(trial, observations, length)
        is_taken = verdict(own_survey, pull, count, is_wanted)
        for band in range(bands):
            take(point, trial, band, is_taken)

    return land


def finder(strip: Strip) -> Callable[[int, int, int, int, int, int, int], int]:
    bands = strip.bands
    step_bytes = strip.observation_bytes
    point_bytes = POINT_ROWS * bands * strip.row_bytes
    prepare = preparer(strip)
    pull_on = puller(strip)
    move = _mover(strip)
    leap = _leaper(strip)
    land = _lander(strip)

    @inline
    def zeros() -> Vec:
        return strip.constant(0)

    @inline
    def add_coordinate(total: Vec, observation: int, band: int) -> Vec:
        return total + strip.row(observation, 1 + band)

    @inline
    def start_at_mean(point: int, band: int, total: Vec, count: Vec) -> None:
        strip.set_row(point, POINT_ROWS * band + ANCHOR, total / maximum(count, 1))
        strip.set_row(point, POINT_ROWS * band + OFFSET, zeros())

    @inline
    def step_for(survey: Survey, pull: Vec, count: Vec) -> Vec:
        """Give the factor of a step, which is 0 in a settled lane. As Vardi and Zhang found, only the excess counts."""
        excess = _excess(survey, pull)
        return where(excess > count * _SMALL_PULL, excess / pull / survey[0], 0)

    @inline
    def any_moves(step: Vec) -> int:
        return any_lane(step > 0)

    @inline
    def where_slow(step: Vec, pull: Vec, last_pull: Vec) -> Vec:
        return where(pull > last_pull * _SLOW, step, 0)

    @inline
    def without(step: Vec, slow: Vec) -> Vec:
        return step - slow

    @inline
    def leave_band(values: int, point: int, band: int, count: Vec, scale: Vec, is_finite: Vec) -> None:
        coordinate = strip.row(point, POINT_ROWS * band + ANCHOR) / scale
        strip.set_row(values, band, where((count > 0) & (is_finite > 0), coordinate, math.nan))

    @inline
    def leave_counts(indices: int, count: Vec) -> None:
        store(indices, count.astype(I64) - 1)

    def find(
        observations: int, length: int, used_lanes: int, point: int, values: int, indices: int, arrays: int
    ) -> int:
        """Leave a row of values for each band, and an index of -1 where nothing is valid. Return 1 if abandoned."""
        trial = point + point_bytes
        count, scale, is_finite = prepare(observations, length, used_lanes)
        for band in range(bands):
            total = zeros()
            for number in range(length):
                total = add_coordinate(total, observations + number * step_bytes, band)
            start_at_mean(point, band, total, count)

        last_pull = zeros()
        for turn in range(_MOST_ROUNDS * _STEPS_PER_ROUND):
            if must_stop(arrays, 0):
                return 1
            survey, pull = pull_on(point, observations, length)
            step = step_for(survey, pull, count)
            if not any_moves(step):
                break
            # A round's last turn but one tries the nearest observation, and its last turn leaps.
            phase = turn % _STEPS_PER_ROUND
            slow = where_slow(step, pull, last_pull)
            last_pull = pull
            if phase == _STEPS_PER_ROUND - 1 and any_moves(slow):
                leap(point, trial, observations, length, slow)
                step = without(step, slow)
            move(point, point, step)
            if phase == _STEPS_PER_ROUND - 2:
                land(point, trial, observations, length, survey, count, step)

        for band in range(bands):
            leave_band(values, point, band, count, scale, is_finite)
        leave_counts(indices, count)
        return 0

    return find
