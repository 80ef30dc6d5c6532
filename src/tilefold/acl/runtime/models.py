"""Models: work that was captured from streams, and its replay."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import product
from typing import assert_never

from tilefold.acl import streams
from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.captures import CapturedStep, RecordStep, TaskStep, WaitStep
from tilefold.acl.runtime.devices import check_initialised, stream_of
from tilefold.acl.runtime.handles import Handles
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.runtime.tasks import Task
from tilefold.acl.status import Cause, Fault, Refusal

_GLOBAL, _THREAD_LOCAL, _RELAXED = range(3)


@contextmanager
def _naming_call_site(task: Task) -> Iterator[None]:
    try:
        yield
    except Refusal as error:
        raise type(error)(f"in the {task.function} captured{task.captured}, {error}", error.cause) from None


def _unordered_pairs(steps: list[CapturedStep]) -> Iterator[tuple[Task, Task]]:
    by_stream: dict[int, list[Task]] = {}
    for step in steps:
        if isinstance(step, TaskStep):
            for stream, tasks in by_stream.items():
                yield from ((earlier, step.task) for earlier in tasks[step.clock.get(stream, 0) :])
            by_stream.setdefault(step.stream, []).append(step.task)


class _Model:
    """A replay runs every step on one stream, in the order of capture, which respects every captured wait."""

    def __init__(self, steps: list[CapturedStep]) -> None:
        self._steps = steps

    @cached_property
    def _race(self) -> str | None:
        """A message for the first two captured tasks that conflict with no event between them, if any."""
        for earlier, later in _unordered_pairs(self._steps):
            for first, second in product(earlier.uses, later.uses):
                if first.clashes_with(second):
                    return (
                        f"in the {later.function} captured{later.captured}, {second.name} is still in use: the"
                        f" {earlier.function} captured{earlier.captured} on another stream has it as {first.name},"
                        " and no event orders the two"
                    )
        return None

    def _check(self, clock: streams.Clock) -> None:
        if self._race:
            raise Fault(self._race, Cause.UNSYNCHRONISED)
        for step in self._steps:
            if isinstance(step, TaskStep):
                with _naming_call_site(step.task):
                    step.task.check_memory_remains()
                    streams.check_ordered(step.task.uses, clock)
            elif isinstance(step, WaitStep) and step.event.latest:
                clock = streams.merged(clock, step.event.latest.mark.clock)

    def replay(self, queue: streams.Queue) -> None:
        """Queue every step, or none if any of them is refused."""
        last_pageable = None
        with streams.lock:
            self._check(queue.clock)
            for step in self._steps:
                match step:
                    case TaskStep(task):
                        mark = task.submit(queue)
                        last_pageable = mark if task.pageable else last_pageable
                    case RecordStep(event):
                        event.record(queue)
                    case WaitStep(event):
                        if event.latest:
                            queue.follow(event.latest.mark)
                    case _:
                        assert_never(step)
        if last_pageable:
            last_pageable.reached.result()


_models: Handles[_Model] = Handles("aclmdlRI")


def aclmdlRICaptureBegin(caller: Caller, stream: int, mode: int) -> None:
    target = stream_of(caller, stream)
    if mode not in (_GLOBAL, _THREAD_LOCAL, _RELAXED):
        raise Refusal(f"mode is {mode}; use ACL_MODEL_RI_CAPTURE_MODE_GLOBAL, _THREAD_LOCAL or _RELAXED")
    target.begin_capture(mode == _GLOBAL)


def aclmdlRICaptureEnd(caller: Caller, stream: int, model: int) -> None:
    target, out = stream_of(caller, stream), pointers.at("model", model)
    out.value = _models.add(_Model(target.end_capture()))


def aclmdlRIExecuteAsync(caller: Caller, model: int, stream: int) -> None:
    target, replayed = stream_of(caller, stream), _models.get("model", model)
    target.check_not_capturing()
    replayed.replay(target.queue)


def aclmdlRIDestroy(caller: Caller, model: int) -> None:
    check_initialised()
    _models.remove("model", model)
