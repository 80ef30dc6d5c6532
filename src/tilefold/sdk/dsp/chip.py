"""Serve the cores' calls until all have ended, or one has made a mistake."""

import selectors
import signal
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from tilefold.dsp import rules
from tilefold.dsp.rules import DspError
from tilefold.platforms import Dsp
from tilefold.sdk import processes
from tilefold.sdk.dsp.core import Core, Request, Stop
from tilefold.sdk.dsp.lines import source_line
from tilefold.sdk.dsp.meetings import Meeting, hopeless
from tilefold.sdk.dsp.memory import ChipMemory
from tilefold.sdk.dsp.reductions import Reductions, decode


def _listed(cores: Iterable[int]) -> str:
    numbers = sorted(cores)
    return f"core{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


class Chip:
    def __init__(self, platform: Dsp, executable: Path) -> None:
        self._platform, self._executable = platform, executable
        self._cores: dict[int, Core] = {}
        self._alive: set[int] = set()
        self._statuses: dict[int, int] = {}
        self._meetings: dict[tuple[str, int], Meeting] = {}

    def run(self, mask: int, arguments: Sequence[str]) -> int:
        """Returns the status of the lowest core that failed, or 0."""
        with ExitStack() as stack:
            self._memory = ChipMemory(self._platform, stack)
            self._reductions = Reductions(self._memory)
            selector = stack.enter_context(selectors.DefaultSelector())
            for number in rules.cores_of(mask):
                files, is_first = self._memory.files_of(number), not self._alive
                core = self._cores[number] = Core(number, [self._executable, *arguments], files, is_first, stack)
                self._alive.add(number)
                selector.register(core.channel, selectors.EVENT_READ, core)
            try:
                while self._alive:
                    for key, _ in selector.select():
                        if not self._attend(key.data):
                            selector.unregister(key.fileobj)
                    self._check_progress()
            except Stop as stop:
                stack.close()  # so that no core prints after the report
                if stop.status != 128 + signal.SIGPIPE:  # the reader of the output has merely left
                    processes.report(str(stop))
                return stop.status
        return self._status()

    def _status(self) -> int:
        return next((status for _, status in sorted(self._statuses.items()) if status), 0)

    def _attend(self, core: Core) -> bool:
        """False if the core has ended."""
        request = core.next_request()
        if request is None:
            status = self._statuses[core.number] = core.process.wait()
            self._alive.remove(core.number)
            if status < 0:
                raise Stop(f"core {core.number} {processes.ending(status)}", processes.shell_status(status))
            return False
        if request.function == "crash":
            raise self._crash(core.number, *request.words)
        try:
            (self._barrier if request.function == "sys_bar" else self._reduce)(core, request)
        except DspError as error:
            raise Stop(f"{core.place(request)}: {error}") from None
        return True

    def _crash(self, core: int, number: int, code: int, address: int, *frames: int) -> Stop:
        # The first two frames are the handler's. The third is the fault itself, and the rest are return addresses.
        line = source_line(self._executable, [frames[2], *(frame - 1 for frame in frames[3:])])
        message = f"core {core} {processes.ending(-number)}{line}"
        if number in (signal.SIGSEGV, signal.SIGBUS) and 0 < code < 0x80:  # other codes come with no address
            address %= 2**64
            elsewhere = "where it has no memory: a stray pointer, or a stack overflow"
            place = "through a null pointer" if address < 4096 else self._memory.describe(core, address, elsewhere)
            message += f": it touched {address:#x}, {place}"
        return Stop(message, 128 + number)

    def _arrive(self, key: tuple[str, int], new: Meeting, core: Core, request: Request) -> Meeting | None:
        """The meeting, if this core completes it."""
        meeting = self._meetings.setdefault(key, new)
        if meeting.needed != new.needed:
            raise DspError(f"it asks for {new.needed} cores, but {_listed(meeting.arrived)} called {meeting.title}")
        meeting.arrived[core.number] = request
        return self._meetings.pop(key) if len(meeting.arrived) == meeting.needed else None

    def _release(self, meeting: Meeting) -> None:
        for number in meeting.arrived:
            self._cores[number].resume()

    def _barrier(self, core: Core, request: Request) -> None:
        (name, count), cores = request.words[:2], self._platform.cores
        if not 1 <= count <= cores:
            raise DspError(f"a barrier for {count} cores; it must be for 1 to {cores}")
        new = Meeting(f"sys_bar({name}, {count})", count, frozenset(range(cores)))
        if meeting := self._arrive(("sys_bar", name), new, core, request):
            self._release(meeting)

    def _reduce(self, core: Core, request: Request) -> None:
        call, _, members = decode(request, self._platform)
        if core.number not in members:
            if call.is_private:
                raise DspError(
                    f"core_mask {call.core_mask:#b} leaves this core out; a _p function runs on one core only,"
                    f" so start no other (--cores {call.core_mask:#b}) or keep the others from calling it"
                )
            core.resume()
            return
        new = Meeting(f"{call.function} with core_mask {call.core_mask:#b}", len(members), members)
        if meeting := self._arrive(("reduce", call.core_mask), new, core, request):
            self._reductions.run(tuple((self._cores[n], meeting.arrived[n]) for n in sorted(members)))
            self._release(meeting)

    def _check_progress(self) -> None:
        stuck = hopeless(self._meetings.values(), self._alive)
        if not stuck:
            return
        core, request = min(stuck[0].arrived.items())
        facts = [f"{_listed(meeting.arrived)} waiting in {meeting.title}" for meeting in self._meetings.values()]
        facts += [f"core {number} {processes.ending(status)}" for number, status in sorted(self._statuses.items())]
        if busy := self._alive.difference(*(meeting.arrived for meeting in self._meetings.values())):
            facts.append(f"{_listed(busy)} still running")
        if absent := stuck[0].eligible.difference(self._alive, self._statuses):
            facts.append(f"{_listed(absent)} not started (see --cores)")
        raise Stop(f"{self._cores[core].place(request)} can never complete: {'; '.join(facts)}", self._status() or 1)
