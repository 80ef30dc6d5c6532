"""Run a fold a second time, with careful arithmetic, after its usual arithmetic gave a doubtful result."""

from collections.abc import Callable
from typing import TypeVar

from tilefold.core import results
from tilefold.core.call import Call

T = TypeVar("T")


def retry(call: Call, careful_attempt: Callable[[], T]) -> T:
    """A float is doubtful if it may have overflowed or underflowed on the way, which the second attempt mends.

    An integer is doubtful if it does not fit its type. Nothing can mend that, so it is an error.
    """
    if call.can_overflow:
        raise results.overflow_error(call)
    return careful_attempt()
