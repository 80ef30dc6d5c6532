"""World coordinates for a result: each pixel lies where it did in the input, or its axis has none.

Axes are numbered as in FITS, from 1 and innermost first. `origins` has the input's axis for each of the result's,
or 0 for one that is new or reduced.
"""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tilefold.cli.formats.fits.hdus import library
from tilefold.cli.formats.stored import MOST_AXES
from tilefold.cli.messages import excerpt

Card: TypeAlias = Any  # astropy's, which has no annotations
Wcs: TypeAlias = Any

# A header has up to 27 systems, told apart by a last letter. Older conventions only describe the one with none.
_OF_ONE_SYSTEM = re.compile(
    r"(?:(?:C(?:TYPE|UNIT|RVAL|RPIX|DELT|ROTA|NAME|RDER|SYER|ZPHS|PERI|QDIS|QERR)|DQ)\d+"
    r"|(?:PC|CD|PV|PS)\d+_\d+|WCSAXES|WCSNAME|LONPOLE|LATPOLE"
    r"|(?:RADESYS|EQUINOX|REST(?:FRQ|WAV)|SPECSYS|SSYS(?:OBS|SRC)|VEL(?:OSYS|ANGL|REF)|ZSOURCE)(?=[A-Z]))(?P<key>[A-Z]?)"
    r"|(?:PC|CD)\d{6}|PROJP\d+|WAT\d+_\d+|WCSDIM|LTV\d+|LTM\d+_\d+"
)
_OF_ONE_AXIS = re.compile(r"(?:CTYPE|CUNIT|CDELT|PS)(\d+)(?:_\d+)?[A-Z]?")
_OF_IRAF = re.compile(r"WAT(\d+)_\d+|LTV(\d+)|LTM(\d+)_(\d+)")  # which astropy does not write back
_WCSLIB_PLACE = re.compile(r"ERROR \d+ in \w+\(\) at line \d+ of file \S+:")
_PLATE_SOLUTION = re.compile(r"AMD[XY]\d+|PPO\d|CNPIX\d|[XY]PIXELSZ|PLT(?:RA[HMS]|DEC(?:SN|[DMS]))")
# astropy applies these to axes 1 and 2 of every system, and only in a header of two axes.
_DISTORTION = re.compile(
    r"[AB]P?_(?:ORDER|DMAX|\d+_\d+)|(?:CPDIS|CPERR|DP)\d+[A-Z]?|DVERR[A-Z]?|D2IM(?:DIS|ERR|EXT)?\d*|AXISCORR"
)
_COUNTS = re.compile(r"WCSAXES[A-Z]?|[AB]P?_ORDER|D(?:[PQ]|2IM)\d+[A-Z]?\.(?:NAXES|NAUX|NTERMS)")
_LARGEST_COUNT = 99
_NEEDS_TWO_AXES = "their distortion needs an image of two axes"


def _is_of_plate(card: Card) -> bool:
    return bool(_PLATE_SOLUTION.fullmatch(card.keyword))


def _axes_named(pattern: re.Pattern[str], card: Card) -> set[int]:
    found = pattern.fullmatch(card.keyword)
    return {int(axis) for axis in found.groups() if axis} - {0} if found else set()


def _system_of(card: Card) -> str | None:
    if _is_of_plate(card):
        return " "
    found = _OF_ONE_SYSTEM.fullmatch(card.rawkeyword)
    return (found["key"] or " ") if found else None


def _is_distortion(card: Card) -> bool:
    return bool(_DISTORTION.fullmatch(card.rawkeyword))


def _distortion_in(cards: Sequence[Card]) -> list[Card]:
    """Nothing, if there are only remarks on one that has been removed."""
    found = [card for card in cards if _is_distortion(card)]
    return found if any(re.search("_ORDER|DIS|AXISCORR", card.keyword) for card in found) else []


def is_coordinate(card: Card) -> bool:
    return _system_of(card) is not None or _is_distortion(card)


def table_names(cards: Sequence[Card]) -> set[str]:
    """The extensions that hold distortions and -TAB coordinates."""
    names = {str(card.value).upper() for card in cards if re.fullmatch(r"PS\d+_0[A-Z]?", card.keyword)}
    for prefixes, name in {("CPDIS", "CQDIS"): "WCSDVARR", ("D2IMDIS", "AXISCORR"): "D2IMARR"}.items():
        if any(card.keyword.startswith(prefixes) for card in cards):
            names.add(name)
    return names


