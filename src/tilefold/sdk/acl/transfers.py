"""Allocate, free, copy and fill memory."""

from functools import partial

import numpy as np

from tilefold.acl.status import Refusal
from tilefold.acl.streams import Use, check_ordered
from tilefold.dtypes import Array
from tilefold.sdk.acl import pointers
from tilefold.sdk.acl.allocations import DEVICE, HOST
from tilefold.sdk.acl.devices import check_initialised, context_of, queue_of
from tilefold.sdk.acl.pointers import Caller

_POLICIES = 3


def aclrtMalloc(caller: Caller, pointer: int, size: int, policy: int) -> None:
    context_of(caller)
    out = pointers.at("devPtr", pointer)
    if policy >= _POLICIES:
        raise Refusal(f"policy is {policy}; use ACL_MEM_MALLOC_HUGE_FIRST, _HUGE_ONLY or _NORMAL_ONLY")
    out.value = DEVICE.allocate(size)


def aclrtMallocHost(caller: Caller, pointer: int, size: int) -> None:
    context_of(caller)
    out = pointers.at("hostPtr", pointer)
    out.value = HOST.allocate(size)


def aclrtFree(caller: Caller, pointer: int) -> None:
    check_initialised()
    DEVICE.free(pointer)


def aclrtFreeHost(caller: Caller, pointer: int) -> None:
    check_initialised()
    HOST.free(pointer)


def _check_capacity(capacity: int, count: int) -> None:
    if count > capacity:
        raise Refusal(f"count is {count} bytes, past the destination's capacity of {capacity}")


def _is_pageable(address: int) -> bool:
    """The program may reuse such memory as soon as a call returns, and we would not know."""
    return address not in pointers.device_addresses and not HOST.around(address)


def _copy_ends(target: int, capacity: int, origin: int, count: int, kind: int) -> tuple[Array, Array]:
    if kind > 3:
        raise Refusal(f"kind is {kind}; it must be an aclrtMemcpyKind, from 0 to 3")
    _check_capacity(capacity, count)
    if count == 0:
        return np.empty(0, np.uint8), np.empty(0, np.uint8)
    destination = (DEVICE if kind & 1 else HOST).bytes_at("dst", target, count)
    source = (DEVICE if kind & 2 else HOST).bytes_at("src", origin, count)
    if 0 < abs(target - origin) < count:
        raise Refusal("src and dst overlap")
    return destination, source


def aclrtMemcpy(caller: Caller, target: int, capacity: int, origin: int, count: int, kind: int) -> None:
    context_of(caller)
    destination, source = _copy_ends(target, capacity, origin, count, kind)
    check_ordered([Use("dst", destination, True), Use("src", source, False)])
    np.copyto(destination, source)


def aclrtMemcpyAsync(
    caller: Caller, target: int, capacity: int, origin: int, count: int, kind: int, stream: int
) -> None:
    queue = queue_of(caller, stream)
    destination, source = _copy_ends(target, capacity, origin, count, kind)
    ends = (target, Use("dst", destination, True)), (origin, Use("src", source, False))
    copy = partial(np.copyto, destination, source.copy() if _is_pageable(origin) else source)
    mark = queue.submit("aclrtMemcpyAsync", copy, [use for address, use in ends if not _is_pageable(address)])
    if _is_pageable(target):
        mark.reached.result()


def _filled(pointer: int, capacity: int, count: int) -> Array:
    _check_capacity(capacity, count)
    if count == 0:
        return np.empty(0, np.uint8)
    return (DEVICE if pointer in pointers.device_addresses else HOST).bytes_at("ptr", pointer, count)


def aclrtMemset(caller: Caller, pointer: int, capacity: int, value: int, count: int) -> None:
    context_of(caller)
    destination = _filled(pointer, capacity, count)
    check_ordered([Use("ptr", destination, True)])
    destination.fill(value & 0xFF)


def aclrtMemsetAsync(caller: Caller, pointer: int, capacity: int, value: int, count: int, stream: int) -> None:
    queue, destination = queue_of(caller, stream), _filled(pointer, capacity, count)
    fill = partial(destination.fill, value & 0xFF)
    if _is_pageable(pointer):
        queue.submit("aclrtMemsetAsync", fill).reached.result()
    else:
        queue.submit("aclrtMemsetAsync", fill, [Use("ptr", destination, True)])
