"""Initialisation, the one device, its contexts, and their streams."""

import ctypes
import os
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache

from tilefold.acl.medians import current_product
from tilefold.acl.status import Cause, Refusal
from tilefold.acl.streams import Queue
from tilefold.sdk.acl import pointers
from tilefold.sdk.acl.allocations import DEVICE
from tilefold.sdk.acl.handles import Handles
from tilefold.sdk.acl.pointers import Caller


class _Context:
    def __init__(self) -> None:
        self.default_stream = Queue()


class _State:
    initialised = False
    primary = 0  # the context that aclrtSetDevice supplies
    times_set = 0


_state, _lock = _State(), threading.RLock()
_contexts: Handles[_Context] = Handles("aclrtContext")
_streams: Handles[tuple[Queue, _Context]] = Handles("aclrtStream")


def check_initialised() -> None:
    if not _state.initialised:
        raise Refusal("the runtime is not initialised; call aclInit first", Cause.NOT_INITIALISED)


def _check_device(device: int) -> None:
    check_initialised()
    if device != 0:
        raise Refusal(f"there is no device {pointers.signed(device)}; the only one is 0", Cause.BAD_DEVICE)


def context_of(caller: Caller) -> _Context:
    check_initialised()
    context = _contexts.live.get(caller.context)
    if context is None:
        raise Refusal("this thread has no context; call aclrtSetDevice or aclrtSetCurrentContext", Cause.NO_CONTEXT)
    return context


def queue_of(caller: Caller, stream: int) -> Queue:
    context = context_of(caller)
    return _streams.get("stream", stream)[0] if stream else context.default_stream


def _wait_for_all(queues: Iterable[Queue]) -> None:
    with ExitStack() as stack:  # one failure must not leave the others running
        for queue in queues:
            stack.callback(queue.synchronize)


def wait_for_everything() -> None:
    with _lock:
        queues = [c.default_stream for c in _contexts.live.values()] + [queue for queue, _ in _streams.live.values()]
    _wait_for_all(queues)


def _destroy(*handles: int) -> None:
    with _lock:
        gone = [_contexts.remove("context", handle) for handle in handles]
        streams = [handle for handle, (_, context) in _streams.live.items() if context in gone]
        queues = [c.default_stream for c in gone] + [_streams.remove("stream", handle)[0] for handle in streams]
        if not _contexts.live:
            DEVICE.clear()
    _wait_for_all(queues)


def aclInit(caller: Caller, path: int) -> None:
    with _lock:
        if _state.initialised:
            raise Refusal("the runtime is already initialised", Cause.REPEATED_INIT)
        if path:
            pointers.check_host("configPath", path, 1)
            name = os.fsdecode(ctypes.string_at(path))
            if name and not os.path.isfile(name):
                raise Refusal(f"configPath {name!r} is not a file; pass NULL for none")
        current_product()
        _state.initialised = True


def aclFinalize(caller: Caller) -> None:
    with _lock:
        check_initialised()
        _state.initialised, _state.times_set = False, 0
        _destroy(*_contexts.live)


@cache
def _lasting_text(text: str) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(text.encode())


def aclrtGetSocName(caller: Caller, name: int) -> None:
    pointers.at("name", name).value = ctypes.addressof(_lasting_text(current_product().name))


def aclrtGetDeviceCount(caller: Caller, count: int) -> None:
    pointers.at("count", count, ctypes.c_uint32).value = 1


def aclrtSetDevice(caller: Caller, device: int) -> None:
    with _lock:
        _check_device(device)
        if not _state.times_set:
            _state.primary = _contexts.add(_Context())
        _state.times_set += 1
        caller.context = _state.primary


def aclrtResetDevice(caller: Caller, device: int) -> None:
    with _lock:
        _check_device(device)
        if _state.times_set:
            _state.times_set -= 1
            if not _state.times_set:
                _destroy(_state.primary)


def aclrtGetDevice(caller: Caller, device: int) -> None:
    out = pointers.at("deviceId", device, ctypes.c_int32)
    context_of(caller)
    out.value = 0


def aclrtSynchronizeDevice(caller: Caller) -> None:
    context_of(caller)
    wait_for_everything()


def aclrtCreateContext(caller: Caller, context: int, device: int) -> None:
    out = pointers.at("context", context)
    with _lock:
        _check_device(device)
        caller.context = out.value = _contexts.add(_Context())


def aclrtSetCurrentContext(caller: Caller, context: int) -> None:
    check_initialised()
    _contexts.get("context", context)
    caller.context = context


def aclrtGetCurrentContext(caller: Caller, context: int) -> None:
    out = pointers.at("context", context)
    context_of(caller)
    out.value = caller.context


def aclrtDestroyContext(caller: Caller, context: int) -> None:
    check_initialised()
    if _state.times_set and context == _state.primary:
        raise Refusal("context is the one that aclrtSetDevice supplied; aclrtResetDevice releases it")
    if caller.context == context:
        caller.context = _state.primary
    _destroy(context)


def aclrtCreateStream(caller: Caller, stream: int) -> None:
    out = pointers.at("stream", stream)
    with _lock:
        context = context_of(caller)
        out.value = _streams.add((Queue(), context))


def aclrtSynchronizeStream(caller: Caller, stream: int) -> None:
    queue_of(caller, stream).synchronize()


def aclrtDestroyStream(caller: Caller, stream: int) -> None:
    check_initialised()
    with _lock:
        queue, _ = _streams.remove("stream", stream)
    queue.synchronize()