@contextmanager
def _quiet() -> Iterator[None]:
    """astropy logs advice on standard output, where results go."""
    from astropy import log

    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled


def _check_counts(cards: Sequence[Card]) -> None:
    for card in cards:  # astropy would allocate and loop by these
        if _COUNTS.fullmatch(card.keyword) and not 0 <= card.value <= _LARGEST_COUNT:
            raise ValueError(f"{card.keyword} is {card.value}")


def of_image(cards: Sequence[Card], tables: Sequence[bytes]) -> Wcs:
    """Load the main system of an image of two axes. `tables` are the extensions that its cards refer to."""
    from astropy.wcs import WCS

    _check_counts(cards)
    with _quiet():
        return WCS(library().Header(cards), _as_file(tables) if tables else None, naxis=2)


def _as_file(tables: Sequence[bytes]) -> object:
    fits = library()
    return fits.open(io.BytesIO(b"".join([fits.PrimaryHDU().header.tostring().encode(), *tables])))


def _separable(system: Wcs, wanted: set[int], is_distorted: bool) -> set[int]:
    """Those of the wanted axes that depend on no other."""
    linked = system.axis_correlation_matrix | np.eye(system.naxis, dtype=bool)
    linked[:2, :2] |= is_distorted
    reach = np.linalg.matrix_power(linked | linked.T, system.naxis)
    return {axis for axis in wanted if set(np.flatnonzero(reach[axis - 1]) + 1) <= wanted}


class _Source(NamedTuple):
    """One of the input's systems."""

    key: str
    cards: list[Card]
    distortion: list[Card]
    header: list[Card]  # all of it, for the equinox and the like, and because wcslib heeds the order
    tables: Sequence[bytes]
    sizes: Sequence[int]

    def load(self, cards: list[Card], image_axes: int, only: int | None = None) -> Wcs:
        from astropy.wcs import WCS

        _check_counts(cards)
        if image_axes > 2 and 0 < sum(card.keyword.startswith("CQDIS") for card in cards) < image_axes:
            raise ValueError(_NEEDS_TWO_AXES)  # wcslib would fail, and may corrupt its heap as it does
        header = library().Header([("NAXIS", image_axes), *_merged(self.header, cards)])
        return WCS(header, _as_file(self.tables), key=self.key, naxis=only)

    def check_places(self, old: Wcs, new: Wcs, origins: Sequence[int]) -> None:
        """Some conventions do not survive astropy's slicing or writing, so try a few pixels."""
        sizes = [*self.sizes, *[1] * old.naxis][: old.naxis]
        shares = np.random.default_rng(0).random((8, old.naxis))
        before, after = shares * np.maximum(np.array(sizes) - 1, 0), np.zeros((8, new.naxis))
        new_axes = [axis for axis, origin in enumerate(origins) if origin]
        old_axes = [origins[axis] - 1 for axis in new_axes]
        after[:, new_axes] = before[:, old_axes]
        expected, found = old.all_pix2world(before, 0)[:, old_axes], new.all_pix2world(after, 0)[:, new_axes]
        if not np.allclose(found, expected, rtol=1e-11, atol=0, equal_nan=True):
            raise ValueError("astropy cannot write them for the axes that remain")

    def without_unusable_plate(self) -> "_Source":
        """A sky survey's plate solution overrides the standard cards, but only a whole one, on two axes."""
        standard = [card for card in self.cards if not _is_of_plate(card)]
        if len(standard) < len(self.cards) and self.load(standard, len(self.sizes)).naxis == 2:
            with suppress(ValueError, MemoryError):  # the second is how wcslib reports an incomplete one
                self.load(self.cards, 2)
                return self
        return self._replace(cards=standard)

    def cards_for(self, origins: Sequence[int], keeps_distortion: bool) -> list[Card]:
        if any(card.value == "MULTISPE" for card in self.cards) and list(origins[:2]) != [1, 2]:
            return []  # IRAF's wavelengths depend on both axes, in cards that astropy does not read
        if any(map(_is_of_plate, self.cards)) or (self.distortion and len(self.sizes) == 2):
            if {1, 2} <= set(origins):
                raise ValueError(_NEEDS_TWO_AXES)
            return []
        try:
            return self._sliced(origins, keeps_distortion)
        except (ValueError, MemoryError):  # the flaw may lie in an axis that goes, such as a misspelt unit
            sound = [card for card in self.cards if _axes_named(_OF_ONE_AXIS, card) <= set(origins)]
            return self._replace(cards=sound)._sliced(origins, keeps_distortion)

    def _sliced(self, origins: Sequence[int], keeps_distortion: bool) -> list[Card]:
        from astropy.wcs import WCSHDO_P17, WCSHDO_all

        core, image_axes = self.load(self.cards, len(self.sizes)), len(self.sizes)
        if core.naxis > MOST_AXES:
            raise ValueError(f"they have {core.naxis} axes, and the limit is {MOST_AXES}")
        distortion = self.distortion if keeps_distortion else []
        # Axes past the image's own have length 1, and stay last.
        layout = [*origins, *([] if distortion else range(image_axes + 1, core.naxis + 1))]
        wanted = set(layout) - {0} - ({1, 2} if self.distortion and not distortion else set())
        kept = _separable(core, wanted, bool(self.distortion))
        if not kept & set(origins):
            return []
        layout = [axis if axis in kept else 0 for axis in layout]
        while not layout[-1]:
            layout.pop()
        if layout == list(range(1, core.naxis + 1)):
            self.load(self.cards + distortion, len(origins))
            return self.cards
        written = library().Header.fromstring(core.wcs.sub(layout).to_header(WCSHDO_all | WCSHDO_P17))
        present = {"", "COMMENT", *(card.keyword for card in self.header if not is_coordinate(card))}
        cards = [card for card in written.cards if card.keyword not in present]
        old = self.load(self.cards + distortion, image_axes, 2) if distortion else core
        self.check_places(old, self.load(cards + distortion, len(origins)), layout)
        return cards


