"""The likely causes behind two common kinds of bad address."""

from tilefold.chips import platforms
from tilefold.chips.platforms import Dsp

NARROW_POINTERS = (
    "pointers seem to be laid out at 4 bytes each, but here they have 8 and ReduceParameter has 48; use sizeof"
)
_LOWEST_HOST_ADDRESS = 0x5000 << 32  # of a program, its heap and its stack


def _is_on_chip(address: int, platform: Dsp) -> bool:
    return any(region.start <= address < region.end for region in platform.shared + platform.private)


def is_two_words(pointer: int, platform: Dsp) -> bool:
    """Whether this looks like a 4-byte address read together with its neighbour."""
    high, low = divmod(pointer, 1 << 32)
    if not high or high == 0xFFFFFFFF:
        return False
    return _is_on_chip(high, platform) or (_is_on_chip(low, platform) and pointer < _LOWEST_HOST_ADDRESS)


def is_crowded(start: int, narrow: int, wide: int, others: list[int]) -> bool:
    """Whether something begins in the bytes that only 8-byte pointers make an object take."""
    return any(start + narrow <= other < start + wide for other in others)


def other_platform(address: int, platform: Dsp, core: int) -> str | None:
    for name in ("FT78NE", "MT7004"):
        other = platforms.find(name)
        if isinstance(other, Dsp) and other != platform:
            for region in other.private:
                if region.start <= address < region.end:
                    return (
                        f"which is {region.name} on {name}, but nothing on {platform.name};"
                        f" use --platform {name}, or {platform.private[core]}"
                    )
    return None
