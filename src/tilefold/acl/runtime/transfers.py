"""Allocate, free, copy and fill memory."""

from functools import partial

import numpy as np

from tilefold.acl.runtime import address_space, pinned, pointers
from tilefold.acl.runtime.allocations import CAPACITY, DEVICE, HOST
from tilefold.acl.runtime.devices import check_initialised, context_of, stream_of
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.runtime.tasks import Task
from tilefold.acl.status import Fault, Refusal
from tilefold.acl.streams import Use
from tilefold.dtypes import Array

_POLICIES = 3
_DDR_MEM, _HBM_MEM = 0, 1
_TO_DEVICE, _FROM_DEVICE, _MEMCPY_DEFAULT = 1, 2, 4  # the first two are bits of the other kinds


def aclrtMalloc(caller: Caller, pointer: int, size: int, policy: int) -> None:
    context_of(caller)
    out = pointers.at("devPtr", pointer)
    if policy >= _POLICIES:
        raise Refusal(f"policy is {policy}; use ACL_MEM_MALLOC_HUGE_FIRST, _HUGE_ONLY or _NORMAL_ONLY")
    out.value = DEVICE.allocate(size)


aclrtMallocAlign32 = aclrtMalloc


def aclrtMallocHost(caller: Caller, pointer: int, size: int) -> None:
    context_of(caller)
    out = pointers.at("hostPtr", pointer)
    address = HOST.allocate(size)
    pinned.guard_end(address, size)
    out.value = address


def aclrtFree(caller: Caller, pointer: int) -> None:
    check_initialised()
    DEVICE.free(pointer)


def aclrtFreeHost(caller: Caller, pointer: int) -> None:
    check_initialised()
    HOST.free(pointer)


def aclrtGetMemInfo(caller: Caller, attribute: int, free: int, total: int) -> None:
    free_out = pointers.at("free", free)
    total_out = pointers.at("total", total)
    context_of(caller)
    if attribute not in (_DDR_MEM, _HBM_MEM):
        raise Refusal(f"attr is {attribute}; use ACL_HBM_MEM or ACL_DDR_MEM")
    free_out.value = max(CAPACITY - DEVICE.bytes_in_use(), 0)
    total_out.value = CAPACITY


def _check_capacity(capacity: int, count: int) -> None:
    if count > capacity:
        raise Refusal(f"count is {count} bytes, past the destination's capacity of {capacity}")


def _is_pageable(address: int) -> bool:
    """Whether this is ordinary host memory, which the program may reuse as soon as a call returns."""
    return address not in address_space.device and address not in address_space.pinned


def _copy_operands(target: int, capacity: int, origin: int, count: int, kind: int) -> tuple[Array, Array]:
    if kind == _MEMCPY_DEFAULT:
        kind = _TO_DEVICE * (target in address_space.device) | _FROM_DEVICE * (origin in address_space.device)
    elif kind > _MEMCPY_DEFAULT:
        raise Refusal(f"kind is {kind}; it must be an aclrtMemcpyKind, from 0 to 4")
    _check_capacity(capacity, count)
    if count == 0:
        return np.empty(0, np.uint8), np.empty(0, np.uint8)
    destination = (DEVICE if kind & _TO_DEVICE else HOST).bytes_at("dst", target, count)
    source = (DEVICE if kind & _FROM_DEVICE else HOST).bytes_at("src", origin, count)
    if 0 < abs(target - origin) < count:
        raise Fault("src and dst overlap")
    return destination, source


def _copy(function: str, target: int, origin: int, destination: Array, source: Array) -> Task:
    ends = [(target, Use("dst", destination, True)), (origin, Use("src", source, False))] if source.size else []
    uses = [use for address, use in ends if not _is_pageable(address)]
    pageable = [use for address, use in ends if _is_pageable(address)]
    return Task(function, partial(np.copyto, destination, source), uses, pageable, is_copy=True)


def aclrtMemcpy(caller: Caller, target: int, capacity: int, origin: int, count: int, kind: int) -> None:
    context_of(caller)
    _copy("aclrtMemcpy", target, origin, *_copy_operands(target, capacity, origin, count, kind)).run()


def aclrtMemcpyAsync(
    caller: Caller, target: int, capacity: int, origin: int, count: int, kind: int, stream: int
) -> None:
    target_stream = stream_of(caller, stream)
    destination, source = _copy_operands(target, capacity, origin, count, kind)
    task = _copy("aclrtMemcpyAsync", target, origin, destination, source)
    if (
        _is_pageable(origin) and not _is_pageable(target) and not target_stream.capture
    ):  # copy the source now, to return without waiting
        task = task._replace(work=partial(np.copyto, destination, source.copy()), pageable=())
    target_stream.submit(task)


def _fill(function: str, pointer: int, capacity: int, value: int, count: int) -> Task:
    _check_capacity(capacity, count)
    if count == 0:
        return Task(function, lambda: None, [])
    destination = (DEVICE if pointer in address_space.device else HOST).bytes_at("ptr", pointer, count)
    work, uses = partial(destination.fill, value & 0xFF), [Use("ptr", destination, True)]
    return Task(function, work, [], pageable=uses) if _is_pageable(pointer) else Task(function, work, uses)


def aclrtMemset(caller: Caller, pointer: int, capacity: int, value: int, count: int) -> None:
    context_of(caller)
    _fill("aclrtMemset", pointer, capacity, value, count).run()


def aclrtMemsetAsync(caller: Caller, pointer: int, capacity: int, value: int, count: int, stream: int) -> None:
    stream_of(caller, stream).submit(_fill("aclrtMemsetAsync", pointer, capacity, value, count))
