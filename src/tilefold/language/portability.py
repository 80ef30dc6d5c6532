"""Warn when code written against the vendor's import uses one of tilefold's additions."""

import warnings

from tilefold.chips.strictness import is_strict
from tilefold.language.errors import PortabilityWarning, StrictError, user_location

_warned: set[str] = set()


def note_addition(feature: str) -> None:
    message = f"{feature} is a tilefold addition; the vendor's compiler may not have it"
    if is_strict():
        raise StrictError(message, "keep to the vendor's names, or import tilefold.language in place of theirs")
    if feature not in _warned:
        _warned.add(feature)
        warnings.warn_explicit(message, PortabilityWarning, *user_location())
