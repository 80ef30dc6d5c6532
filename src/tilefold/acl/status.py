"""Why a call failed, and the code that each library gives for it."""

import os
import traceback
from enum import Enum

SUCCESS = 0


class Cause(Enum):
    """Each value is a pair of an aclError and an aclnnStatus."""

    INVALID = 100000, 161002
    NULL = 100000, 161001
    NOT_INITIALISED = 100001, 361001
    REPEATED_INIT = 100002, 361001
    BAD_DEVICE = 107001, 361001
    NO_CONTEXT = 107002, 361001
    UNSYNCHRONISED = 100000, 361001
    NO_MEMORY = 207001, 561000
    INTERNAL = 500000, 561000


class Refusal(Exception):
    """The call does nothing and returns a status, as it would on a device."""

    def __init__(self, message: str, cause: Cause = Cause.INVALID) -> None:
        super().__init__(message)
        self.cause = cause

    def status(self, is_aclnn: bool) -> int:
        acl_error, aclnn_status = self.cause.value
        return aclnn_status if is_aclnn else acl_error


class Fault(Refusal):
    """A device might accept the call, and leave the result to chance. The program must end with status 1."""


def describe(error: BaseException) -> str:
    """Name an unexpected exception, with its line if that lies in a user's own operator."""
    places = [
        f" ({os.path.basename(frame.f_code.co_filename)}:{line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith("tilefold.")
    ]
    return f"{type(error).__name__}: {error}{places[0] if places else ''}"


def as_refusal(error: BaseException) -> Refusal:
    """Give any exception a status, so that none is taken for success."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, MemoryError):
        return Refusal(f"out of memory: {error}", Cause.NO_MEMORY)
    return Fault(f"internal error: {describe(error)}", Cause.INTERNAL)
