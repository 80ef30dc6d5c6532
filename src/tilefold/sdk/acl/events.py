"""Events: points in a stream that the host or another stream can wait for."""

import ctypes
import time
from typing import NamedTuple

from tilefold.acl import streams
from tilefold.acl.status import Cause, Refusal
from tilefold.sdk.acl import pointers
from tilefold.sdk.acl.devices import check_initialised, context_of, queue_of
from tilefold.sdk.acl.handles import Handles
from tilefold.sdk.acl.pointers import Caller


class _Record(NamedTuple):
    queue: streams.Queue
    mark: streams.Mark
    moments: list[float]  # empty until the stream gets there


class _Event:
    latest: _Record | None = None


_events: Handles[_Event] = Handles("aclrtEvent")


def aclrtCreateEvent(caller: Caller, event: int) -> None:
    out = pointers.at("event", event)
    context_of(caller)
    out.value = _events.add(_Event())


def aclrtRecordEvent(caller: Caller, event: int, stream: int) -> None:
    queue, target = queue_of(caller, stream), _events.get("event", event)
    moments: list[float] = []
    target.latest = _Record(queue, queue.submit("event", lambda: moments.append(time.perf_counter())), moments)


def aclrtSynchronizeEvent(caller: Caller, event: int) -> None:
    check_initialised()
    if record := _events.get("event", event).latest:
        streams.wait_for(record.mark)


def aclrtStreamWaitEvent(caller: Caller, stream: int, event: int) -> None:
    queue = queue_of(caller, stream)
    if record := _events.get("event", event).latest:
        queue.follow(record.mark)


def _moment(name: str, event: int) -> float:
    record = _events.get(name, event).latest
    if record is None:
        raise Refusal(f"{name} has not been recorded")
    if record.queue.awaited < record.mark.clock[record.queue.number]:
        raise Refusal(f"nothing has waited for {name}; synchronize it or its stream first", Cause.UNSYNCHRONISED)
    if not record.moments:
        raise Refusal(f"the work before {name} failed", Cause.INTERNAL)
    return record.moments[0]


def aclrtEventElapsedTime(caller: Caller, milliseconds: int, start: int, end: int) -> None:
    check_initialised()
    out, began = pointers.at("ms", milliseconds, ctypes.c_float), _moment("start", start)
    out.value = (_moment("end", end) - began) * 1e3


def aclrtDestroyEvent(caller: Caller, event: int) -> None:
    check_initialised()
    _events.remove("event", event)
