"""Read what calibration needs from the frames' headers. A frame that lacks it is refused by name."""

import math
from collections.abc import Sequence
from contextlib import suppress

from tilefold.cli.formats.fits import headers, units
from tilefold.cli.formats.stored import Stored
from tilefold.cli.messages import excerpt


def exposure_of(frame: Stored, option: str, may_be_zero: bool = False) -> float:
    exposure = frame.header.exposure if frame.header else None
    if exposure is None:
        raise ValueError(f"{frame.path} has no EXPTIME card with a number of seconds, which {option} needs")
    if exposure == 0 and not may_be_zero:
        raise ValueError(f"{frame.path} has an EXPTIME of 0, by which {option} cannot divide")
    return exposure


def divisor_of(frame: Stored) -> float:
    """Give the exposure by which `--scale exposure` divides."""
    if frame.header and units.is_per_second(frame.header.unit):
        raise ValueError(f"{frame.path} is already per second, by its BUNIT; give --scale none, not --scale exposure")
    return exposure_of(frame, "--scale exposure")


def _weight_of(frame: Stored, keyword: str) -> float:
    value = headers.card_value(frame.header, keyword) if frame.header else None
    if value is None:
        raise ValueError(f"{frame.path} has no card {excerpt(keyword)} with a value, which --weight names")
    with suppress(ValueError):
        weight = float(str(value))  # Some programs write numbers as text.
        if 0 <= weight < math.inf:
            return weight
    raise ValueError(f"{frame.path} has {keyword} = {excerpt(repr(value))}; a weight must be a number, 0 or more")


def weights_of(frames: Sequence[Stored], keyword: str) -> list[float]:
    weights = [_weight_of(frame, keyword) for frame in frames]
    if not any(weights):
        raise ValueError(f"{keyword} is 0 in {frames[0].path} and in every other frame, so nothing has any weight")
    return weights
