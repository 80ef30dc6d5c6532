"""The modelled chip: an Ascend 950's vector cores."""

import re
from enum import IntEnum

from tilefold.language.errors import PlatformError

BUFFER_BYTES = 248 * 1024
ALIGNMENT = 32
MAX_CORES = 72

_SERIES = {"950": r"(ascend)?950(pr|dt)?(_\w+)?", "A2": r"a2|ascend910b[1-4]", "A3": r"a3|ascend910_93\d\d"}


class Pipe(IntEnum):
    LOAD = 0
    VECTOR = 1
    STORE = 2


def series_of(platform: object) -> str:
    for series, pattern in _SERIES.items():
        if re.fullmatch(pattern, str(platform).lower()):
            return series
    raise PlatformError(
        f"platform {platform!r} does not run tile kernels",
        "use '950', 'A2' (or Ascend910B1 to B4) or 'A3' (or Ascend910_93xx)",
    )
