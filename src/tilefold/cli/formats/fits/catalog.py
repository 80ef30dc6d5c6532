"""What each HDU of a file is: a science image, something that goes with one, or a mask."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from tilefold.cli.formats.fits.hdus import Hdu, value_of

MASK = "MASK"
# An image with one of these words in its name, as in ERR, VAR_POISSON or CHIP1.DQ, only describes another.
_COMPANION_NAMES = re.compile(
    r"MASKS?|MSK|BPM|BADPIX|CRMASK|BITMASK|FLAGS?|DQ|PIXELDQ|GROUPDQ|QUAL|QUALITY"
    r"|ERRS?|ERRORS?|UNC|UNCERT|UNCERTAINTY|SIG|SIGMA|RMS|NOISE|STD|STDDEV|STAT|VAR|VARIANCE|IVAR|INVVAR|COV"
    r"|WHT|WGT|WEIGHTS?|WEIGHTMAP|COUNT|NUSED|COVERAGE|CTX|CON|CONTEXT|SAMP|TIME|EXPMAP|AREA"
    r"|PSF|BKG|BACKGROUND|WAVE|WAVELENGTH|ZEROFRAME|REFOUT|WCSDVARR|IMARR"
)
_ROLE_CARDS = "EXTTYPE", "HDUCLAS2"  # where the Rubin Observatory and ESO say what an image is


class Entry(NamedTuple):
    """What is kept of each HDU that goes by."""

    position: int
    name: str
    stated_version: int | None
    is_image: bool
    is_science: bool
    constant: int | None  # some archives store an image of one value as a header alone

    @classmethod
    def of(cls, hdu: Hdu) -> Self:
        roles = " ".join([hdu.name, *(str(value_of(hdu.header, card, "")) for card in _ROLE_CARDS)])
        is_companion = any(map(_COMPANION_NAMES.fullmatch, re.findall("[A-Z]+", roles.upper())))
        version = value_of(hdu.header, "EXTVER")
        constant = None if hdu.size or hdu.is_table else value_of(hdu.header, "PIXVALUE")
        return cls(
            position=hdu.position,
            name=hdu.name,
            stated_version=int(str(version)) if re.fullmatch(r"-?\d+", str(version)) else None,
            is_image=hdu.is_image,
            is_science=hdu.is_image and not is_companion,
            constant=int(constant) if isinstance(constant, int | float) and constant % 1 == 0 else None,
        )

    @property
    def version(self) -> int:
        return 1 if self.stated_version is None else self.stated_version

    def has_name(self, wanted: str) -> bool:
        return self.name.replace(" ", "") == wanted.replace(" ", "").upper()

    def is_called(self, wanted: str) -> bool:
        """`wanted` is a number, a name, or a name and a version, as in SCI,2."""
        name, comma, version = wanted.rpartition(",")
        if comma and self.has_name(name) and version.strip() == str(self.version):
            return True
        return self.has_name(wanted) or wanted.strip() == str(self.position)

    def is_candidate(self, wanted: str | None, mask: str | None) -> bool:
        if wanted is not None:
            return self.is_image and self.is_called(wanted)
        return self.is_science and not (mask and self.is_called(mask))


def _listed(entries: Sequence[Entry]) -> str:
    shown = [
        f"{entry.position} ({entry.name}{'' if entry.stated_version is None else f',{entry.version}'})"
        for entry in entries[:12]
    ]
    return ", ".join(shown) + (f" and {len(entries) - 12} more" if len(entries) > 12 else "")


def choose_images(
    path: Path, entries: Sequence[Entry], wanted: str | None, mask: str | None, allows_several: bool
) -> list[Entry]:
    images = [entry for entry in entries if entry.is_image]
    if not images:
        raise ValueError(f"{path} has no image")
    chosen = [entry for entry in images if entry.is_candidate(wanted, mask)]
    if not chosen and wanted is not None:
        raise ValueError(f"{path} has no image in HDU {wanted}; choose with --hdu from {_listed(images)}")
    if not chosen:  # a file may hold only weights, say
        masks = [entry for entry in images if entry.position and (entry.name == MASK or entry.is_called(mask or MASK))]
        chosen = [entry for entry in images if entry not in masks]
        if len(chosen) != 1:
            lack = "science image" if chosen else "image but its mask"
            raise ValueError(f"{path} has no {lack}; choose with --hdu from {_listed(images)}")
    if len(chosen) > 1 and not allows_several:
        kind = "science images" if wanted is None else f"images called {wanted}"
        raise ValueError(f"{path} has {len(chosen)} {kind}; choose one with --hdu from {_listed(chosen)}")
    return chosen


def _by_place(image: Entry, images: Sequence[Entry], masks: Sequence[Entry]) -> Entry | None:
    """Pair images and masks that versions do not tell apart. Each mask follows its image, unless a mask comes first."""
    if len(masks) == len(images) or (masks and len(images) == 1):
        return masks[images.index(image)]
    ordered = sorted([*images, *masks], key=lambda entry: entry.position)
    if ordered[0] in masks:
        ordered.reverse()
    return next((entry for entry in ordered[ordered.index(image) + 1 :][:1] if entry in masks), None)


def _own_mask(path: Path, image: Entry, images: Sequence[Entry], masks: Sequence[Entry]) -> Entry | None:
    versions = {other.version for other in images}
    if len(images) == 1:
        # Where either of the two states no version, they cannot disagree.
        fitting = [mask for mask in masks if mask.version == image.version]
        fitting += [mask for mask in masks if mask.stated_version is None]
        if len(masks) == 1 and image.stated_version is None:
            fitting += masks
        if fitting:
            return fitting[0]
    elif len(versions) < len(images) == len(masks) and {mask.version for mask in masks} != versions:
        return _by_place(image, images, masks)
    twins = [other for other in images if other.version == image.version]
    found = _by_place(image, twins, [mask for mask in masks if mask.version == image.version])
    strays = [mask for mask in masks if mask.version not in versions]
    if found is None and strays:
        raise ValueError(
            f"{path}'s mask {_listed(strays[:1])} has the EXTVER of no image;"
            f" give --mask-hdu {strays[0].position} to apply it, or --mask-hdu none"
        )
    return found


def find_mask(path: Path, entries: Sequence[Entry], image: Entry, wanted: str, is_required: bool) -> Entry | None:
    """A bare name means the image's own mask. An ERR or the like shares that of its science image."""
    masks = [entry for entry in entries if entry.is_called(wanted) and (entry.is_image or entry.constant is not None)]
    if image in masks and not is_required:
        return None
    masks = [mask for mask in masks if mask != image]
    found = masks[0] if masks else None
    if found and found.has_name(wanted):
        images = [entry for entry in entries if entry.is_science and entry not in masks]
        owner = image
        if image not in images:
            alike = [entry for entry in images if entry.version == image.version or len(images) == 1]
            earlier = [entry for entry in alike if entry.position < image.position]
            owner = earlier[-1] if earlier else next(iter(alike), image)
        found = _own_mask(path, owner, images if owner in images else [*images, owner], masks)
    if found is None and is_required:
        others = _listed([entry for entry in entries if entry.is_image and entry != image]) or "none"
        raise ValueError(f"{path} has no mask {wanted!r} for HDU {image.position}; its other images are {others}")
    return found
