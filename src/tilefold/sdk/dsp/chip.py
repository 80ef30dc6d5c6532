"""Serve the cores' calls until all have ended, or one has made a mistake."""

import selectors
import signal
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from tilefold.dsp import rules
from tilefold.dsp.rules import Call, DspError
from tilefold.platforms import Dsp
from tilefold.sdk import processes
from tilefold.sdk.dsp.core import Core, Request
from tilefold.sdk.dsp.lines import source_line
from tilefold.sdk.dsp.meetings import Meeting, hopeless
from tilefold.sdk.dsp.memory import ChipMemory, CoreMemory


class _Stop(Exception):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def _listed(cores: Iterable[int]) -> str:
    numbers = sorted(cores)
    return f"core{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def _decode(request: Request) -> tuple[Call, int]:
    """The call, and the address of its parameter."""
    same_type, mask = request.words[:2]
    parameter, source, destination, *temporaries = (word % 2**64 for word in request.words[2:7])
    used = tuple(temporaries) if request.function.endswith("_p") else ()
    return Call(request.function, bool(same_type), source, destination, used, mask), parameter


class Chip:
    def __init__(self, platform: Dsp, executable: Path) -> None:
        self._platform, self._executable = platform, executable
        self._alive: dict[int, Core] = {}
        self._statuses: dict[int, int] = {}
        self._meetings: dict[tuple[str, int], Meeting] = {}
        self._warned: set[tuple[int, str]] = set()

    def run(self, mask: int, arguments: Sequence[str]) -> int:
        """Returns the status of the lowest core that failed, or 0."""
        with ExitStack() as stack:
            self._memory = ChipMemory(self._platform, stack)
            selector = stack.enter_context(selectors.DefaultSelector())
            for number in rules.cores_of(mask):
                files, is_first = self._memory.files_of(number), not self._alive
                core = self._alive[number] = Core(number, [self._executable, *arguments], files, is_first, stack)
                selector.register(core.channel, selectors.EVENT_READ, core)
            try:
                while self._alive:
                    for key, _ in selector.select():
                        if not self._attend(key.data):
                            selector.unregister(key.fileobj)
                    self._check_progress()
            except _Stop as stop:
                stack.close()  # so that no core prints after the report
                processes.report(str(stop))
                return stop.status
        return self._status()

    def _status(self) -> int:
        return next((status for _, status in sorted(self._statuses.items()) if status), 0)

    def _place(self, core: int, request: Request) -> str:
        return f"{request.function} on core {core}{source_line(self._executable, [request.caller - 1])}"

    def _attend(self, core: Core) -> bool:
        """False if the core has ended."""
        request = core.next_request()
        if request is None:
            status = self._statuses[core.number] = core.process.wait()
            del self._alive[core.number]
            if status < 0:
                raise _Stop(f"core {core.number} {processes.ending(status)}", processes.shell_status(status))
            return False
        if request.function == "crash":
            raise self._crash(core.number, *request.words)
        try:
            (self._barrier if request.function == "sys_bar" else self._reduce)(core, request)
        except DspError as error:
            raise _Stop(f"{self._place(core.number, request)}: {error}") from None
        return True

    def _crash(self, core: int, number: int, code: int, address: int, *frames: int) -> _Stop:
        # The first two frames are the handler's. The third is the fault itself, and the rest are return addresses.
        line = source_line(self._executable, [frames[2], *(frame - 1 for frame in frames[3:])])
        message = f"core {core} {processes.ending(-number)}{line}"
        if number in (signal.SIGSEGV, signal.SIGBUS) and 0 < code < 0x80:  # other codes come with no address
            address %= 2**64
            place = "through a null pointer" if address < 4096 else self._memory.describe(core, address)
            message += f": it touched {address:#x}, {place}"
        return _Stop(message, 128 + number)

    def _arrive(self, key: tuple[str, int], new: Meeting, core: Core, request: Request) -> Meeting | None:
        """The meeting, if this core completes it."""
        meeting = self._meetings.setdefault(key, new)
        if meeting.needed != new.needed:
            raise DspError(f"it asks for {new.needed} cores, but {_listed(meeting.arrived)} called {meeting.title}")
        meeting.arrived[core.number] = request
        return self._meetings.pop(key) if len(meeting.arrived) == meeting.needed else None

    def _release(self, meeting: Meeting) -> None:
        for number in meeting.arrived.keys() & self._alive.keys():
            self._alive[number].resume()

    def _barrier(self, core: Core, request: Request) -> None:
        (name, count), cores = request.words[:2], self._platform.cores
        if count < 1:
            raise DspError(f"a barrier for {count} cores; it must be for 1 to {cores}")
        new = Meeting(f"sys_bar({name}, {count})", count, frozenset(range(cores)))
        if meeting := self._arrive(("sys_bar", name), new, core, request):
            self._release(meeting)

    def _reduce(self, core: Core, request: Request) -> None:
        call, _ = _decode(request)
        rules.check_platform(call, self._platform)
        members = frozenset(rules.cores_of(call.core_mask))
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
            first = min(members)
            try:
                self._compute(meeting, first)
            except DspError as error:
                raise _Stop(f"{self._place(first, meeting.arrived[first])}: {error}") from None
            self._release(meeting)

    def _compute(self, meeting: Meeting, first: int) -> None:
        request, memory = meeting.arrived[first], CoreMemory(self._memory, self._alive[first])
        call, address = _decode(request)
        parameter = memory.parameter(address)
        for number, other in meeting.arrived.items():
            if number != first:
                self._check_agreement(call, memory, address, number, other)

        def warn(risk: str) -> None:
            if (request.caller, risk) not in self._warned:
                self._warned.add((request.caller, risk))
                processes.report(f"{self._place(first, request)}: {risk}", "warning")

        rules.run(call, parameter, memory, warn)

    def _check_agreement(self, call: Call, memory: CoreMemory, address: int, number: int, request: Request) -> None:
        other, other_address = _decode(request)
        names = "function", "output type", "src_data", "dst_data"
        differing = [name for name, ours, theirs in zip(names, call, other, strict=False) if ours != theirs]
        if not differing and not (address == other_address and memory.holds_all_shared(address)):
            try:
                theirs = CoreMemory(self._memory, self._alive[number]).contents(other_address)
            except DspError as error:
                raise _Stop(f"{self._place(number, request)}: {error}") from None
            differing = [name for name, value in memory.contents(address).items() if theirs.get(name) != value]
        if differing:
            raise DspError(
                f"core {number} passed another {differing[0]}; all cores in the mask must make the same call"
            )

    def _check_progress(self) -> None:
        stuck = hopeless(self._meetings.values(), self._alive)
        if not stuck:
            return
        core, request = min(stuck[0].arrived.items())
        facts = [f"{_listed(meeting.arrived)} waiting in {meeting.title}" for meeting in self._meetings.values()]
        facts += [f"core {number} {processes.ending(status)}" for number, status in sorted(self._statuses.items())]
        if absent := stuck[0].eligible.difference(self._alive, self._statuses):
            facts.append(f"{_listed(absent)} not started (see --cores)")
        raise _Stop(f"{self._place(core, request)} can never complete: {'; '.join(facts)}", self._status() or 1)
