"""Open the chosen images of a FITS file, each with its header and its mask."""

import itertools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from tilefold.cli.formats.fits import catalog, hdus, headers, masks, pairing, pixels, stamp, tiles
from tilefold.cli.formats.fits.catalog import Entry
from tilefold.cli.formats.fits.hdus import BadSizes, Hdu, Reader
from tilefold.cli.formats.stored import Choices, Damaged, Errors, Mask, Masking, Named, Stored, chunks_of, read_tail
from tilefold.cli.messages import excerpt, warn
from tilefold.cli.scratch import Spool

# astropy's names for the kinds of uncertainty, and the power that makes a standard deviation of each.
_POWERS = {"StdDevUncertainty": 1.0, "VarianceUncertainty": 0.5, "InverseVariance": -0.5}


class _Survey(NamedTuple):
    entries: list[Entry]
    primary: Hdu
    opened: dict[int, Stored]  # by position
    planes: dict[int, dict[str, int]]  # the bit planes that each HDU names
    damage: Damaged | None = None  # what ended the walk early
    may_hide_mask: bool = False


def _open_image(path: Path, reader: Reader, hdu: Hdu, primary: Hdu, spool: Spool) -> Stored:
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
        if decode is pixels.with_other_sign and image.dtype.itemsize < 8:  # float64 could not add a wider one exactly
            image.added = pixels.sign_offset(image.dtype)
        image.decode_with(decode)
        if image.step:
            image.step = abs(hdus.number(header, "BSCALE", 1, whole=False))
    image.header = headers.describe(path, image.shape, hdu, header, primary)
    return image


