"""Open the chosen images of a FITS file, each with its header and its mask."""

from collections.abc import Collection
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from tilefold.cli.formats.fits import catalog, hdus, headers, masks, pixels, tiles
from tilefold.cli.formats.fits.catalog import Entry
from tilefold.cli.formats.fits.hdus import BadSizes, Hdu, Header, Reader
from tilefold.cli.formats.stored import Choices, Damaged, Mask, Stored, chunks_of, read_tail
from tilefold.cli.messages import excerpt, warn
from tilefold.cli.scratch import Spool


class _Opened(NamedTuple):
    image: Stored
    header: Header


class _Survey(NamedTuple):
    entries: list[Entry]
    opened: dict[int, _Opened]  # by position
    damage: Damaged | None = None  # what ended the walk early
    may_hide_mask: bool = False


def _open_image(path: Path, reader: Reader, hdu: Hdu, primary: Hdu, spool: Spool) -> _Opened:
    header = hdu.header
    if hdu.is_tiled:
        image, header = tiles.unpack(path, reader, hdu, spool)
    else:
        image = Stored(path, hdus.shape_of(header), np.dtype(hdus.PIXEL_TYPES[hdus.bits_of(header)]))
        if reader.is_packed:
            image.unpack(chunks_of(reader.stream, image.size), spool)
        else:
            image.find_in(reader.stream, hdu.start)
    if decode := pixels.decoder(image.dtype, header):
        image.decode_with(decode)
        if image.step:
            image.step = abs(hdus.number(header, "BSCALE", 1, whole=False))
    image.header = headers.describe(path, image.shape, hdu, header, primary)
    return _Opened(image, header)


def _survey(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> _Survey:
    """List the HDUs. Likely images are opened on the way, so that a compressed file is mostly unpacked once."""
    entries: list[Entry] = []
    opened: dict[int, _Opened] = {}
    mask_name = choices.masking.name
    with hdus.reading(file) as reader:
        walk = reader.hdus(path)
        while True:
            try:
                hdu = next(walk, None)
            except Damaged as damage:
                if not opened:
                    raise
                is_other = isinstance(damage, BadSizes) and not Entry.of(damage.hdu).is_called(mask_name or "")
                return _Survey(entries, opened, damage, not is_other or reader.has_more_extensions())
            if hdu is None:
                break
            if not hdu.position:
                primary = hdu
            entries.append(Entry.of(hdu))
            if entries[-1].is_candidate(choices.hdu, mask_name) and (choices.wants_every_image or not opened):
                opened[hdu.position] = _open_image(path, reader, hdu, primary, spool)
        if reader.is_packed:
            read_tail(reader.stream)
    return _Survey(entries, opened)


def _open_more(path: Path, file: IO[bytes], positions: Collection[int], spool: Spool) -> dict[int, _Opened]:
    opened = {}
    if positions:
        file.seek(0)
        with hdus.reading(file) as reader:
            for hdu in reader.hdus(path):
                if not hdu.position:
                    primary = hdu
                if hdu.position in positions:
                    opened[hdu.position] = _open_image(path, reader, hdu, primary, spool)
                if len(opened) == len(positions):
                    break
    return opened


def _check_damage(path: Path, survey: _Survey, choices: Choices) -> None:
    """Damage after the image matters if it may have taken a mask or another chip."""
    if survey.damage is None:
        return
    mask_name = choices.masking.name
    if choices.wants_every_image and choices.hdu is None:
        raise Damaged(f"{survey.damage}; to use an image before the damage, give --hdu")
    if mask_name and survey.may_hide_mask:
        chosen = [entry for entry in survey.entries if entry.position in survey.opened]
        if not all(catalog.find_mask(path, survey.entries, entry, mask_name, False) for entry in chosen):
            raise Damaged(f"{survey.damage}; a mask may be lost, so give --mask-hdu none to use the image alone")
    warn(f"{path} is damaged after HDU {len(survey.entries) - 1}, where it is not read: {excerpt(survey.damage)}")


def _attach_mask(image: Stored, entry: Entry, mask: Entry, opened: dict[int, _Opened], choices: Choices) -> None:
    path, masking = image.path, choices.masking
    if mask.constant is not None:
        bits = masks.bad_bits(path, {}, masking.bits)
        image.mask = Mask(np.broadcast_to(np.float64(mask.constant), image.shape), bits)
        return
    flags, header = opened[mask.position]
    if flags.shape == image.shape[-len(flags.shape) :]:  # one plane of flags serves all those of a cube
        image.mask = Mask(flags, masks.bad_bits(path, header, masking.bits))
    elif entry.is_science or masking.is_required:
        raise ValueError(
            f"{path}'s mask {mask.name} has shape {flags.shape}, not {image.shape}; --mask-hdu none ignores it"
        )


def read(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> list[Stored]:
    survey = _survey(path, file, choices, spool)
    _check_damage(path, survey, choices)
    masking = choices.masking
    chosen = catalog.choose_images(path, survey.entries, choices.hdu, masking.name, choices.wants_every_image)
    mask_of = {
        entry: mask
        for entry in chosen
        if masking.name and (mask := catalog.find_mask(path, survey.entries, entry, masking.name, masking.is_required))
    }
    needed = {entry.position for entry in (*chosen, *mask_of.values()) if entry.is_image}
    opened = survey.opened | _open_more(path, file, needed - survey.opened.keys(), spool)
    for entry, mask in mask_of.items():
        _attach_mask(opened[entry.position].image, entry, mask, opened, choices)
    images = [opened[entry.position].image for entry in chosen]
    for image in images:
        assert image.header
        if survey.damage or len(survey.entries) > (2 if image.header.position else 1):
            image.neighbours = "other HDUs"
        elif image.header.position and (survey.entries[0].is_image or headers.would_lose_primary(image.header)):
            image.neighbours = "primary HDU"
    return images


def is_stack_result(path: Path, file: IO[bytes]) -> bool:
    with hdus.reading(file) as reader:
        return headers.shows_stack(next(reader.hdus(path)).header)
