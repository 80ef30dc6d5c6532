"""Turn what the checks suspect of a launch into warnings or, under strictness, an error."""

import warnings
from collections import defaultdict
from typing import Any

from tilefold.language.errors import Location, OverlapWarning, StrictError
from tilefold.language.trace import Trace, conflict
from tilefold.strictness import is_strict

# Python's own record of what it has shown, by file. It quiets a kernel that is made anew in a loop.
_registries: dict[str, dict[Any, Any]] = defaultdict(dict)


def voice_suspicions(trace: Trace, warned: set[Location]) -> None:
    """`warned` has the places that this kernel has warned of already."""
    for place, (problem, fix, parties) in trace.suspicions.items():
        if is_strict():
            raise conflict(StrictError, problem, fix, *parties)
        if place not in warned:
            message = f"{problem}; {fix} (--strict makes this warning an error)"
            warnings.warn_explicit(message, OverlapWarning, *place, registry=_registries[place.filename])
            warned.add(place)
