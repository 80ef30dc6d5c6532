"""Warn when code written against the vendor's import uses one of tilefold's additions."""

import warnings

from tilefold.language.errors import PortabilityWarning, user_location

_warned: set[str] = set()


def note_addition(feature: str) -> None:
    if feature not in _warned:
        _warned.add(feature)
        message = f"{feature} is a tilefold addition; the vendor's compiler may not have it"
        warnings.warn_explicit(message, PortabilityWarning, *user_location())
