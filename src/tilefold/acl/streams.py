"""Ordered queues of work, and the memory that queued work still uses.

Work counts as finished only for those who have waited for it. So a missing synchronisation is found on every run,
however early the work really ends.
"""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np

from tilefold.acl.status import Cause, Fault, Refusal, describe
from tilefold.core.memory import address_of, overlaps
from tilefold.dtypes import Array

Clock: TypeAlias = dict[int, int]  # by a queue's number, how many of its tasks come before

_MOST_QUEUED = 1024  # beyond this a caller waits, as for a device's full queue


class Use(NamedTuple):
    name: str
    array: Array
    written: bool
    is_workspace: bool = False  # the bytes that it writes are undefined afterwards

    def clashes_with(self, other: "Use") -> bool:
        return (self.written or other.written) and overlaps(self.array, other.array)


class _Pending(NamedTuple):
    use: Use
    function: str
    ticket: int


class Mark(NamedTuple):
    """A point in a queue."""

    reached: Future[None]
    clock: Clock


lock = threading.RLock()
after_each_wait: list[Callable[[], None]] = []  # called under the lock, once the host has waited for some work
_numbers = count(1)
_queues: weakref.WeakValueDictionary[int, "Queue"] = weakref.WeakValueDictionary()


def owner_id(array: Array) -> int:
    """The same for every view of one allocation."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return id(array)


def merged(first: Clock, second: Clock) -> Clock:
    return {number: max(first.get(number, 0), second.get(number, 0)) for number in first | second}


def check_ordered(uses: Iterable[Use], after: Clock | None = None) -> None:
    """Refuse an access that clashes with queued work, unless the host has waited for that or it is in `after`."""
    with lock:
        for queue in _queues.values():
            before = after.get(queue.number, 0) if after else 0
            if max(before, queue.awaited) < queue.tickets:
                for use in uses:
                    queue.check_clash(use, before)


class Queue:
    def __init__(self) -> None:
        self.number = next(_numbers)
        self.tickets = self.awaited = 0  # tasks submitted, and those that the host has waited for
        self.clock: Clock = {}
        self._worker = ThreadPoolExecutor(1, "tilefold-stream")
        self._unfinished: deque[Future[None]] = deque()
        self._pending: dict[
            int, dict[object, _Pending]
        ] = {}  # by owner, then footprint, so that repeats do not pile up
        self._failure: Refusal | None = None
        self._process = os.getpid()
        with lock:
            _queues[self.number] = self

    def check_clash(self, use: Use, before: int) -> None:
        for queued, function, ticket in self._pending.get(owner_id(use.array), {}).values():
            if ticket > before and use.clashes_with(queued):
                raise Fault(
                    f"{use.name} is still in use: a queued {function} {'writes' if queued.written else 'reads'} it"
                    f" as {queued.name}, and nothing has waited for that; synchronize its stream or an event first",
                    Cause.UNSYNCHRONISED,
                )

    def _attempt(self, function: str, work: Callable[[], object]) -> None:
        if self._failure is None:  # later work would only build on a missing result
            try:
                work()
            except BaseException as error:
                self._failure = Fault(f"a queued {function} failed: {describe(error)}", Cause.INTERNAL)

    def _check_process(self) -> None:
        if os.getpid() != self._process:
            raise Refusal("the stream was made before a fork; make a new one in the child process")

    def submit(self, function: str, work: Callable[[], object], uses: Sequence[Use] = ()) -> Mark:
        self._check_process()
        with lock:
            check_ordered(uses, self.clock)
            reached = self._worker.submit(self._attempt, function, work)
            self.tickets += 1
            self.clock = self.clock | {self.number: self.tickets}
            for use in uses:
                footprint = address_of(use.array), use.array.shape, use.array.strides, use.array.itemsize, use.written
                self._pending.setdefault(owner_id(use.array), {})[footprint] = _Pending(use, function, self.tickets)
            self._unfinished.append(reached)
            oldest = self._unfinished.popleft() if len(self._unfinished) > _MOST_QUEUED else None
            mark = Mark(reached, self.clock)
        if oldest:
            oldest.result()
        return mark

    def follow(self, mark: Mark) -> None:
        """Make later work wait for a point in another queue."""
        with lock:
            self.clock = {n: tasks for n, tasks in merged(self.clock, mark.clock).items() if n in _queues}
        self.submit("wait", mark.reached.result)

    def synchronize(self) -> None:
        self._check_process()
        with lock:
            last = Mark(self._unfinished[-1], self.clock) if self._unfinished else None
        if last:
            wait_for(last)

    def drain(self) -> None:
        """Block until the work so far has ended. Unlike `synchronize`, this orders nothing."""
        with lock:
            last = self._unfinished[-1] if self._unfinished else None
        if last and os.getpid() == self._process:
            last.result()

    def settle(self, ticket: int) -> Refusal | None:
        """The host has waited for this many tasks. Gives any failure among them, once the queue is free of it."""
        self.awaited = max(self.awaited, ticket)
        for owner, uses in list(self._pending.items()):
            self._pending[owner] = {key: use for key, use in uses.items() if use.ticket > ticket}
            if not self._pending[owner]:
                del self._pending[owner]
        failure = self._failure
        if ticket == self.tickets:
            self._failure = None
        return failure


def wait_for(mark: Mark) -> None:
    """Block the host until a point is reached, and raise if any work before it failed."""
    mark.reached.result()
    with lock:
        failures = [queue.settle(ticket) for number, ticket in mark.clock.items() if (queue := _queues.get(number))]
        for callback in after_each_wait:
            callback()
    for failure in filter(None, failures):
        raise failure
