"""A copy, fill or launch whose arguments have been checked, and which may run now, on a stream, or in replays."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilefold.acl.runtime import pinned, pointers
from tilefold.acl.runtime.allocations import DEVICE, HOST
from tilefold.acl.runtime.call_sites import CallSite
from tilefold.acl.runtime.findings import report_fault
from tilefold.acl.runtime.written_bytes import State
from tilefold.acl.status import Fault
from tilefold.acl.streams import Mark, Queue, Use, check_ordered
from tilefold.core.memory import address_of


class Task(NamedTuple):
    function: str
    work: Callable[[], object]
    uses: Sequence[Use]  # of device and pinned memory
    pageable: Sequence[Use] = ()  # of ordinary host memory, which the program may reuse once the call returns
    is_copy: bool = False
    captured: CallSite | None = None  # where it was captured, if it is part of a model

    def run(self) -> None:
        try:
            check_ordered(self.uses)
        except Fault:
            self._mark_writes()  # so that one missing wait does not also show as unwritten memory further on
            raise
        self._track_written_bytes()
        self.work()

    def submit(self, queue: Queue) -> Mark:
        try:
            mark = queue.submit(self.function, self.work, self.uses)
        except Fault:
            self._mark_writes()  # for the same reason as in `run`
            raise
        self._track_written_bytes()
        for use in self.uses:
            if HOST.holds(use.array):
                pinned.guard(self.function, use, queue, mark, self.captured)
        return mark

    def check_memory_remains(self) -> None:
        for use in self.uses:
            if use.array.size and not (DEVICE.holds(use.array) or HOST.holds(use.array)):
                raise Fault(f"{use.name} was already freed; keep a model's memory until its last replay has ended")
        for use in self.pageable:
            pointers.check_host(use.name, address_of(use.array), use.array.nbytes)

    def _track_written_bytes(self) -> None:
        on_device = [(use, record) for use in self.uses if (record := DEVICE.written_bytes(use.array))]
        if self.is_copy and len(on_device) == 2:
            (destination, target), (source, origin) = on_device
            target.copy(destination.array, origin, source.array)
            return
        for use, record in on_device:
            if not use.written and not record.is_written(use.array):
                report_fault(self.function, f"{use.name} has {record.describe_gaps(use.array)}", self.captured)
        self._mark_writes()

    def _mark_writes(self) -> None:
        for use in self.uses:
            if use.written and (record := DEVICE.written_bytes(use.array)):
                record.mark(use.array, State.WORKSPACE if use.is_workspace else State.WRITTEN)
