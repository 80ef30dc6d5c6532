"""A copy, fill or launch whose arguments have been checked, and which may run now, on a stream, or in replays."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilefold.acl.status import Refusal
from tilefold.acl.streams import Mark, Queue, Use, check_ordered
from tilefold.ops.arguments import address_of
from tilefold.sdk.acl import pointers
from tilefold.sdk.acl.allocations import DEVICE, HOST
from tilefold.sdk.acl.places import Place
from tilefold.sdk.acl.warnings import warn


class Task(NamedTuple):
    function: str
    work: Callable[[], object]
    uses: Sequence[Use]  # of device and page-locked memory
    pageable: Sequence[Use] = ()  # of other host memory, which is the program's again when the call returns
    is_copy: bool = False
    captured: Place | None = None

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
            if not use.written and not record.covers(use.array):
                problem = f"{use.name} has device memory that nothing has written ({record.describe_gaps(use.array)})"
                warn(self.function, problem, self.captured)
        for use, record in on_device:
            if use.written and use.name != "workspace":  # a launch leaves nothing there that a program may rely on
                record.mark(use.array)
