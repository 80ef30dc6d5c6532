"""Why a call failed, and the code that each library gives for it."""

from enum import Enum

SUCCESS = 0


class Cause(Enum):
    """(aclError, aclnnStatus)"""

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
    def __init__(self, message: str, cause: Cause = Cause.INVALID) -> None:
        super().__init__(message)
        self.cause = cause


def explain(function: str, error: BaseException, is_aclnn: bool) -> tuple[int, str]:
    """The status and message for any exception. The status is never success."""
    if not isinstance(error, Refusal):
        no_memory = isinstance(error, MemoryError)
        kind, cause = ("out of memory", Cause.NO_MEMORY) if no_memory else ("internal error", Cause.INTERNAL)
        error = Refusal(f"{kind}: {type(error).__name__}: {error}", cause)
    return error.cause.value[is_aclnn], f"{function}: {error}"
