"""Keeps `torch.compile` from tracing into the engines, which work on addresses that it knows nothing of."""

import sys
from collections.abc import Callable
from typing import TypeVar, cast

_Result = TypeVar("_Result")
_REASON = "tilefold has no operator for windows, groups, out= or NumPy arrays"
_hidden_call: Callable[..., object] | None = None  # `_call`, hidden from the compiler


def _call(function: Callable[..., _Result], *arguments: object) -> _Result:
    return function(*arguments)


def call_uncompiled(function: Callable[..., _Result], *arguments: object) -> _Result:
    """Call a function, and under `torch.compile` break the graph to do so.

    PyTorch's `disable`, used as a decorator, would import the compiler for everyone.
    """
    global _hidden_call
    if "torch._dynamo" not in sys.modules:
        return function(*arguments)
    if _hidden_call is None:
        _hidden_call = sys.modules["torch"].compiler.disable(_call, reason=_REASON)
    return cast(_Result, _hidden_call(function, *arguments))
