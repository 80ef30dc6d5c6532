"""What the checks raise, and where in the user's source."""

import linecache
import os
import sys
from functools import lru_cache
from types import FrameType
from typing import NamedTuple

from tilefold.language.ledger import LEDGER, Entry


class Location(NamedTuple):
    filename: str
    line: int

    def __str__(self) -> str:
        return f"{self.filename}:{self.line}"

    @property
    def text(self) -> str:
        return linecache.getline(self.filename, self.line).strip()


_OURS = os.path.dirname(__file__) + os.sep
_location = lru_cache(4096)(Location)  # a loop's operations share theirs


def user_frame() -> FrameType:
    """The nearest frame outside the language."""
    frame = sys._getframe(1)
    while frame.f_code.co_filename.startswith(_OURS) and frame.f_back:
        frame = frame.f_back
    return frame


def location_of(frame: FrameType) -> Location:
    return _location(frame.f_code.co_filename, frame.f_lineno)


def user_location() -> Location:
    return location_of(user_frame())


def described(problem: str, fix: str, locations: tuple[Location, ...]) -> str:
    sources = [f"  {location}: {location.text}".rstrip() for location in dict.fromkeys(locations)]
    return "\n".join([f"{locations[0]}: {problem}", *sources, f"  fix: {fix}"])


class KernelError(Exception):
    """A mistake in a tile kernel. `locations` has its line, then that of the other party to a conflict."""

    def __init__(self, problem: str, fix: str, *locations: Location) -> None:
        self.problem, self.fix = problem, fix
        self.locations = locations or (user_location(),)
        self.operations: tuple[int, ...] = ()  # the numbers of the recorded operations involved
        super().__init__(problem, fix, *self.locations)
        self._is_dismissed = False
        LEDGER.add(self)

    def __str__(self) -> str:
        return described(self.problem, self.fix, self.locations)

    @property
    def entry(self) -> Entry:
        return type(self), self.locations[0]

    def dismiss(self) -> None:
        """Say that the script provoked this error on purpose, so that `tilefold run` does not fail for it."""
        if not self._is_dismissed:
            self._is_dismissed = True
            LEDGER.remove(self)


class ArgumentError(KernelError):
    """An argument of a kernel or of an operation is of the wrong kind, shape or type."""


class ConstraintError(KernelError):
    """The tiles of an operation do not fit each other."""


class ValidShapeError(KernelError):
    """A valid shape is beyond the physical one, or was never set."""


class SectionError(KernelError):
    """An operation is outside `section_vector`, or outside a kernel."""


class AddressError(KernelError):
    """A tile is misaligned, or past the end of the Unified Buffer."""


class OverlapError(KernelError):
    """A tile is overwritten through another tile's address, and then read."""


class BoundsError(KernelError):
    """A load or store is outside its tensor."""


class UndefinedDataError(KernelError):
    """Data that was never written reaches a store."""


class SyncError(KernelError):
    """Two pipes of one core touch the same bytes in no certain order, one of them writing."""


class RaceError(KernelError):
    """Two cores touch the same tensor bytes, one of them writing."""


class PlatformError(KernelError):
    """The platform lacks what the kernel asks for."""


class LimitError(KernelError):
    """A launch recorded too many operations."""


class StrictError(KernelError):
    """What would be a warning, under `tilefold run --strict` or TILEFOLD_STRICT=1."""


class NotImplementedNameError(KernelError, AttributeError):
    """A name that the vendor's language may have, but tilefold does not."""


class KernelWarning(UserWarning):
    """Something in a tile kernel that is often a slip, and sometimes meant."""


class OverlapWarning(KernelWarning):
    """A tile that was never written is read, and holds the data of a tile with which it shares no mutex id."""


class CoverageWarning(KernelWarning):
    """A launch leaves out a part of its tensors, such as a ragged tail."""


class UnusedDataWarning(KernelWarning):
    """Data is loaded or computed, and is lost before it can reach a store."""


class StaleDataWarning(KernelWarning):
    """A valid shape takes in what an earlier, larger write left in the tile, and that reaches a store."""


class BroadcastWarning(KernelWarning):
    """A source broadcasts only because a ragged tail left it one row or one column."""


class PortabilityWarning(UserWarning):
    """A kernel written against the vendor's import uses one of tilefold's additions."""
