"""What an input's cards say, and which of them are still true of a result."""

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tilefold.cli.formats.fits import catalog, coordinates, hdus, stamp
from tilefold.cli.formats.fits.coordinates import Card, is_coordinate
from tilefold.cli.formats.fits.hdus import Hdu, Header, library, value_of
from tilefold.cli.formats.lineage import ImageHeader, Lineage
from tilefold.cli.formats.stored import Damaged
from tilefold.cli.messages import excerpt, warn

_ABOUT_STORAGE = re.compile(
    r"SIMPLE|XTENSION|BITPIX|NAXIS.*|EXTEND|[PG]COUNT|GROUPS|TFIELDS|INHERIT|END|CONTINUE"
    rf"|BZERO|BSCALE|BLANK|CHECKSUM|DATASUM|{stamp.KEYWORD}|DATAMIN|DATAMAX"
)
_NEVER_INHERITED = "COMMENT", "HISTORY", "", "EXTNAME", "EXTVER"
SKY_FRAME_CARDS = "RADESYS", "RADECSYS", "EQUINOX", "EPOCH"
_EXPOSURE_CARDS = "EXPTIME", "EXPOSURE", "XPOSURE"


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


def _cards_in(text: bytes) -> list[Card]:
    with warnings.catch_warnings(action="ignore"):
        return _valid_cards(library().Header.fromstring(text))


def _exposure_in(headers: Sequence[Header]) -> float | None:
    """Some cameras write the number as text."""
    for header in headers:
        for keyword in _EXPOSURE_CARDS:
            with suppress(ValueError):
                seconds = float(str(value_of(header, keyword)))
                if 0 <= seconds < math.inf:
                    return seconds
    return None


def _unit_in(headers: Sequence[Header]) -> str | None:
    units = (value_of(header, "BUNIT") for header in headers)
    return next((unit.strip() for unit in units if isinstance(unit, str) and unit.strip()), None)


def describe(path: Path, shape: tuple[int, ...], hdu: Hdu, header: Header, primary: Hdu) -> ImageHeader:
    """`header` is the image's, which for a tile-compressed one is not the HDU's.

    Most mosaics state their exposure and unit once, in the primary header, and never say INHERIT.
    """
    inherit = value_of(header, "INHERIT") if hdu.position else False
    shares_unit = inherit is True or (inherit is None and not primary.is_image)
    entry = catalog.Entry.of(hdu)
    return ImageHeader(
        path=path,
        position=hdu.position,
        name=entry.name,
        version=entry.version,
        stated_name=entry.role.name or None,
        stated_version=entry.stated_version,
        shape=shape,
        text="".join(card.image for card in _valid_cards(header)).encode() if hdu.is_tiled else hdu.text,
        primary_text=primary.text if hdu.position else b"",
        inherits=inherit is True,
        unit=_unit_in([header, primary.header] if shares_unit else [header]),
        exposure=_exposure_in([header, primary.header]),
    )


def primary_cards(header: ImageHeader) -> list[Card]:
    return _cards_in(header.primary_text)


def name_cards(header: ImageHeader) -> list[Card]:
    return [card for card in _cards_in(header.text) if card.keyword in ("EXTNAME", "EXTVER")]


def own_cards(header: ImageHeader) -> list[Card]:
    """List the cards for a new image in the old one's place."""
    return _cards_in(header.text) + ([library().Card("INHERIT", True)] if header.inherits else [])


def would_lose_primary(header: ImageHeader) -> bool:
    """Say whether the primary header has facts that a result of this extension would lack."""
    primary = library().Header.fromstring(header.primary_text)
    facts = [name for name in primary if name not in ("", "COMMENT") and not _ABOUT_STORAGE.fullmatch(name)]
    return bool(facts) and not header.inherits


def _result_cards(header: ImageHeader) -> list[Card]:
    own = _cards_in(header.text)
    if header.inherits:
        taken = {*_NEVER_INHERITED, *(card.keyword for card in own)}
        has_coordinates = any(map(is_coordinate, own))  # a mixture of two systems would be neither
        own += [
            card
            for card in primary_cards(header)
            if card.keyword not in taken and not (has_coordinates and is_coordinate(card))
        ]
    if header.unit and not any(card.keyword == "BUNIT" for card in own):
        own.append(library().Card("BUNIT", header.unit))
    return own


