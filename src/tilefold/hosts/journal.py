"""Enter what happened to a call in the accounts. A child process also writes it down for the process that reports.

Only `--report` and `--verify` need that file, so what it takes is imported late.
"""

import contextlib
import os
import threading

from tilefold.hosts.accounts import Outcome
from tilefold.hosts.settings import IN_FORCE, Period

_LOCK = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def record(name: str, outcome: Outcome, text: str = "", seconds: float = 0.0) -> None:
    with _LOCK:
        for period in IN_FORCE.periods:
            period.accounts.enter(name, outcome, text, seconds)
            settings = period.settings
            if settings.journal is not None and settings.reporter != os.getpid():
                _append(settings.journal, [name, outcome, text, seconds])


def record_declined(name: str, reason: str) -> None:
    """Do as `record` does, but sooner."""
    periods = IN_FORCE.periods
    if len(periods) != 1 or periods[0].settings.journal is not None:
        record(name, "declined", reason)
        return
    accounts = periods[0].accounts
    accounts.declined[name] += 1
    accounts.reasons[name, reason] += 1


def create() -> str:
    import tempfile

    descriptor, path = tempfile.mkstemp(prefix="tilefold-", suffix=".jsonl")
    os.close(descriptor)
    return path


def _append(journal: str, entry: list[object]) -> None:
    """Write at once, since a pool ends its workers without notice."""
    import json

    # A child may outlive the report, and must not make the file again.
    with contextlib.suppress(FileNotFoundError), open(os.open(journal, os.O_WRONLY | os.O_APPEND), "w") as file:
        print(json.dumps(entry), file=file)


def collect(period: Period) -> None:
    """Add to the accounts what child processes have written since the last time."""
    import json

    assert period.settings.journal is not None
    with contextlib.suppress(FileNotFoundError), open(period.settings.journal) as file:
        lines = [line for line in file if line.endswith("\n")]
        for line in lines[period.collected :]:
            period.accounts.enter(*json.loads(line))
        period.collected = len(lines)


def remove(period: Period) -> None:
    assert period.settings.journal is not None
    with contextlib.suppress(FileNotFoundError):
        os.remove(period.settings.journal)