def carry_over(
    cards: list[Card], tables: Sequence[bytes], sizes: Sequence[int], origins: Sequence[int]
) -> tuple[list[Card], list[str]]:
    """All the result's cards, and the reasons for any loss that reducing an axis does not explain."""
    if list(origins) == list(range(1, len(sizes) + 1)):
        return cards, []
    header = [card for card in cards if card.keyword not in ("", "COMMENT", "HISTORY")]
    distortion = _distortion_in(cards)
    keeps_distortion = list(origins) == [1, 2]
    problems, kept = [], []
    if distortion and not keeps_distortion and {1, 2} <= set(origins):
        problems.append(_NEEDS_TWO_AXES)
    for key in sorted({_system_of(card) or "" for card in cards} - {""}) if any(origins) else ():
        source = _Source(key, [card for card in cards if _system_of(card) == key], distortion, header, tables, sizes)
        try:
            with _quiet():
                kept += source.without_unusable_plate().cards_for(origins, keeps_distortion)
        except Exception as error:  # astropy raises nearly every kind for bad coordinates
            problems.append(excerpt(" ".join(_WCSLIB_PLACE.sub("", str(error)).split()).rstrip(":")))
    unmoved = {axis for axis, origin in enumerate(origins, 1) if axis == origin}
    if any(_system_of(card) == " " for card in kept):
        kept += [card for card in cards if _OF_IRAF.fullmatch(card.keyword) and _axes_named(_OF_IRAF, card) <= unmoved]
    has_first = any(_system_of(card) == " " for card in kept)
    if keeps_distortion and distortion:
        kept = kept + distortion if has_first else []  # no system loads with a distortion unless the first does
    elif kept and not has_first:
        kept.append(library().Card("WCSAXES", len(origins)))  # astropy refuses a header with alternates alone
    return _merged(cards, kept), list(dict.fromkeys(problems))


def _merged(cards: list[Card], kept: list[Card]) -> list[Card]:
    """Cards that stay keep their places. New ones follow, each once."""
    staying, old = set(map(id, kept)), set(map(id, cards))
    added = {card.keyword: card for card in kept if id(card) not in old}
    return [*(card for card in cards if id(card) in staying or not is_coordinate(card)), *added.values()]
