"""The plain tangent projection, which most frames have. Loading astropy's WCS would add a fifth to a night's time."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tilefold.cli.formats.fits.coordinates import Card
from tilefold.cli.formats.fits.headers import SKY_FRAME_CARDS
from tilefold.dtypes import Array

_NUMBERS = re.compile(r"(CRPIX|CRVAL|CDELT)[12]|(CD|PC)[12]_[12]")
_NEEDED = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN"}
_ALLOWED = _NEEDED | {"CUNIT1": "deg", "CUNIT2": "deg", "WCSAXES": 2, "LONPOLE": 180}
_WITHOUT_EFFECT = "LATPOLE", "WCSNAME", *SKY_FRAME_CARDS


def _degrees_per_pixel(numbers: dict[str, float]) -> Array:
    def matrix(prefix: str, diagonal: float) -> Array:
        rows = [[numbers.get(f"{prefix}{i}_{j}", diagonal * (i == j)) for j in (1, 2)] for i in (1, 2)]
        return np.array(rows, float)

    has_pc, has_cd = (any(re.match(rf"{prefix}\d", keyword) for keyword in numbers) for prefix in ("PC", "CD"))
    if has_cd and not has_pc:
        return matrix("CD", 0)
    scaled: Array = np.diag([numbers.get("CDELT1", 1), numbers.get("CDELT2", 1)]) @ matrix("PC", 1)
    return scaled


class Tangent(NamedTuple):
    directions: Array  # turns a pixel's (x, y, 1), counted from 0, into a vector that points where the pixel looks
    sky_frame: tuple[object, ...]

    @classmethod
    def of(cls, cards: Sequence[Card]) -> Self | None:
        """Give None if the cards hold anything else, such as a distortion or another unit."""
        values = {card.keyword: card.value for card in cards}
        numbers = {
            keyword: value
            for keyword, value in values.items()
            if _NUMBERS.fullmatch(keyword) and type(value) in (int, float)
        }
        others = {keyword: values[keyword] for keyword in values.keys() - numbers.keys() - set(_WITHOUT_EFFECT)}
        if not _NEEDED.items() <= others.items() <= _ALLOWED.items() or not abs(numbers["CRVAL2"]) < 90:
            return None
        linear = np.radians(_degrees_per_pixel(numbers))
        if not 0 < abs(np.linalg.det(linear)) < math.inf:
            return None
        reference = np.array([numbers["CRPIX1"], numbers["CRPIX2"]]) - 1
        onto_plane = np.vstack([np.column_stack([linear, -linear @ reference]), [0, 0, 1]])

        ra, dec = math.radians(numbers["CRVAL1"]), math.radians(numbers["CRVAL2"])
        east = -math.sin(ra), math.cos(ra), 0
        north = -math.sin(dec) * math.cos(ra), -math.sin(dec) * math.sin(ra), math.cos(dec)
        ahead = math.cos(dec) * math.cos(ra), math.cos(dec) * math.sin(ra), math.sin(dec)
        return cls(np.column_stack([east, north, ahead]) @ onto_plane, tuple(map(values.get, SKY_FRAME_CARDS)))

    def pixels_of(self, other: "Tangent", points: Array) -> Array:
        """Find another frame's points, a row of x and a row of y, on this grid. Those behind it are NaN."""
        vectors = other.directions @ np.vstack([points, np.ones(points.shape[1])])
        x, y, depth = np.linalg.solve(self.directions, vectors)
        pixels: Array = np.array([x, y]) / np.where(depth > 0, depth, np.nan)
        return pixels
