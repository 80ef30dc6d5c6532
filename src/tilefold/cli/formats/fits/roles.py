"""What the name of an image says that it is."""

import re
from typing import NamedTuple, Self

from tilefold.cli.formats.fits.hdus import Hdu, value_of

DEFAULT_NAMES = "", "PRIMARY", "COMPRESSED_IMAGE"  # what an HDU with no EXTNAME is called
_ROLE_CARDS = "EXTTYPE", "HDUCLAS2"  # where the Rubin Observatory and ESO say what an image is

# Each pattern is matched against whole words, such as the two in VAR_POISSON or CHIP1.DQ.
_MASK_WORDS = re.compile(r"[A-Z]*MASKS?|MSK|BPM|BADPIX")
_BAD_PIXEL_NAMES = re.compile(r"(BP|BAD|BADPIX|BADPIXEL|PIX|PIXEL|CR|BIT)?MASKS?|MSK|BPM|BADPIX")
# These only ever describe another image.
_COMPANION_WORDS = re.compile(
    r"FLAGS?|DQ|PIXELDQ|GROUPDQ|QUAL|QUALITY"
    r"|ERRS?|ERRORS?|UNC|UNCERT|UNCERTAINTY|SIG|SIGMA|RMS|NOISE|STD|STDDEV|STAT|VAR|VARIANCE|IVAR|INVVAR|COV"
    r"|WHT|WGT|WEIGHTS?|WEIGHTMAP|COUNT|NUSED|COVERAGE|CTX|CON|CONTEXT|SAMP|TIME|EXPMAP|AREA"
    r"|PSF[A-Z]*|[A-Z]PSF|BKG|BACKGROUND|WAVE|WAVELENGTH|ZEROFRAME|REFOUT|WCSDVARR|IMARR"
)
# These describe an image that comes before them, but are the data in a file of their own, such as a master flat.
_BYPRODUCT_WORDS = re.compile(
    r"(ALL)?SKY|BIAS|DARK|FLAT|ILLUM|FRINGE|OVERSCAN|GAIN|READNOISE|EXP|EXPOSURE|EXPTIME|NEXP|HITS|DEPTH|FOOTPRINT"
    r"|MODEL|RESID|RESIDUALS?|SEG|SEGM|SEGMENTATION|KERNEL|PRF|LSF|BEAM|DISP|LAMBDA|SNR|CHI|CHISQ"
    r"|THUMB|THUMBNAIL|PREVIEW|ICC|ICCPROFILE|(SKY|SEG|RMS|VAR|ERR|NOISE|BKG|REJ)(MAP|IMAGE|IMG)"
)
_SCIENCE_WORDS = re.compile(r"SCI|SCIENCE|IMAGE|DATA|FLUX")
_CHIP_WORDS = re.compile(r"CCD|CHIP|AMP|DET|DETECTOR|SENSOR|SCA|QUAD|EXT|IM|IMG|FRAME")


def _parts(name: str) -> list[str]:
    return re.findall(r"[A-Z]+|\d+", name)


def _without(name: str, words: re.Pattern[str]) -> str:
    return "".join(part for part in _parts(name) if not words.fullmatch(part))


class Role(NamedTuple):
    name: str  # empty if the header gives none
    stated: tuple[str, ...]  # the words of the cards that say what it is

    @classmethod
    def of(cls, hdu: Hdu) -> Self:
        stated = " ".join(str(value_of(hdu.header, card, "")) for card in _ROLE_CARDS)
        return cls("" if hdu.name in DEFAULT_NAMES else hdu.name, tuple(_parts(stated.upper())))

    def _words(self, pattern: re.Pattern[str]) -> set[str]:
        return set(filter(pattern.fullmatch, [*_parts(self.name), *self.stated]))

    @property
    def is_mask(self) -> bool:
        return bool(self._words(_MASK_WORDS))

    @property
    def marks_bad_pixels(self) -> bool:
        """Other masks, such as an OBJMASK, may mark the very pixels that are wanted."""
        return "MASK" in self.stated or bool(_BAD_PIXEL_NAMES.fullmatch("".join(_parts(self.name))))

    @property
    def is_companion(self) -> bool:
        return self.is_mask or bool(self._words(_COMPANION_WORDS))

    @property
    def says_science(self) -> bool:
        return bool(self._words(_SCIENCE_WORDS))

    @property
    def may_be_any_chip(self) -> bool:
        return not self.name or self.says_science or bool(self._words(_CHIP_WORDS))

    def is_byproduct_of(self, first: "Role") -> bool:
        return bool(self._words(_BYPRODUCT_WORDS) - first._words(_BYPRODUCT_WORDS))

    def is_mask_named_after(self, image: "Role") -> bool:
        """A_MASK is named after A, MASK2 after SCI2, and CHIP1.MASK after CHIP1.SCI."""
        subject = _without(self.name, _MASK_WORDS)
        names = "".join(_parts(image.name)), _without(image.name, _SCIENCE_WORDS)
        return self.is_mask and bool(subject) and subject in names
