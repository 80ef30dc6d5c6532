"""Whether two BUNIT cards name the same unit."""

import math
import re
import warnings
from collections.abc import Iterable
from typing import Any

from tilefold.cli.formats.lineage import ImageHeader
from tilefold.cli.messages import excerpt

# Headers spell these in any letter case. Other words keep theirs, since mJy is not MJy.
_SPELLINGS = {
    "adu": "adus?|dns?",
    "electron": "electrons?|e",
    "count": "counts?|cts?|cnts?",
    "photon": "photons?|ph",
    "s": "s|secs?|seconds?",
    "pixel": "pixels?|pix|px",
    "Jy": "jy|janskys?",
    "beam": "beam",
    "sr": "sr",
    "K": "k|kelvin",
    "km": "km",
    "cm": "cm",
    "erg": "ergs?",
    "Hz": "hz",
    "Angstrom": "angstroms?|ang",
    "arcsec": "arcsec",
    "/": "per",
}


def _respelt(unit: str) -> str:
    def usual(word: re.Match[str]) -> str:
        matching = (name for name, forms in _SPELLINGS.items() if re.fullmatch(forms, word[0], re.IGNORECASE))
        return next(matching, word[0])

    without_charge = re.sub(r"\be-(?!\d)", "e", unit, flags=re.IGNORECASE)
    return re.sub(r"(?<![\d.A-Za-z])[A-Za-z]+", usual, without_charge)


def _parsed(unit: str) -> Any:
    from astropy import units

    with warnings.catch_warnings(action="ignore"):
        return units.Unit(unit, parse_strict="silent")


def per_second(unit: str | None) -> str:
    if unit is None:
        return "1/s"
    return f"{unit}/s" if re.fullmatch(r"[\w-]+", unit) else f"({unit})/s"


def is_per_second(unit: str | None) -> bool:
    return unit is not None and bool(re.search(r"/\s*s\b|\bs(\^|\*\*)?\(?-1\b", _respelt(unit)))


def are_same(first: str, second: str) -> bool:
    from astropy import units

    first, second = _respelt(first), _respelt(second)
    try:
        return math.isclose(_parsed(first).to(_parsed(second)), 1)
    except (ValueError, TypeError, units.UnitsError):
        if all(not isinstance(_parsed(unit), units.UnrecognizedUnit) for unit in (first, second)):
            return False
        if any(re.search(r"\bm[A-Z]", unit) for unit in (first, second)):  # in capitals, milli would read as mega
            return first.split() == second.split()
        return first.lower().replace(" ", "") == second.lower().replace(" ", "")


def check_same(headers: Iterable[ImageHeader | None]) -> None:
    """A file that states no unit agrees with any."""
    paths = {header.unit: header.path for header in headers if header and header.unit}
    first, *others = list(paths) or [""]
    for other in others:
        if not are_same(first, other):
            raise ValueError(
                f"the units (BUNIT) differ: {paths[first]} has {excerpt(first)!r} and {paths[other]} has"
                f" {excerpt(other)!r}; convert one, or correct its header"
            )
