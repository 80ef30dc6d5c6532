"""Events: points in a stream that the host or another stream can wait for."""

import ctypes

from tilefold.acl import streams
from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.captures import Event, Record
from tilefold.acl.runtime.devices import check_initialised, context_of, stream_of
from tilefold.acl.runtime.handles import Handles
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.status import Cause, Fault, Refusal

_events: Handles[Event] = Handles("aclrtEvent")


def _latest(name: str, event: int) -> Record | None:
    """The event's latest recording, if any. One made in an open capture is refused, since it never completes."""
    target = _events.get(name, event)
    if target.captured:
        raise Refusal(f"{name} was recorded in a capture, whose work does not run; call aclmdlRICaptureEnd first")
    return target.latest


def aclrtCreateEvent(caller: Caller, event: int) -> None:
    out = pointers.at("event", event)
    context_of(caller)
    out.value = _events.add(Event())


def aclrtRecordEvent(caller: Caller, event: int, stream: int) -> None:
    stream_of(caller, stream).record(_events.get("event", event))


def aclrtSynchronizeEvent(caller: Caller, event: int) -> None:
    check_initialised()
    if record := _latest("event", event):
        streams.wait_for(record.mark)


def aclrtQueryEventStatus(caller: Caller, event: int, status: int) -> None:
    check_initialised()
    record, out = _latest("event", event), pointers.at("status", status, ctypes.c_int)
    is_complete = record is None or record.mark.reached.done()
    if record and is_complete:
        streams.wait_for(record.mark)
    out.value = int(is_complete)


def aclrtStreamWaitEvent(caller: Caller, stream: int, event: int) -> None:
    stream_of(caller, stream).wait_for(_events.get("event", event))


def _timestamp(name: str, event: int) -> float:
    record = _latest(name, event)
    if record is None:
        raise Refusal(f"{name} has not been recorded")
    if record.queue.awaited < record.mark.clock[record.queue.number]:
        raise Fault(f"nothing has waited for {name}; synchronize it or its stream first", Cause.UNSYNCHRONISED)
    if not record.timestamps:
        raise Fault(f"the work before {name} failed", Cause.INTERNAL)
    return record.timestamps[0]


def aclrtEventElapsedTime(caller: Caller, milliseconds: int, start: int, end: int) -> None:
    check_initialised()
    out, began = pointers.at("ms", milliseconds, ctypes.c_float), _timestamp("start", start)
    out.value = (_timestamp("end", end) - began) * 1e3


def aclrtDestroyEvent(caller: Caller, event: int) -> None:
    check_initialised()
    _events.remove("event", event)
