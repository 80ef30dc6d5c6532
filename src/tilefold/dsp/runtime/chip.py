"""Serve the cores' calls until all have ended, or one has made a mistake."""

import selectors
import signal
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property

from tilefold.chips import processes
from tilefold.chips.platforms import Dsp
from tilefold.chips.source_lines import source_line
from tilefold.dsp.rules import DspError
from tilefold.dsp.runtime.core import Core, Launch, Request, Stop
from tilefold.dsp.runtime.coverage import coverage_of
from tilefold.dsp.runtime.executable import has_void_main
from tilefold.dsp.runtime.ledger import Ledger
from tilefold.dsp.runtime.meetings import Meeting, hopeless
from tilefold.dsp.runtime.memory import ChipMemory
from tilefold.dsp.runtime.reductions import Reductions, decode
from tilefold.dsp.runtime.verdict import Verdict

_SECONDS_BETWEEN_LOOKS = 0.25  # at the ledger, while no core calls
# A fault may leave a core waiting for ever, as for a flag that the compiler reads only once.
_SECONDS_OF_SILENCE_AFTER_FAULT = 5


def _listed(cores: Iterable[int]) -> str:
    numbers = sorted(cores)
    return f"core{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


class Chip:
    def __init__(self, platform: Dsp, launch: Launch) -> None:
        self._platform, self._launch = platform, launch
        self._returned_from_main: set[int] = set()
        self._cores: dict[int, Core] = {}
        self._alive: dict[int, Core] = {}
        self._statuses: dict[int, int] = {}
        self._meetings: dict[tuple[str, int], Meeting] = {}

    def run(self) -> int:
        """Returns 1 after a fault, and otherwise the status of the lowest core that failed, or 0."""
        coverage = coverage_of(self._launch.executable, self._launch.checks_races)
        with ExitStack() as stack:
            self._memory = ChipMemory(self._platform, stack)
            self._ledger = Ledger(coverage.checks_races, coverage.checks_unwritten, stack)
            self._verdict = Verdict(self._ledger, self._launch.executable)
            self._reductions = Reductions(self._memory, self._ledger, self._verdict)
            for warning in coverage.warnings:
                self._verdict.warn(warning)
            try:
                self._serve()
            except Stop as stop:
                if stop.status == 128 + signal.SIGPIPE:  # the reader of the output has merely left
                    return 1 if self._verdict.has_failed else stop.status
                processes.report(str(stop))
                return stop.status
        return 1 if self._verdict.has_failed else self._status()

    def _serve(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._verdict.finish)  # This runs once no core is left to print or to find more.
            selector = stack.enter_context(selectors.DefaultSelector())
            if self._launch.debugged is not None:  # Ctrl-C is then for gdb
                stack.enter_context(processes.ignoring_interrupts())
            for number in self._launch.cores:
                core = Core(number, self._launch, self._memory.files_of(number), self._ledger.file, stack)
                self._cores[number] = self._alive[number] = core
                selector.register(core.channel, selectors.EVENT_READ, core)
            silence = 0.0
            while self._alive:
                events = selector.select(_SECONDS_BETWEEN_LOOKS)
                for key, _ in events:
                    if not self._attend(key.data):
                        selector.unregister(key.fileobj)
                self._verdict.read_ledger()
                self._check_progress()
                silence = silence + _SECONDS_BETWEEN_LOOKS if self._verdict.has_fault and not events else 0
                if silence >= _SECONDS_OF_SILENCE_AFTER_FAULT and self._launch.debugged is None:
                    raise Stop(f"stopped {_listed(self._alive)}, which made no call for {silence:g} s after a fault")

    @cached_property
    def _has_void_main(self) -> bool:
        return has_void_main(self._launch.executable)

    def _status(self) -> int:
        return next((status for _, status in sorted(self._statuses.items()) if status), 0)

    def _attend(self, core: Core) -> bool:
        """False if the core has ended."""
        request = core.next_request()
        if request is None:
            status = core.process.wait()
            if status > 0 and core.number in self._returned_from_main and self._has_void_main:
                status = 0  # it is only what a register happened to hold
            self._statuses[core.number] = status
            del self._alive[core.number]
            if status < 0:
                raise Stop(f"core {core.number} {processes.ending(status)}", processes.shell_status(status))
            return False
        if request.function == "crash":
            raise self._crash(core.number, *request.words)
        if request.function == "exit":
            if request.words[0]:
                self._returned_from_main.add(core.number)
            core.resume()
            return True
        try:
            (self._barrier if request.function == "sys_bar" else self._reduce)(core, request)
        except DspError as error:
            raise Stop(f"{self._verdict.subject(core, request)}: {error}") from None
        return True

    def _crash(self, core: int, number: int, code: int, address: int, *frames: int) -> Stop:
        # The first two frames are the handler's. The third is the fault itself, and the rest are return addresses.
        line = source_line(self._launch.executable, [frames[2], *(frame - 1 for frame in frames[3:])])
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
        self._ledger.meet(meeting.arrived)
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
        if busy := set(self._alive).difference(*(meeting.arrived for meeting in self._meetings.values())):
            facts.append(f"{_listed(busy)} still running")
        if absent := stuck[0].eligible.difference(self._alive, self._statuses):
            facts.append(f"{_listed(absent)} not started (see --cores)")
        subject = self._verdict.subject(self._cores[core], request)
        raise Stop(f"{subject} can never complete: {'; '.join(facts)}", self._status() or 1)
