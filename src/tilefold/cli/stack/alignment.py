"""Find the whole pixels by which each frame lies off the first, from their world coordinates."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from tilefold.cli.formats.fits import coordinates, headers
from tilefold.cli.formats.fits.coordinates import Wcs
from tilefold.cli.formats.stored import Stored
from tilefold.cli.messages import excerpt, warn
from tilefold.cli.stack.tangent import Tangent
from tilefold.dtypes import Array

Shift: TypeAlias = tuple[int, ...]  # for each axis: a pixel's index on the first frame's grid, less its own

_NEEDED_CARDS = "CRPIX1", "CRPIX2", "CRVAL1", "CRVAL2"
_MOST_TWIST = 1.0  # in pixels, by which a corner may be further off than the centre


class _Pointing:
    """Where the pixels of one frame look."""

    def __init__(self, frame: Stored) -> None:
        if len(frame.shape) != 2:
            raise ValueError(f"--align wcs needs images of two axes, and {frame.path} has shape {frame.shape}")
        if frame.header is None:
            raise ValueError(f"{frame.path} is not a FITS file, so --align wcs cannot tell where it points")
        self.frame = frame
        self._header = frame.header
        self._cards = headers.coordinate_cards(frame.header)
        for keyword in _NEEDED_CARDS:
            if not any(card.keyword == keyword and type(card.value) in (int, float) for card in self._cards):
                raise ValueError(f"{frame.path} has no {keyword} card with a number, which --align wcs needs")
        self.tangent = Tangent.of(self._cards)

    @cached_property
    def wcs(self) -> Wcs:
        return coordinates.of_image(self._cards, headers.tables_for(self._header, self._cards))

    def pixels_of(self, other: "_Pointing", points: Array) -> Array:
        """Find another frame's points, a row of x and a row of y, on this grid."""
        if self.tangent and other.tangent and self.tangent.sky_frame == other.tangent.sky_frame:
            return self.tangent.pixels_of(other.tangent, points)
        from astropy.wcs.utils import pixel_to_pixel

        return np.array(pixel_to_pixel(other.wcs, self.wcs, *points))


def _shift_of(frame: Stored, grid: _Pointing) -> Shift:
    first = grid.frame
    own = _Pointing(frame)
    bottom, right = (size - 1 for size in frame.shape)
    centre_and_corners = np.array([[right / 2, 0, right, 0, right], [bottom / 2, 0, 0, bottom, bottom]])
    try:
        moves = grid.pixels_of(own, centre_and_corners) - centre_and_corners
    except Exception as error:  # astropy raises nearly every kind for bad coordinates
        raise ValueError(f"{frame.path} cannot be put on the grid of {first.path}: {excerpt(error)}") from error
    if not np.isfinite(moves).all():
        raise ValueError(f"{frame.path} cannot be put on the grid of {first.path}: it shows another part of the sky")
    shift = np.rint(moves[:, 0])
    centre_off, *corners_off = np.hypot(*(moves - shift[:, None]))
    if max(corners_off) > centre_off + _MOST_TWIST:
        raise ValueError(
            f"{frame.path} is turned or scaled against {first.path}, or far from it:"
            f" a shift leaves a corner {max(corners_off):.1f} pixels off."
            " Leave it out, or resample it first, as the package reproject does"
        )
    if abs(shift[0]) > right or abs(shift[1]) > bottom:
        warn(f"{frame.path} does not overlap {first.path}, and adds nothing")
    return int(shift[1]), int(shift[0])


def shifts_of(frames: Sequence[Stored]) -> list[Shift]:
    first, *others = frames
    with warnings.catch_warnings(action="ignore"):
        grid = _Pointing(first)
        return [(0, 0), *(_shift_of(frame, grid) for frame in others)]
