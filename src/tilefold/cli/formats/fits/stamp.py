"""Tell a result of `stack` that nobody has touched from every other file.

A header travels to whatever is made from its image, so it cannot show that alone. The stamp is a card that holds the
CRC-32 of the whole file.
"""

import re
import warnings
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from tilefold.cli.formats.fits import coordinates, hdus
from tilefold.cli.formats.fits.hdus import RECORD_BYTES, Hdu, value_of
from tilefold.cli.scratch import CHUNK_BYTES
from tilefold.sizes import round_up

KEYWORD = "STACKSUM"
_BLANK = b"00000000"
BLANK_CARD = KEYWORD, _BLANK.decode(), "CRC-32 of this file as stack wrote it"
_STAMP = re.compile(rb"(?:.{80})*?%b= '([0-9A-F]{8})'" % KEYWORD.encode(), re.DOTALL)
_HISTORY = re.compile(r"tilefold \S+ stack: ")
_WHOLE_HISTORY = re.compile(r"tilefold\S+stack:.*?,scale(none|median)")  # without spaces, since a long one is wrapped
_COMPANIONS = "MASK", "COUNT", "UNCERT"
_COMPANION_CARDS = re.compile(r"XTENSION|BITPIX|NAXIS\d*|[PG]COUNT|EXTNAME|UTYPE")


class Outline(NamedTuple):
    """What a file holds, as far as `stack` must know before it replaces one."""

    shapes: list[tuple[object, ...]]  # of its images
    has_stack_layout: bool
    is_untouched_stack: bool


def _checksum(file: IO[bytes], place: int) -> bytes:
    """The stamp's own digits, which start at `place`, count as zeros."""
    file.seek(0)
    checksum = zlib.crc32(file.read(place) + _BLANK)
    file.seek(place + len(_BLANK))
    while chunk := file.read(CHUNK_BYTES):
        checksum = zlib.crc32(chunk, checksum)
    return b"%08X" % checksum


def fill_in(file: IO[bytes]) -> None:
    """Stamp a complete file whose primary header has the blank card."""
    file.flush()
    path = Path(file.name)
    with path.open("rb") as written:
        with hdus.reading(written) as reader:
            stamp = _STAMP.match(next(reader.hdus(path)).text)
        assert stamp
        checksum = _checksum(written, stamp.start(1))
    file.seek(stamp.start(1))
    file.write(checksum)


def has_stack_layout(primary: Hdu, names: Sequence[str]) -> bool:
    """Say whether `stack` wrote a file with HDUs of these names, though it may have been changed since."""
    if "NCOMBINE" not in primary.header or not set(_COMPANIONS) <= set(names):
        return False
    return any(_HISTORY.match(str(card.value)) for card in primary.header.cards if card.keyword == "HISTORY")


def _is_as_first_written(found: Sequence[Hdu]) -> bool:
    """Results had no stamp at first. One has just its own HDUs and cards, and its record ends the primary header."""
    image, *extensions = found
    companions = extensions[: len(_COMPANIONS)]
    if tuple(hdu.name for hdu in companions) != _COMPANIONS:
        return False
    if not all(hdu.sizes == image.sizes and all(map(_COMPANION_CARDS.fullmatch, hdu.header)) for hdu in companions):
        return False
    cards = list(image.header.cards)
    record = cards[image.header.index("NCOMBINE") + 1 :]
    if any(card.keyword != "HISTORY" for card in record):
        return False
    if not _WHOLE_HISTORY.fullmatch("".join(str(card.value) for card in record).replace(" ", "")):
        return False
    if [value_of(hdu.header, "BITPIX") for hdu in companions] != [8, 32, value_of(image.header, "BITPIX")]:
        return False
    tables = extensions[len(_COMPANIONS) :]
    return not tables or {hdu.name for hdu in tables} <= coordinates.table_names(cards)


def outline(path: Path, file: IO[bytes]) -> Outline:
    """Of a damaged file, give what comes before the damage."""
    found: list[Hdu] = []
    is_whole = False
    with suppress(ValueError), hdus.reading(file) as reader:
        for hdu in reader.hdus(path):
            found.append(hdu)
        is_whole = found[-1].start + round_up(found[-1].size, RECORD_BYTES) == path.stat().st_size
    shapes = [hdu.sizes for hdu in found if hdu.is_image]
    if not found or not has_stack_layout(found[0], [hdu.name for hdu in found]):
        return Outline(shapes, has_stack_layout=False, is_untouched_stack=False)
    if stamp := _STAMP.match(found[0].text):
        is_untouched = _checksum(file, stamp.start(1)) == stamp[1]
    else:
        with warnings.catch_warnings(action="ignore"):
            is_untouched = is_whole and _is_as_first_written(found)
    return Outline(shapes, has_stack_layout=True, is_untouched_stack=is_untouched)
