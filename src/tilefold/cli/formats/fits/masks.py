"""Find the extension that masks an image."""

from pathlib import Path
from typing import NamedTuple, Self

from tilefold.cli.formats.fits.hdus import Hdu, value_of


class Named(NamedTuple):
    """What is kept of each HDU that goes by."""

    position: int
    name: str
    version: object
    is_image: bool
    is_all_zero: bool  # some archives store such an image as a header alone

    @classmethod
    def of(cls, hdu: Hdu) -> Self:
        is_all_zero = not hdu.size and value_of(hdu.header, "PIXVALUE") == 0
        return cls(hdu.position, hdu.name, value_of(hdu.header, "EXTVER", 1), hdu.is_image, is_all_zero)

    def is_called(self, wanted: str) -> bool:
        names = str(self.position), self.name, f"{self.name},{self.version}"
        return wanted.replace(" ", "").upper() in (name.replace(" ", "") for name in names)


def find_mask(path: Path, wanted: str, is_optional: bool, image: Named, others: list[Named]) -> Named | None:
    """A bare name needs the image's EXTVER. Where images share a name and a version, each is followed by its own."""
    matches = [other for other in others if other.is_called(wanted) and (other.is_image or other.is_all_zero)]
    if matches and matches[0].name.replace(" ", "") == wanted.replace(" ", "").upper():
        twins = [other.position for other in others if other[1:3] == image[1:3] and other.is_image]
        start = image.position if twins else -1
        stop = min((position for position in twins if position > start), default=len(others) + 1)
        matches = [other for other in matches if other.version == image.version and start < other.position < stop]
    if not matches and not is_optional:
        names = ", ".join(f"{other.name},{other.version}" for other in others[:12] if other.is_image) or "none"
        raise ValueError(f"{path} has no mask {wanted!r} for HDU {image.position}; its other images are {names}")
    return next((other for other in matches if other.is_image), None)
