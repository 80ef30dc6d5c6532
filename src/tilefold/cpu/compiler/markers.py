"""How a kernel's source marks the functions and records that it uses."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R")


def inline(function: F) -> F:
    """Let kernels call straight-line vector code.

    `function` runs as plain Python while the kernel compiles, and its vector operations land at the call.
    So its loops unroll and its `if`s cost nothing, and it cannot branch on its arguments.
    """
    vars(function)["is_inline"] = True
    return function


def helper(function: F) -> F:
    """Let kernels call a function with loops or branches. It is translated into each of them."""
    vars(function)["is_helper"] = True
    return function


def driver(function: F) -> F:
    """Mark a kernel that spends its time in those that it calls. It compiles in half the time with no unrolling."""
    vars(function)["is_driver"] = True
    return function


class RecordView(NamedTuple):
    record: type


def record_at(record: type[R]) -> Callable[[int], R]:
    """A function for kernels that sees the memory at an address as this kind of record."""
    return cast(Callable[[int], R], RecordView(record))
