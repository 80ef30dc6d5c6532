"""A copy, fill or launch whose arguments have been checked, and which may run now, on a stream, or in replays."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.allocations import DEVICE, HOST
from tilefold.acl.runtime.call_sites import CallSite
from tilefold.acl.runtime.warnings import warn
from tilefold.acl.status import Refusal
from tilefold.acl.streams import Mark, Queue, Use, check_ordered
from tilefold.core.memory import address_of


class Task(NamedTuple):
    function: str
    work: Callable[[], object]
    uses: Sequence[Use]  # of device and page-locked memory
    pageable: Sequence[Use] = ()  # of ordinary host memory, which the program may reuse once the call returns
    is_copy: bool = False
    captured: CallSite | None = None  # where it was captured, if it is part of a model

    def run(self) -> None:
        check_ordered(self.uses)
        self._track_written_bytes()
        self.work()

    def submit(self, queue: Queue) -> Mark:
        mark = queue.submit(self.function, self.work, self.uses)
        self._track_written_bytes()
        return mark

    def check_memory_remains(self) -> None:
        for use in self.uses:
            if use.array.size and not (DEVICE.holds(use.array) or HOST.holds(use.array)):
                raise Refusal(f"{use.name} was already freed; keep a model's memory until its last replay has ended")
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
                problem = f"{use.name} has device memory that nothing has written ({record.describe_gaps(use.array)})"
                warn(self.function, problem, self.captured)
        for use, record in on_device:
            if use.written and use.name != "workspace":  # a workspace's contents are undefined after a launch
                record.mark(use.array)
