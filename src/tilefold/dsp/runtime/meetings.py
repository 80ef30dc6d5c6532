"""Cores that wait for each other, at a barrier or in an `_s` call."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from tilefold.dsp.runtime.core import Request


@dataclass
class Meeting:
    title: str
    needed: int
    eligible: frozenset[int]
    arrived: dict[int, Request] = field(default_factory=dict)


def hopeless(meetings: Iterable[Meeting], alive: Collection[int]) -> list[Meeting]:
    """Those that cannot complete, even if every core that can move goes just where it is needed."""
    left = list(meetings)
    free = set(alive).difference(*(meeting.arrived for meeting in left))
    while possible := [m for m in left if len(m.arrived) + len(m.eligible & free) >= m.needed]:
        left = [meeting for meeting in left if meeting not in possible]
        free = free.union(*(meeting.arrived for meeting in possible))
    return left
