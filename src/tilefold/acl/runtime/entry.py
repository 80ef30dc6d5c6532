"""Dispatch each call from the C libraries to its Python handler. See sdk/c/forward.h."""

import ctypes
import inspect
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tilefold
from tilefold.acl.declaration import Operator
from tilefold.acl.operator_files import load_operators
from tilefold.acl.runtime import (
    address_space,
    data_types,
    descriptors,
    devices,
    events,
    findings,
    models,
    operators,
    pinned,
    tensors,
    transfers,
)
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.status import SUCCESS, Cause, Refusal, as_refusal

# Programs use these calls to probe the runtime's state, so these statuses are expected.
_PROBES = {("aclInit", 100002), ("aclrtGetDevice", 107002), ("aclrtGetCurrentContext", 107002)}


class _Handler(NamedTuple):
    function: Callable[..., None]
    arguments: int
    is_aclnn: bool


def _wait_at_exit(caller: Caller) -> None:
    """Wait for all streams, so that no thread is working when the process's libraries shut down."""
    devices.wait_for_everything()


def _runtime_handlers() -> dict[str, _Handler]:
    runtime: dict[str, Callable[..., None]] = {
        "exit": _wait_at_exit,
        "drain": devices.drain_streams,
        "pinned access": pinned.report_access,
        "crash": pinned.report_crash,
    }
    aclnn: dict[str, Callable[..., None]] = descriptors.handlers()
    for table, modules in ((runtime, (data_types, devices, events, models, transfers)), (aclnn, (tensors, operators))):
        table.update(item for module in modules for item in vars(module).items() if item[0].startswith("acl"))
    return {
        name: _Handler(function, len(inspect.signature(function).parameters) - 1, name in aclnn)
        for name, function in (runtime | aclnn).items()
    }


def _operator_handlers(declared: Iterable[Operator]) -> dict[str, _Handler]:
    handlers = {}
    for operator in declared:
        plan = partial(operators.plan, operator)
        handlers[f"{operator.name}GetWorkspaceSize"] = _Handler(plan, len(operator.parameters) + 2, is_aclnn=True)
        handlers[operator.name] = _Handler(partial(operators.launch, operator), 4, is_aclnn=True)
    return handlers


def _refuse_unknown(caller: Caller) -> None:
    raise Refusal(
        f"the libraries are from another version of tilefold than {os.path.dirname(tilefold.__file__)},"
        " which lacks this function; run `tilefold sdk` again",
        Cause.INTERNAL,
    )


_handlers = _runtime_handlers()
_UNKNOWN = _Handler(_refuse_unknown, 0, is_aclnn=False)


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint64), ctypes.c_void_p)  # type: ignore[untyped-decorator]
def _entry(name: bytes, words: list[int], state: int) -> None:
    """Run one call. The C side presets a failure status, so an escaping exception is never taken for success."""
    function = name.decode()
    caller = Caller.from_address(state)
    handler = _handlers.get(function, _UNKNOWN)
    try:
        handler.function(caller, *words[: handler.arguments])
    except BaseException as error:
        refusal = as_refusal(error)
        caller.status = refusal.status(handler.is_aclnn)
        caller.message = f"{function}: {refusal}".encode(errors="replace")[: Caller.message.size - 1]
        if (function, caller.status) not in _PROBES:
            findings.report_failed_call(function, refusal, caller.status)
    else:
        caller.status = SUCCESS


def connect(start: int, size: int, operator_files: Sequence[str] = (), signatures: Collection[str] = ()) -> int | None:
    """Return the address of the C function that serves every call.

    `start` and `size` give the addresses that the libraries have reserved. `signatures` are those of the operators
    that they were built with.
    """
    declared = load_operators(map(Path, operator_files))
    if changed := set(signatures) - {operator.signature for operator in declared}:
        raise ValueError(f"the libraries were built for {', '.join(sorted(changed))}, which is no longer declared so")
    _handlers.update(_operator_handlers(declared))
    address_space.divide(start, size)
    return ctypes.cast(_entry, ctypes.c_void_p).value
