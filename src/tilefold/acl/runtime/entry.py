"""Dispatch each call from the C libraries to its Python handler. See sdk/c/forward.h."""

import ctypes
import inspect
import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import tilefold
from tilefold import processes
from tilefold.acl.medians import OPERATORS
from tilefold.acl.runtime import descriptors, devices, events, models, operators, pointers, tensors, transfers
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.status import SUCCESS, Cause, Refusal, explain

# Programs use these calls to probe the runtime's state, so these statuses are expected.
_UNPRINTED_FAILURES = {("aclInit", 100002), ("aclrtGetDevice", 107002), ("aclrtGetCurrentContext", 107002)}


class _Handler(NamedTuple):
    function: Callable[..., None]
    arguments: int
    is_aclnn: bool


def _wait_at_exit(caller: Caller) -> None:
    """Wait for all streams, so that no thread is working when the process's libraries shut down."""
    devices.wait_for_everything()


def _find_handlers() -> dict[bytes, _Handler]:
    runtime: dict[str, Callable[..., None]] = {"exit": _wait_at_exit}
    aclnn: dict[str, Callable[..., None]] = descriptors.handlers()
    for table, modules in ((runtime, (devices, events, models, transfers)), (aclnn, (tensors, operators))):
        table.update(item for module in modules for item in vars(module).items() if item[0].startswith("acl"))
    for name in OPERATORS:
        aclnn[name] = partial(operators.launch, name)
        plan = operators.plan_along if name.endswith("Dim") else operators.plan_whole
        aclnn[f"{name}GetWorkspaceSize"] = partial(plan, name)
    return {
        name.encode(): _Handler(function, len(inspect.signature(function).parameters) - 1, name in aclnn)
        for name, function in (runtime | aclnn).items()
    }


def _refuse_unknown(caller: Caller) -> None:
    raise Refusal(
        f"the libraries are from another version of tilefold than {os.path.dirname(tilefold.__file__)},"
        " which lacks this function; run `tilefold sdk` again",
        Cause.INTERNAL,
    )


_HANDLERS = _find_handlers()
_UNKNOWN = _Handler(_refuse_unknown, 0, is_aclnn=False)


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint64), ctypes.c_void_p)  # type: ignore[untyped-decorator]
def _entry(name: bytes, words: list[int], state: int) -> None:
    """Run one call. The C side presets a failure status, so an escaping exception is never taken for success."""
    caller, handler = Caller.from_address(state), _HANDLERS.get(name, _UNKNOWN)
    try:
        handler.function(caller, *words[: handler.arguments])
    except BaseException as error:
        status, message = explain(name.decode(), error, handler.is_aclnn)
        caller.status, caller.message = status, message.encode(errors="replace")[: Caller.message.size - 1]
        if (name.decode(), status) not in _UNPRINTED_FAILURES:
            processes.report(f"{message} (status {status})")
    else:
        caller.status = SUCCESS


def connect(device_start: int, device_size: int) -> int | None:
    """Returns the address of the C function that serves every call."""
    pointers.device_addresses = range(device_start, device_start + device_size)
    return ctypes.cast(_entry, ctypes.c_void_p).value
