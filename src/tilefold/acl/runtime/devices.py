"""Initialisation, the one device, its contexts, and their streams."""

import ctypes
import os
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache

from tilefold.acl.products import current_product
from tilefold.acl.runtime import findings, pointers
from tilefold.acl.runtime.allocations import DEVICE
from tilefold.acl.runtime.captures import Stream
from tilefold.acl.runtime.handles import Handles
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.status import Cause, Refusal

_STREAM_FLAGS = 0b11  # ACL_STREAM_FAST_LAUNCH and ACL_STREAM_FAST_SYNC


class _Context:
    def __init__(self) -> None:
        self.default_stream = Stream()


class _State:
    initialised = False
    init_called = False  # aclrtSetDevice may have initialised the runtime instead
    primary = 0  # the context that aclrtSetDevice supplies
    times_set = 0


_state, _lock = _State(), threading.RLock()
_contexts: Handles[_Context] = Handles("aclrtContext")
_streams: Handles[tuple[Stream, _Context]] = Handles("aclrtStream")


def check_initialised() -> None:
    if not _state.initialised:
        raise Refusal("the runtime is not initialised; call aclInit first", Cause.NOT_INITIALISED)


def _check_device(device: int) -> None:
    if device != 0:
        raise Refusal(f"there is no device {pointers.signed(device)}; the only one is 0", Cause.BAD_DEVICE)


def context_of(caller: Caller) -> _Context:
    check_initialised()
    context = _contexts.live.get(caller.context)
    if context is None:
        raise Refusal("this thread has no context; call aclrtSetDevice or aclrtSetCurrentContext", Cause.NO_CONTEXT)
    return context


def stream_of(caller: Caller, stream: int) -> Stream:
    context = context_of(caller)
    return _streams.get("stream", stream)[0] if stream else context.default_stream


def _wait_for_all(streams: Iterable[Stream]) -> None:
    with ExitStack() as stack:  # one failure must not leave the others running
        for stream in streams:
            stack.callback(stream.queue.synchronize)


def _all_streams() -> list[Stream]:
    with _lock:
        return [c.default_stream for c in _contexts.live.values()] + [stream for stream, _ in _streams.live.values()]


def wait_for_everything() -> None:
    _wait_for_all(_all_streams())


def drain_streams(caller: Caller) -> None:
    for stream in _all_streams():
        stream.queue.drain()


def _destroy(*handles: int) -> None:
    with _lock:
        gone = [_contexts.remove("context", handle) for handle in handles]
        theirs = [handle for handle, (_, context) in _streams.live.items() if context in gone]
        streams = [c.default_stream for c in gone] + [_streams.remove("stream", handle)[0] for handle in theirs]
        for stream in streams:
            if stream.capture:
                stream.capture.close()
        if not _contexts.live:
            DEVICE.clear()
    _wait_for_all(streams)


def check_config_path(path: int) -> None:
    name = pointers.string_at("configPath", path) if path else ""
    if name and not os.path.isfile(name):
        raise Refusal(f"configPath {name!r} is not a file; pass NULL for none")


def _initialise() -> None:
    # Report a bad environment variable now, not at its first use.
    current_product()
    findings.is_strict()
    _state.initialised = True


def aclInit(caller: Caller, path: int) -> None:
    with _lock:
        if _state.init_called:
            raise Refusal("the runtime is already initialised", Cause.REPEATED_INIT)
        check_config_path(path)
        _initialise()
        _state.init_called = True


def aclFinalize(caller: Caller) -> None:
    with _lock:
        check_initialised()
        _state.initialised, _state.init_called, _state.times_set = False, False, 0
        _destroy(*_contexts.live)


@cache
def _static_string(text: str) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(text.encode())


def aclrtGetSocName(caller: Caller, name: int) -> None:
    pointers.at("name", name).value = ctypes.addressof(_static_string(current_product().name))


def aclrtGetDeviceCount(caller: Caller, count: int) -> None:
    pointers.at("count", count, ctypes.c_uint32).value = 1


def aclrtSetDevice(caller: Caller, device: int) -> None:
    with _lock:
        _check_device(device)
        if not _state.initialised:
            _initialise()
            findings.warn("aclrtSetDevice", "the runtime is not initialised; call aclInit first")
        if not _state.times_set:
            _state.primary = _contexts.add(_Context())
        _state.times_set += 1
        caller.context = _state.primary


def aclrtResetDevice(caller: Caller, device: int) -> None:
    with _lock:
        check_initialised()
        _check_device(device)
        if _state.times_set:
            _state.times_set -= 1
            if not _state.times_set:
                _destroy(_state.primary)


def aclrtGetDevice(caller: Caller, device: int) -> None:
    out = pointers.at("deviceId", device, ctypes.c_int32)
    context_of(caller)
    out.value = 0


def aclrtDeviceCanAccessPeer(caller: Caller, can_access: int, device: int, peer: int) -> None:
    out = pointers.at("canAccessPeer", can_access, ctypes.c_int32)
    _check_device(device)
    out.value = 0


def aclrtDeviceEnablePeerAccess(caller: Caller, peer: int, flags: int) -> None:
    context_of(caller)
    raise Refusal(f"device {pointers.signed(peer)} is not a peer; the only device is 0", Cause.BAD_DEVICE)


def aclrtSynchronizeDevice(caller: Caller) -> None:
    context_of(caller)
    if any(capture.restricts_this_thread() for stream in _all_streams() if (capture := stream.capture)):
        raise Refusal("a stream is being captured, so its work does not run; call aclmdlRICaptureEnd first")
    wait_for_everything()


def aclrtCreateContext(caller: Caller, context: int, device: int) -> None:
    out = pointers.at("context", context)
    with _lock:
        check_initialised()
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
        out.value = _streams.add((Stream(), context))


def aclrtCreateStreamWithConfig(caller: Caller, stream: int, priority: int, flags: int) -> None:
    """The priority and the flags affect only a device's speed, so they are ignored."""
    if flags & ~_STREAM_FLAGS:
        raise Refusal(f"flags is {flags:#x}; use 0, ACL_STREAM_FAST_LAUNCH, ACL_STREAM_FAST_SYNC or both")
    aclrtCreateStream(caller, stream)


def aclrtSynchronizeStream(caller: Caller, stream: int) -> None:
    target = stream_of(caller, stream)
    target.check_not_capturing()
    target.queue.synchronize()


def aclrtDestroyStream(caller: Caller, stream: int) -> None:
    check_initialised()
    with _lock:
        target, _ = _streams.get("stream", stream)
        target.check_not_capturing()
        _streams.remove("stream", stream)
    target.queue.synchronize()
