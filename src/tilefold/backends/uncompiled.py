"""Keeps `torch.compile` from tracing into the engines, which work on addresses that it knows nothing of."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_REASON = "tilefold has no operator for windows, groups, out= or NumPy arrays"
_hidden_call: Callable[..., Any] | None = None


def _call(function: Callable[..., _Result], *arguments: object) -> _Result:
    return function(*arguments)


def call_uncompiled(function: Callable[..., _Result], *arguments: object) -> _Result:
    """Under `torch.compile` this breaks the graph. `disable` as a decorator would import the compiler for everyone."""
    global _hidden_call
    if "torch._dynamo" not in sys.modules:
        return function(*arguments)
    if _hidden_call is None:
        _hidden_call = sys.modules["torch"].compiler.disable(_call, reason=_REASON)
    found: _Result = _hidden_call(function, *arguments)
    return found
