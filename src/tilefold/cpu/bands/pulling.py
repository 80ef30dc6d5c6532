"""What the observations do to a point: each pulls it towards itself with a force of 1.

The sum of the pulls is the downhill slope of the sum of distances. A *point* has three rows for each band: an anchor
and an offset, whose sum is the coordinate with twice float64's digits, and then the pull.
"""

import math
from collections.abc import Callable

from tilefold.cpu.bands.observations import Strip
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.simd.vector import Vec, sqrt, where

ANCHOR, OFFSET, PULL = range(3)
POINT_ROWS = 3

# In each lane: the sum of the inverse distances, the number of observations that lie on the point and so pull in no
# direction, the least distance to any other, and the number of that one.
Survey = tuple[Vec, Vec, Vec, Vec]


def puller(strip: Strip) -> Callable[[int, int, int], tuple[Survey, Vec]]:
    """Make the helper that fills in a point's pull. It returns the survey, and the length of the pull."""
    bands = strip.bands
    step = strip.observation_bytes

    @inline
    def zeros() -> Vec:
        return strip.constant(0)

    @inline
    def begin() -> Survey:
        return zeros(), zeros(), strip.constant(math.inf), zeros()

    @inline
    def clear(point: int, band: int) -> None:
        strip.set_row(point, POINT_ROWS * band + PULL, zeros())

    def difference(observation: int, point: int, band: int) -> Vec:
        anchor, offset = (strip.row(point, POINT_ROWS * band + part) for part in (ANCHOR, OFFSET))
        return strip.row(observation, 1 + band) - anchor - offset

    @inline
    def add_square(squares: Vec, observation: int, point: int, band: int) -> Vec:
        apart = difference(observation, point, band)
        return squares + apart * apart

    @inline
    def note(survey: Survey, squares: Vec, observation: int, number: int) -> tuple[Survey, Vec]:
        """Also give the observation's inverse distance, or 0 if it does not pull."""
        closeness, coinciding, least, nearest = survey
        is_valid = strip.row(observation)
        distance = sqrt(squares)
        inverse = where(squares > 0, is_valid / distance, 0)
        is_nearest = (inverse > 0) & (distance < least)
        nearest = where(is_nearest, nearest.like(number), nearest)
        coinciding = coinciding + where(squares == 0, is_valid, 0)
        return (closeness + inverse, coinciding, where(is_nearest, distance, least), nearest), inverse

    @inline
    def add_pull(point: int, band: int, observation: int, inverse: Vec) -> None:
        place = POINT_ROWS * band + PULL
        strip.set_row(point, place, strip.row(point, place) + difference(observation, point, band) * inverse)

    @inline
    def add_square_of_pull(squares: Vec, point: int, band: int) -> Vec:
        pull = strip.row(point, POINT_ROWS * band + PULL)
        return squares + pull * pull

    @inline
    def root(squares: Vec) -> Vec:
        return sqrt(squares)

    @helper
    def pull_on(point: int, observations: int, length: int) -> tuple[Survey, Vec]:
        for band in range(bands):
            clear(point, band)
        survey = begin()
        for number in range(length):
            observation = observations + number * step
            squares = zeros()
            for band in range(bands):
                squares = add_square(squares, observation, point, band)
            survey, inverse = note(survey, squares, observation, number)
            for band in range(bands):
                add_pull(point, band, observation, inverse)
        squares = zeros()
        for band in range(bands):
            squares = add_square_of_pull(squares, point, band)
        return survey, root(squares)

    return pull_on
