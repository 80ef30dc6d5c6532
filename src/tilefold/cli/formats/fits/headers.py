"""Which of an input's cards are still true of a result."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tilefold.cli.formats.fits import coordinates, hdus
from tilefold.cli.formats.fits.coordinates import Card, is_coordinate
from tilefold.cli.formats.fits.hdus import Header, library
from tilefold.cli.formats.stored import Damaged
from tilefold.cli.messages import warn

_ABOUT_STORAGE = re.compile(
    r"SIMPLE|XTENSION|BITPIX|NAXIS.*|EXTEND|[PG]COUNT|GROUPS|TFIELDS|INHERIT|END|CONTINUE"
    r"|BZERO|BSCALE|BLANK|CHECKSUM|DATASUM|DATAMIN|DATAMAX"
)
_NEVER_INHERITED = "COMMENT", "HISTORY", "", "EXTNAME", "EXTVER"


def _as_valid(card: Card) -> Card | None:
    """Repaired where astropy can, and otherwise None."""
    with suppress(Exception):  # astropy raises nearly every kind for a bad card
        card.verify("silentfix+exception")
        # FITS allows a D before an exponent, but astropy.wcs stops reading the number there.
        repaired = library().Card.fromstring(re.sub(r"^(.{8}= *[-+.\d]+)D", r"\1E", card.image))
        repaired.verify("exception")
        return repaired
    return None


def _valid_cards(header: Header) -> list[Card]:
    cards = (card for card in map(_as_valid, header.cards) if card is not None)
    return [card for card in cards if not _ABOUT_STORAGE.fullmatch(card.keyword)]


def text_of(header: Header) -> bytes:
    return "".join(card.image for card in _valid_cards(header)).encode()


class ImageHeader(NamedTuple):
    """Kept as text, which is small enough for thousands of frames."""

    path: Path
    shape: tuple[int, ...]
    text: bytes
    inherited_text: bytes | None

    def cards(self) -> list[Card]:
        own = _valid_cards(library().Header.fromstring(self.text))
        if self.inherited_text is None:
            return own
        taken = {*_NEVER_INHERITED, *(card.keyword for card in own)}
        has_coordinates = any(map(is_coordinate, own))  # a mixture of two systems would be neither
        return own + [
            card
            for card in _valid_cards(library().Header.fromstring(self.inherited_text))
            if card.keyword not in taken and not (has_coordinates and is_coordinate(card))
        ]

    def meaning(self) -> dict[str, object]:
        """The cards that say where the pixels lie, and in what unit."""
        cards = library().Header.fromstring(self.text).cards
        valid = (_as_valid(card) for card in cards if is_coordinate(card) or card.keyword == "BUNIT")
        return {card.keyword: card.value for card in valid if card is not None}


class Lineage(NamedTuple):
    """How a result came from its inputs."""

    headers: Sequence[ImageHeader | None]
    axes: Sequence[int | None]  # for each of the result's, the axis of an input file that it still is
    keeps_unit: bool = True


def _tables(path: Path, names: set[str]) -> dict[int, tuple[str, bytes]]:
    """The extensions with these names, by position. Coordinates whose table is damaged will fail to load."""
    found = {}
    if names:
        with suppress(Damaged), path.open("rb") as file, hdus.reading(file) as reader:
            for hdu in reader.hdus(path):
                if hdu.position and hdu.name in names and not hdu.is_tiled:
                    found[hdu.position] = hdu.name, reader.extension_bytes(hdu)
    return found


def _warn_of_disagreement(first: ImageHeader, others: Sequence[ImageHeader | None]) -> None:
    ours = first.meaning()
    for other in filter(None, others):
        theirs = ours if other.text == first.text else other.meaning()
        if keyword := next((name for name, value in ours.items() if theirs.get(name, value) != value), None):
            warn(f"{other.path} and {first.path} differ in {keyword}; the result's header follows {first.path}")
            return


def for_result(lineage: Lineage) -> tuple[list[Card], list[bytes]]:
    """The cards, and the extensions that they refer to."""
    first, *others = lineage.headers
    if first is None:
        return [], []
    _warn_of_disagreement(first, others)
    cards = [card for card in first.cards() if lineage.keeps_unit or card.keyword != "BUNIT"]
    tables = _tables(first.path, coordinates.table_names(cards)).values()
    origins = [0 if axis is None else len(first.shape) - axis for axis in reversed(lineage.axes)] or [0]
    cards, problems = coordinates.carry_over(cards, [table for _, table in tables], first.shape[::-1], origins)
    for problem in problems:
        warn(f"world coordinates of {first.path} are left out: {problem}")
    needed = coordinates.table_names(cards)
    return cards, [table for name, table in tables if name in needed]
