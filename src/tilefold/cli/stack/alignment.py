"""Find the whole pixels by which each frame lies off the first, from their world coordinates."""

import warnings
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from tilefold.cli.formats.fits import coordinates, headers
from tilefold.cli.formats.fits.coordinates import Wcs
from tilefold.cli.formats.stored import Stored
from tilefold.cli.messages import excerpt, warn
from tilefold.dtypes import Array

Shift: TypeAlias = tuple[int, ...]  # for each axis: a pixel's index on the first frame's grid, less its own

_NEEDED_CARDS = "CRPIX1", "CRPIX2", "CRVAL1", "CRVAL2"
_MOST_TWIST = 1.0  # in pixels, by which a corner may be further off than the centre


def _coordinates_of(frame: Stored) -> Wcs:
    if len(frame.shape) != 2:
        raise ValueError(f"--align wcs needs images of two axes, and {frame.path} has shape {frame.shape}")
    if frame.header is None:
        raise ValueError(f"{frame.path} is not a FITS file, so --align wcs cannot tell where it points")
    cards = headers.coordinate_cards(frame.header)
    for keyword in _NEEDED_CARDS:
        if not any(card.keyword == keyword for card in cards):
            raise ValueError(f"{frame.path} has no {keyword} card, so --align wcs cannot tell where it points")
    try:
        return coordinates.of_image(cards, headers.tables_for(frame.header, cards))
    except Exception as error:  # astropy raises nearly every kind for a bad header
        raise ValueError(f"the world coordinates of {frame.path} cannot be read: {excerpt(error)}") from error


def _system_of(wcs: Wcs) -> tuple[object, ...]:
    return wcs.world_axis_physical_types, wcs.world_axis_units, wcs.wcs.radesys, str(wcs.wcs.equinox)


def _on_grid_of(first: Wcs, own: Wcs, points: Array) -> Array:
    """`points` has a row of x and a row of y."""
    if _system_of(own) == _system_of(first):
        return np.array(first.world_to_pixel_values(*own.pixel_to_world_values(*points)))
    # Converting between systems loads astropy's coordinates, which takes longer than stacking a night.
    from astropy.wcs.utils import pixel_to_pixel

    return np.array(pixel_to_pixel(own, first, *points))


def _shift_of(frame: Stored, first: Stored, first_wcs: Wcs) -> Shift:
    own_wcs = _coordinates_of(frame)
    bottom, right = (size - 1 for size in frame.shape)
    centre_and_corners = np.array([[right / 2, 0, right, 0, right], [bottom / 2, 0, 0, bottom, bottom]])
    try:
        moves = _on_grid_of(first_wcs, own_wcs, centre_and_corners) - centre_and_corners
    except Exception as error:  # astropy raises nearly every kind for coordinates that do not match
        raise ValueError(f"{frame.path} cannot be put on the grid of {first.path}: {excerpt(error)}") from error
    if not np.isfinite(moves).all():
        raise ValueError(f"{frame.path} cannot be put on the grid of {first.path}: it shows another part of the sky")
    shift = np.rint(moves[:, 0])
    centre_off, *corners_off = np.hypot(*(moves - shift[:, None]))
    if max(corners_off) > centre_off + _MOST_TWIST:
        raise ValueError(
            f"{frame.path} is turned or scaled against {first.path}: a shift leaves a corner {max(corners_off):.1f}"
            " pixels off. Leave it out, or resample it first, as the package reproject does"
        )
    if abs(shift[0]) > right or abs(shift[1]) > bottom:
        warn(f"{frame.path} does not overlap {first.path}, and adds nothing")
    return int(shift[1]), int(shift[0])


def shifts_of(frames: Sequence[Stored]) -> list[Shift]:
    first, *others = frames
    with warnings.catch_warnings(action="ignore"):
        first_wcs = _coordinates_of(first)
        return [(0, 0), *(_shift_of(frame, first, first_wcs) for frame in others)]
