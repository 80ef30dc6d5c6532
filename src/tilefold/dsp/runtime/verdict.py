"""Report each fault and warning once for its place, and remember whether the program has failed."""

from pathlib import Path
from typing import NamedTuple

from tilefold.chips import processes
from tilefold.chips.source_lines import Places
from tilefold.chips.strictness import is_strict
from tilefold.dsp.runtime.core import Core, Request
from tilefold.dsp.runtime.coverage import REBUILD
from tilefold.dsp.runtime.ledger import Actor, Finding, FindingKind, Kind, Ledger

_VERBS = {
    Kind.READ: "reads",
    Kind.ATOMIC_READ: "atomically reads",
    Kind.WRITE: "writes",
    Kind.ATOMIC_WRITE: "atomically writes",
    Kind.WRITE_OF_TEMPORARY: "writes",
    Kind.COPY_OF_UNWRITTEN: "writes",
}


class _Access(NamedTuple):
    core: int
    kind: Kind
    place: str  # such as " at main.c:7"
    label: str | None  # such as "src_data of fp_reduce_s"

    def __str__(self) -> str:
        role = f" as {self.label}" if self.label else ""
        return f"core {self.core} {_VERBS[self.kind]} it{role}{self.place}"


class Verdict:
    def __init__(self, ledger: Ledger, executable: Path) -> None:
        self.has_fault = False
        self.has_failed = False
        self.places = Places(executable)
        self._ledger = ledger
        self._reported: set[tuple[str, str]] = set()
        self._racing_places: set[str] = set()
        # A read that races may or may not come before the write. These wait for the end, so that it is always a race.
        self._unwritten_reads: dict[str, str] = {}

    def subject(self, core: Core, request: Request) -> str:
        """Name a call, as a message about it begins."""
        return f"{request.function} on core {core.number}{self.places.of_calls([request.caller])}"

    def _is_new(self, place: str, message: str) -> bool:
        is_new = (place, message) not in self._reported
        self._reported.add((place, message))
        return is_new

    def fault(self, message: str, place: str = "", subject: str = "") -> None:
        """Report what would give a wrong result on a device, or leave it to chance."""
        self.has_fault = self.has_failed = True
        if self._is_new(place, message):
            processes.report(subject + message)

    def warn(self, message: str, place: str = "", subject: str = "") -> None:
        """Report a suspicion, or a check that could not run."""
        if self._is_new(place, message):
            self.has_failed |= is_strict()
            processes.report(subject + message, "error" if is_strict() else "warning")

    def read_ledger(self) -> None:
        """Take in what the cores have found since the last call."""
        contents = self._ledger.contents
        if contents.lacks_compile_flags:
            self.warn(f"races and reads of unwritten memory go unchecked: the compile flags had no effect; {REBUILD}")
        elif contents.lacks_link_flags:
            self.warn(
                "reads of unwritten memory, and races in calls such as memcpy, go unchecked: the program was linked"
                f" without tilefold's flags; {REBUILD}"
            )
        if contents.is_exhausted:
            self.warn(
                "races and reads of unwritten memory go unchecked from here on: the program has synchronised more"
                " often than the checks can record; try a shorter run, or --no-race-check"
            )
        judges = {FindingKind.RACE: self._judge_race, FindingKind.UNWRITTEN: self._judge_unwritten_read}
        for finding in self._ledger.take_findings():
            judges[FindingKind(finding.kind)](finding)

    def finish(self) -> None:
        """Report all that is left, once the cores have ended."""
        self.read_ledger()
        for place, message in self._unwritten_reads.items():
            if place not in self._racing_places:
                self.fault(message)

    def _access(self, actor: Actor) -> _Access:
        label, frames = self._ledger.site(actor)
        return _Access(actor.core, Kind(actor.kind), self.places.of_calls(frames), label)

    def _judge_race(self, finding: Finding) -> None:
        accesses = [self._access(finding.earlier), self._access(finding.actor)]
        places = {access.place for access in accesses}
        if places <= self._racing_places:
            return
        self._racing_places |= places
        # The writer comes first, whichever of the two happened to.
        first, second = sorted(accesses, key=lambda access: (access.kind < Kind.WRITE, access.core))
        self.fault(
            f"a race on {finding.address:#x}: {first}, and {second}. No barrier, _s call or atomic operation orders"
            " the two; put a sys_bar of both cores between them, or give each its own memory"
        )

    def _judge_unwritten_read(self, finding: Finding) -> None:
        reader = self._access(finding.actor)
        if not finding.earlier.site:
            cause = "was never written"
        elif (writer := self._access(finding.earlier)).kind == Kind.WRITE_OF_TEMPORARY:
            cause = f"was last used as {writer.label}{writer.place}"
        elif writer.kind == Kind.COPY_OF_UNWRITTEN:
            cause = f"had no value when it was copied{writer.place}"
        else:  # Another core wrote it between the read and the report, so the two race.
            cause = "was not yet written"
        self.has_fault = True
        message = f"{finding.address:#x} {cause}, but {reader}; on a device it may hold anything"
        self._unwritten_reads.setdefault(reader.place, message)