def _survey(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> _Survey:
    """List the HDUs. Likely images are opened on the way, so that a compressed file is mostly unpacked once."""
    entries: list[Entry] = []
    opened: dict[int, Stored] = {}
    planes: dict[int, dict[str, int]] = {}
    first_science = None
    mask_name = choices.masking.name
    with hdus.reading(file) as reader:
        walk = reader.hdus(path)
        primary = next(walk)
        walk = itertools.chain([primary], walk)
        while True:
            try:
                hdu = next(walk, None)
            except Damaged as damage:
                if not opened:
                    raise
                is_other = isinstance(damage, BadSizes) and not Entry.of(damage.hdu).is_called(mask_name or "")
                return _Survey(entries, primary, opened, planes, damage, not is_other or reader.has_more_extensions())
            if hdu is None:
                break
            entry = Entry.of(hdu).following(first_science)
            entries.append(entry)
            planes[hdu.position] = masks.named_planes(hdu.header, primary.header)
            if first_science is None and entry.is_candidate(None, mask_name):
                first_science = entry
            if entry.is_candidate(choices.hdu, mask_name) and (choices.wants_every_image or not opened):
                opened[hdu.position] = _open_image(path, reader, hdu, primary, spool)
        if reader.is_packed:
            read_tail(reader.stream)
    return _Survey(entries, primary, opened, planes)


def _open_more(path: Path, file: IO[bytes], positions: Collection[int], spool: Spool) -> dict[int, Stored]:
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
        if not all(pairing.find_mask(path, survey.entries, entry, mask_name, False) for entry in chosen):
            raise Damaged(f"{survey.damage}; a mask may be lost, so give --mask-hdu none to use the image alone")
    warn(f"{path} is damaged after HDU {len(survey.entries) - 1}, where it is not read: {excerpt(survey.damage)}")


def _attach_mask(
    entry: Entry, mask: Entry, planes: dict[str, int], opened: dict[int, Stored], masking: Masking
) -> None:
    image = opened[entry.position]
    path = image.path
    flags = opened[mask.position] if mask.constant is None else np.broadcast_to(np.float64(mask.constant), image.shape)
    if flags.shape == image.shape[-len(flags.shape) :]:  # one plane of flags serves all those of a cube
        width = 64 if flags.dtype.kind == "f" else 8 * flags.dtype.itemsize
        image.mask = Mask(flags, masks.bad_bits(path, planes, width, masking.bits))
    elif entry.is_science or masking.is_required:
        raise ValueError(
            f"{path}'s mask {mask.name} has shape {flags.shape}, not {image.shape}; --mask-hdu none ignores it"
        )


def _as_errors(image: Stored) -> Errors:
    assert image.header
    kind = headers.card_value(image.header, "UTYPE") or "StdDevUncertainty"
    if kind not in _POWERS:
        raise ValueError(f"{image.path} has errors of the UTYPE {kind!r}, which is none of {', '.join(_POWERS)}")
    return Errors(image, _POWERS[str(kind)])


def _remarks(entries: list[Entry], chosen: list[Entry], used: Collection[Entry], choices: Choices) -> Iterator[str]:
    """Name what the defaults leave out, where the user may have meant it to count."""
    is_default_mask = choices.masking.name and not choices.masking.is_required
    if is_default_mask and (unused := pairing.unused_masks(entries, chosen, used)):
        yield f"has a mask that is not applied: {excerpt(catalog.listed(unused))}; --mask-hdu chooses one, or none"
    doubtful = [entry for entry in entries if entry.is_doubtful and entry not in used]
    if doubtful and choices.wants_every_image and choices.hdu is None:
        yield f"has an image that is not taken for a chip: {excerpt(catalog.listed(doubtful))}; --hdu chooses any"


def _name_of(entry: Entry) -> str:
    """Name an image as --hdu would."""
    if not entry.name:
        return str(entry.position)
    return entry.name if entry.stated_version is None else f"{entry.name},{entry.version}"


def read_all(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> Named:
    """Masks and errors count as images too."""
    survey = _survey(path, file, choices, spool)
    if survey.damage:
        raise survey.damage
    chosen = [entry for entry in survey.entries if entry.is_image]
    if choices.hdu is not None or not chosen:
        chosen = catalog.choose_images(path, survey.entries, choices.hdu, None, allows_several=True)
    opened = survey.opened | _open_more(path, file, {entry.position for entry in chosen} - survey.opened.keys(), spool)
    return [(_name_of(entry), opened[entry.position]) for entry in chosen]


def read(path: Path, file: IO[bytes], choices: Choices, spool: Spool) -> list[Stored]:
    survey = _survey(path, file, choices, spool)
    _check_damage(path, survey, choices)
    masking = choices.masking
    chosen = catalog.choose_images(path, survey.entries, choices.hdu, masking.name, choices.wants_every_image)
    mask_of = {
        entry: mask
        for entry in chosen
        if masking.name and (mask := pairing.find_mask(path, survey.entries, entry, masking.name, masking.is_required))
    }
    errors_of = {
        entry: errors
        for entry in chosen
        if choices.wants_errors and (errors := pairing.find_errors(survey.entries, entry))
    }
    needed = {entry.position for entry in (*chosen, *mask_of.values(), *errors_of.values()) if entry.is_image}
    opened = survey.opened | _open_more(path, file, needed - survey.opened.keys(), spool)
    for entry, mask in mask_of.items():
        _attach_mask(entry, mask, survey.planes[mask.position], opened, masking)
    for entry, errors in errors_of.items():
        opened[entry.position].errors = _as_errors(opened[errors.position])
    images = [opened[entry.position] for entry in chosen]
    images[0].remarks = tuple(_remarks(survey.entries, chosen, mask_of.values(), choices))
    is_stack_result = stamp.has_stack_layout(survey.primary, [entry.name for entry in survey.entries])
    for image in images:
        assert image.header
        image.header = image.header._replace(is_stack_result=is_stack_result)
        if survey.damage or len(survey.entries) > (2 if image.header.position else 1):
            image.neighbours = "other HDUs"
        elif image.header.position and (survey.entries[0].is_image or headers.would_lose_primary(image.header)):
            image.neighbours = "primary HDU"
    return images
