"""Which bits of a mask mark a bad pixel."""

import re
from pathlib import Path

from tilefold.cli.formats.fits.hdus import Header, value_of

_PREFIX = "MP_"
_NUMBER = re.compile(r"0X[0-9A-F]{1,16}|0B[01]{1,64}|[0-9]{1,20}")


def _planes_in(header: Header) -> dict[str, int]:
    """A card such as MP_SAT = 1 gives the number of a bit."""
    keywords = [keyword for keyword in header if keyword.upper().startswith(_PREFIX)]
    planes = {keyword.upper().removeprefix(_PREFIX): value_of(header, keyword) for keyword in keywords}
    return {name: bit for name, bit in planes.items() if type(bit) is int and 0 <= bit < 64}


def named_planes(header: Header, primary: Header) -> dict[str, int]:
    inherited = _planes_in(primary) if value_of(header, "INHERIT") is True else {}
    return inherited | _planes_in(header)


def bad_bits(path: Path, planes: dict[str, int], width: int, wanted: str | None) -> int | None:
    """Read --mask-bits for a mask of `width` bits. None means that any value but 0 is bad."""
    if wanted is None:
        if planes:  # some planes mark good pixels, such as those of every detected source
            raise ValueError(
                f"{path}'s mask has named bit planes; give the bad ones with --mask-bits,"
                f" or ignore it with --mask-hdu none. They are {', '.join(planes)}"
            )
        return None
    bits = 0
    for word in re.split(r"\s*[,|+]\s*|\s+", wanted.strip().upper()):
        name = word.removeprefix(_PREFIX)
        if _NUMBER.fullmatch(word):
            bits |= int(word) if word.isdigit() else int(word, 0)
        elif name in planes:
            bits |= 1 << planes[name]
        else:
            known = f"or its planes {', '.join(planes)}" if planes else "since it names no planes"
            raise ValueError(f"{path}'s mask has no plane {word!r}; --mask-bits takes a number such as 0x14, {known}")
    if bits >> width:
        raise ValueError(f"--mask-bits {wanted} needs {bits.bit_length()} bits, and {path}'s mask has {width} bits")
    return bits
