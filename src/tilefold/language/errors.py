"""What the checks raise, and where in the user's source."""

import linecache
import os
import sys
from functools import lru_cache
from types import FrameType
from typing import NamedTuple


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


class KernelError(Exception):
    """A mistake in a tile kernel. `locations` has its line, then that of the other party to a conflict."""

    def __init__(self, problem: str, fix: str, *locations: Location) -> None:
        self.problem, self.fix = problem, fix
        self.locations = locations or (user_location(),)
        self.operations: tuple[int, ...] = ()  # the numbers of the recorded operations involved
        super().__init__(problem, fix, *self.locations)

    def __str__(self) -> str:
        sources = [f"  {location}: {location.text}".rstrip() for location in dict.fromkeys(self.locations)]
        return "\n".join([f"{self.locations[0]}: {self.problem}", *sources, f"  fix: {self.fix}"])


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


class OverlapWarning(UserWarning):
    """A tile that was never written is read, and holds the data of a tile with which it shares no mutex id."""


class PortabilityWarning(UserWarning):
    """A kernel written against the vendor's import uses one of tilefold's additions."""
