"""Choose the attributes that are still true of a result."""

import math
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np

from tilefold.core.statistic import Scale
from tilefold.xarray.storage import MARKER_NAMES, PACKING_NAMES, Stored, numbers_in

Attributes: TypeAlias = dict[Hashable, Any]

_VALID_RANGES = {"valid_range", "valid_min", "valid_max"}
_RANGES = _VALID_RANGES | {"actual_range"}
_UNITS = {"units", "unit", "units_metadata"}
_MADE_UNTRUE: dict[Scale, set[str]] = {
    Scale.SAME_RANGE: set(),
    Scale.SAME_UNIT: _RANGES,
    Scale.OTHER_UNIT: _RANGES | _UNITS,
    Scale.INDEX: _RANGES | _UNITS,
    Scale.COUNT: _RANGES | _UNITS,
}


def still_true(attrs: Attributes, scale: Scale) -> Attributes:
    """Drop the ranges and units that a result of this scale does not have."""
    untrue = _MADE_UNTRUE[scale]
    if scale is not Scale.SAME_RANGE and " since " in str(attrs.get("units")):
        untrue = untrue | _UNITS | {"calendar"}  # A sum or a spread of dates would be decoded as a date.
    return {name: value for name, value in attrs.items() if name not in untrue}


def of_result(attrs: Attributes, stored: Stored, scale: Scale, has_markers: bool) -> Attributes:
    """Return the attributes of a decoded result. If it `has_markers`, the input's still mark its missing elements."""
    if scale in (Scale.INDEX, Scale.COUNT):
        return {}
    stale = {*PACKING_NAMES, "_Unsigned"}
    if stored.packing is not None or "_Unsigned" in attrs:
        stale |= _VALID_RANGES  # The CF conventions give these in stored numbers.
    # A computed value may happen to equal a marker, and would then be read as missing. NaN has no such risk.
    stale |= {name for name in MARKER_NAMES if not _is_nan(attrs.get(name))}
    kept = {name: value for name, value in still_true(attrs, scale).items() if name not in stale}
    if has_markers:
        kept.update({name: _as_attribute(elements, attrs[name]) for name, elements in stored.markers.items()})
    return kept


def _is_nan(attribute: object) -> bool:
    return [math.isnan(number) for number in numbers_in(attribute)] == [True]


def _as_attribute(elements: list[Any], given: Any) -> object:
    """Keep the attribute as it was given, unless it had to be converted to match the elements."""
    if np.array_equal(np.ravel(given), elements):
        return given
    return elements[0] if len(elements) == 1 else np.array(elements)
