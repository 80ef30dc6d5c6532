"""Streams and events. During a capture, their calls are stored as steps and do not run."""

import threading
import time
from typing import NamedTuple

from tilefold.acl.runtime import call_sites
from tilefold.acl.runtime.tasks import Task
from tilefold.acl.status import Refusal
from tilefold.acl.streams import Clock, Mark, Queue, merged

_lock = threading.RLock()


class Record(NamedTuple):
    """One recording of an event in a stream."""

    queue: Queue
    mark: Mark
    timestamps: list[float]  # empty until the stream reaches the event, then one time


class Event:
    latest: Record | None = None
    captured: tuple["Capture", Clock] | None = None  # while the capture that recorded it is open

    def record(self, queue: Queue) -> None:
        timestamps: list[float] = []
        self.latest = Record(queue, queue.submit("event", lambda: timestamps.append(time.perf_counter())), timestamps)


class TaskStep(NamedTuple):
    task: Task
    stream: int  # its queue's number
    clock: Clock  # for each stream, how many of its captured tasks are ordered before this one


class RecordStep(NamedTuple):
    event: Event


class WaitStep(NamedTuple):
    """A wait for an event recorded outside the capture. Other waits are folded into `TaskStep.clock`."""

    event: Event


CapturedStep = TaskStep | RecordStep | WaitStep


class Capture:
    def __init__(self, origin: "Stream", is_global: bool) -> None:
        self.origin = origin
        self.steps: list[CapturedStep] = []
        self.clocks: dict[Stream, Clock] = {origin: {}}
        self._thread = None if is_global else threading.get_ident()

    def restricts_this_thread(self) -> bool:
        return self._thread in (None, threading.get_ident())

    def is_joined(self) -> bool:
        """Whether the first stream has waited for all the work of the others."""
        seen = self.clocks[self.origin]
        return all(seen.get(number, 0) >= tasks for clock in self.clocks.values() for number, tasks in clock.items())

    def close(self) -> None:
        with _lock:
            for stream in self.clocks:
                stream.capture = None
            for step in self.steps:
                if isinstance(step, RecordStep) and step.event.captured and step.event.captured[0] is self:
                    step.event.captured = None


class Stream:
    def __init__(self) -> None:
        self.queue = Queue()
        self.capture: Capture | None = None

    def check_not_capturing(self) -> None:
        if self.capture:
            raise Refusal("the stream is being captured, so its work does not run; call aclmdlRICaptureEnd first")

    def begin_capture(self, is_global: bool) -> None:
        with _lock:
            if self.capture:
                raise Refusal("the stream is already being captured")
            self.capture = Capture(self, is_global)

    def end_capture(self) -> list[CapturedStep]:
        with _lock:
            capture = self.capture
            if capture is None:
                raise Refusal("the stream is not being captured; call aclmdlRICaptureBegin first")
            if capture.origin is not self:
                raise Refusal("the stream joined the capture through an event; end it on the stream that began it")
            capture.close()
        if not capture.is_joined():
            raise Refusal(
                "another stream has captured work that this one has not waited for, so the capture is discarded;"
                " record an event after that work, and wait for it on this stream"
            )
        return capture.steps

    def submit(self, task: Task) -> None:
        with _lock:
            if capture := self.capture:
                clock, number = capture.clocks[self], self.queue.number
                capture.steps.append(TaskStep(task._replace(captured=call_sites.current()), number, clock))
                capture.clocks[self] = clock | {number: clock.get(number, 0) + 1}
                return
        mark = task.submit(self.queue)
        if task.pageable:
            mark.reached.result()

    def record(self, event: Event) -> None:
        with _lock:
            if capture := self.capture:
                capture.steps.append(RecordStep(event))
                event.captured = capture, capture.clocks[self]
                return
            event.captured = None
        event.record(self.queue)

    def wait_for(self, event: Event) -> None:
        with _lock:
            if event.captured:
                self._join(*event.captured)
                return
            if self.capture:
                self.capture.steps.append(WaitStep(event))
                return
        if event.latest:
            self.queue.follow(event.latest.mark)

    def _join(self, capture: Capture, clock: Clock) -> None:
        if self.capture not in (None, capture):
            raise Refusal("the event was recorded in one capture, and the stream is part of another")
        self.capture = capture
        capture.clocks[self] = merged(capture.clocks.get(self, {}), clock)
