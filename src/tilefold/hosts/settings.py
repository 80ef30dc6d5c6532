"""What is in force while calls are accelerated."""

import threading
from typing import NamedTuple

from tilefold.hosts.accounts import Accounts
from tilefold.hosts.thresholds import FixedThreshold, MeasuredThreshold


class Settings(NamedTuple):
    """What was asked for. A child process gets a copy."""

    min_size: int | None = None
    verifies: bool = False
    journal: str | None = None  # the file in which child processes leave their entries, if anyone will read them
    reporter: int | None = None  # the id of the process that will


class Period:
    """The time from one call of `accelerate` until it is undone."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.threshold = MeasuredThreshold() if settings.min_size is None else FixedThreshold(settings.min_size)
        self.accounts = Accounts()
        self.collected = 0  # the lines of the journal that are in the accounts


class _InForce:
    def __init__(self) -> None:
        # Periods may overlap. The last one decides what is served, and each counts all that happens while it lasts.
        # The tuple is replaced whole, since another thread may be reading it.
        self.periods: tuple[Period, ...] = ()


IN_FORCE = _InForce()


class _ThisThread(threading.local):
    # The calls that are made within a served call, or a small one, go straight to their hosts and are not counted.
    is_within_call = False


THIS_THREAD = _ThisThread()