def _with_exposure(cards: list[Card], inputs: Sequence[ImageHeader | None]) -> list[Card]:
    """The exposure may have been read from a primary header or a later input, and the next stack must see it too."""
    exposure = next((header.exposure for header in inputs if header and header.exposure is not None), None)
    if exposure is None or _exposure_in([library().Header(cards)]) is not None:
        return cards
    return [*(card for card in cards if card.keyword != "EXPTIME"), library().Card("EXPTIME", exposure)]


def with_changes(cards: list[Card], changes: Mapping[str, object]) -> list[Card]:
    outdated = {*changes, *(_EXPOSURE_CARDS if "EXPTIME" in changes else ())}
    return [card for card in cards if card.keyword not in outdated] + [library().Card(*new) for new in changes.items()]


def card_value(header: ImageHeader, keyword: str) -> object:
    """Look in the image's header, and then in the primary one. Give None if neither has a value."""
    with warnings.catch_warnings(action="ignore"):
        values = (value_of(library().Header.fromstring(text), keyword) for text in (header.text, header.primary_text))
        return next((value for value in values if value is not None), None)


def coordinate_cards(header: ImageHeader) -> list[Card]:
    """Gather the cards of an image's world coordinates, which it may inherit."""
    own, primary = (library().Header.fromstring(text) for text in (header.text, header.primary_text))
    found = list(filter(is_coordinate, own.cards))
    if not found and header.inherits:
        found = list(filter(is_coordinate, primary.cards))
    for keyword in SKY_FRAME_CARDS:
        found += [source.cards[keyword] for source in (own, primary) if keyword in source][:1]
    return [card for card in map(_as_valid, found) if card is not None]


def tables_for(header: ImageHeader, cards: Sequence[Card]) -> list[bytes]:
    """Read the extensions that these coordinates refer to."""
    return [table for _, table in _tables(header.path, coordinates.table_names(cards)).values()]


def _coordinates_of(header: ImageHeader) -> dict[str, object]:
    cards = library().Header.fromstring(header.text).cards
    valid = (_as_valid(card) for card in cards if is_coordinate(card))
    return {card.keyword: card.value for card in valid if card is not None}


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
    ours = _coordinates_of(first)
    for other in filter(None, others):
        theirs = ours if other.text == first.text else _coordinates_of(other)
        if keyword := next((name for name, value in ours.items() if theirs.get(name, value) != value), None):
            warn(f"{other.path} and {first.path} differ in {keyword}; the result's header follows {first.path}")
            return


def warn_of_other_chips(inputs: Sequence[ImageHeader | None]) -> None:
    """Images of different files that state different names or versions are probably different chips."""
    known = [header for header in inputs if header]
    names = {header.stated_name: header.path for header in known if header.stated_name}
    versions = {str(header.stated_version): header.path for header in known if header.stated_version is not None}
    for keyword, paths in {"EXTNAME": names, "EXTVER": versions}.items():
        if len(set(paths.values())) > 1:
            first, second, *_ = paths
            warn(
                f"{paths[first]} has {keyword} {excerpt(first)} and {paths[second]} has {excerpt(second)};"
                " they are combined, though they may be different chips"
            )
            return


def for_result(lineage: Lineage) -> tuple[list[Card], list[bytes]]:
    """The cards, and the extensions that they refer to."""
    first, *others = lineage.headers
    if first is None:
        return [], []
    origins = [0 if axis is None else len(first.shape) - axis for axis in reversed(lineage.axes)] or [0]
    with warnings.catch_warnings(action="ignore"):
        _warn_of_disagreement(first, others)
        cards = [card for card in _result_cards(first) if lineage.keeps_unit or card.keyword != "BUNIT"]
        cards = with_changes(_with_exposure(cards, lineage.headers), lineage.changes)
        tables = _tables(first.path, coordinates.table_names(cards)).values()
        cards, problems = coordinates.carry_over(cards, [table for _, table in tables], first.shape[::-1], origins)
    for problem in problems:
        warn(f"world coordinates of {first.path} are left out: {problem}")
    needed = coordinates.table_names(cards)
    return cards, [table for name, table in tables if name in needed]
