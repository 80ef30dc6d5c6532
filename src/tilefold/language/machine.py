"""The modelled chip: an Ascend 950's vector cores."""

from enum import IntEnum

from tilefold.chips import platforms
from tilefold.language.errors import PlatformError

BUFFER_BYTES = 248 * 1024
ALIGNMENT = 32
MAX_CORES = 72


class Pipe(IntEnum):
    LOAD = 0
    VECTOR = 1
    STORE = 2


def series_of(platform: object) -> str:
    found = platforms.find(platform)
    if isinstance(found, platforms.Ascend) and found.runs_tiles:
        return found.series
    raise PlatformError(
        f"platform {platform!r} does not run tile kernels",
        "use '950', 'A2' (or Ascend910B1 to B4) or 'A3' (or Ascend910_93xx)",
    )
