"""Look over a whole launch for likely mistakes, and turn them into warnings or, under strictness, an error."""

import warnings
from collections import defaultdict
from typing import Any

from tilefold.chips.strictness import is_strict
from tilefold.language.checks.broadcasts import check_broadcasts
from tilefold.language.checks.coverage import check_coverage
from tilefold.language.checks.unused import check_unused, reaching_a_store
from tilefold.language.errors import StrictError
from tilefold.language.signature import Arguments
from tilefold.language.trace import SuspicionKey, Trace

# Python's own record of what it has shown, by file. It quiets a kernel that is made anew in a loop.
_registries: dict[str, dict[Any, Any]] = defaultdict(dict)


def gather_suspicions(trace: Trace, arguments: Arguments) -> None:
    """Adds what only the finished trace of all cores can show to what was suspected while recording."""
    useful = reaching_a_store(trace.operations)
    shapes = {name: array.shape for name, array in arguments.tensors.items()}
    check_unused(trace, useful)
    check_coverage(trace, useful, shapes, list(arguments.scalars.values()))
    check_broadcasts(trace)


def voice_suspicions(trace: Trace, warned: set[SuspicionKey]) -> None:
    """`warned` has what this kernel has warned of already."""
    for key, suspicion in trace.suspicions.items():
        if is_strict():
            error = StrictError(suspicion.problem, suspicion.fix, *suspicion.locations)
            error.operations = tuple(party.number for party in suspicion.parties)
            raise error
        if key not in warned:
            place = suspicion.locations[0]
            message = f"{suspicion.problem}; {suspicion.fix} (--strict makes this warning an error)"
            warnings.warn_explicit(message, suspicion.kind, *place, registry=_registries[place.filename])
            warned.add(key)
