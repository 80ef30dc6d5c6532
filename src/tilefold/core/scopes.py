"""The scope of a request says which elements make up each result: whole slices, a moving window, or groups."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from tilefold.dtypes import Array


class Slices(NamedTuple):
    """Each result comes from all the elements along the request's axes."""


@dataclass(frozen=True)
class Spans:
    """How far each window reaches along one axis, where that varies. Like labels, these take no part in comparisons."""

    # The numbers of earlier and of later positions in each window, as int32.
    backs: Array = field(compare=False)
    aheads: Array = field(compare=False)
    # For windows within labels: the positions that have one, label after label. The reaches then count in this order.
    order: Array | None = field(compare=False)


class Window(NamedTuple):
    """Each element has a result, which comes from its neighbours along the request's axes."""

    sizes: tuple[int, ...]  # for every axis of the input; 1 along those that the window does not span
    befores: tuple[int, ...]  # for each axis, the number of positions in the window that come before its own element
    edges: str  # one of `modes.EDGES`
    # A window with fewer valid elements has no result, so results need a type with NaN. A filter has None, and keeps
    # the input's type.
    min_count: int | None
    # Only a filter has these two.
    edge_value: float = 0  # what lies outside the input, if the edges are constant
    footprint: bytes | None = None  # which elements of the box take part, as bools in C order; None for all
    spans: Spans | None = None  # If given, each position covers only a part of the box.

    @property
    def reaches(self) -> tuple[int, ...]:
        """For each axis, how far the window reaches from its own element, back or ahead."""
        return tuple(max(before, size - 1 - before) for size, before in zip(self.sizes, self.befores, strict=True))


@dataclass(frozen=True)
class Groups:
    """Each result comes from the positions along the request's axes that share a label."""

    number: int
    # One for each position in C order, contiguous and in native byte order; -1 means no group. Labels are data, as the
    # input is, so one plan serves them all, and they take no part in comparisons.
    labels: Array | None = field(compare=False)
    min_count: int = 0  # A group with fewer valid elements has no result.
    # If given, this has the position that each label belongs to, and one position may be in many groups.
    members: Array | None = field(default=None, compare=False)


Scope: TypeAlias = Slices | Window | Groups

SLICES = Slices()
