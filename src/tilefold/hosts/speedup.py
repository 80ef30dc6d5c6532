"""`accelerate`, and the object that it returns."""

from __future__ import annotations

import operator
import threading
from collections import Counter

from tilefold.hosts import patching
from tilefold.hosts.settings import IN_FORCE, Period, Settings

_LOCK = threading.RLock()


class Speedup:
    """The effect of one call of `tilefold.accelerate`. As a context manager, it undoes itself at the end.

    Attributes
    ----------
    served, declined : collections.Counter
        How many calls tilefold has answered, and how many it has left to their
        hosts, by names such as "numpy.nanmedian".
    """

    def __init__(self, period: Period) -> None:
        self._period = period
        self.served: Counter[str] = period.accounts.served
        self.declined: Counter[str] = period.accounts.declined

    def report(self) -> str:
        """Give a table of the calls, the seconds that tilefold spent on them, and why any were declined."""
        return _Table(self._period.accounts.table())

    def undo(self) -> None:
        """Stop, and give each name its original object again. A second call does nothing."""
        end(self._period)

    def __enter__(self) -> Speedup:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        state = "active" if self._period in IN_FORCE.periods else "undone"
        return f"<tilefold speedup, {state}: {self.served.total()} calls served, {self.declined.total()} declined>"


class _Table(str):
    """Text that a prompt or a notebook shows as lines, without `print`."""

    def __repr__(self) -> str:
        return str(self)


def begin(settings: Settings) -> Period:
    period = Period(settings)
    with _LOCK:
        if not IN_FORCE.periods:
            patching.install()
        IN_FORCE.periods += (period,)
    return period


def end(period: Period) -> None:
    with _LOCK:
        if period in IN_FORCE.periods:
            IN_FORCE.periods = tuple(other for other in IN_FORCE.periods if other is not period)
            if not IN_FORCE.periods:
                patching.uninstall()


def accelerate(min_size: int | None = None) -> Speedup:
    """Run the large statistics calls of other libraries on tilefold's engine, from now on.

    This serves calls of NumPy, SciPy, bottleneck, astropy, xarray and pandas. Each
    gives that library's own answer, or else is left to it. Call this before your
    other imports: a function that was imported by name beforehand stays as it was.

    Parameters
    ----------
    min_size : int, optional
        Serve every call of at least this many elements. By default, a function is
        served once its calls are large enough to repay loading the engine.

    Returns
    -------
    Speedup
        It has the counts `served` and `declined`, and the methods `report` and
        `undo`. It is also a context manager.

    Notes
    -----
    :doc:`/docs/accelerate` lists the calls, when each is declined, and how values can differ.

    Examples
    --------
    >>> import numpy as np, tilefold
    >>> with tilefold.accelerate(min_size=0) as speedup:
    ...     np.nanmedian(np.array([1.0, np.nan, 4.0]))
    np.float64(2.5)
    >>> speedup.served
    Counter({'numpy.nanmedian': 1})
    """
    return Speedup(begin(Settings(min_size=as_min_size(min_size))))


accelerate.__module__ = "tilefold"  # so that pickles outlive a move of this module


def as_min_size(min_size: object) -> int | None:
    """Check it. A whole float is taken too, since people write 1e6."""
    if min_size is None:
        return None
    if isinstance(min_size, float) and min_size.is_integer():
        min_size = int(min_size)
    if isinstance(min_size, bool) or not hasattr(min_size, "__index__"):
        raise TypeError(f"min_size is {min_size!r}; it must be a whole number of elements, or None")
    size = operator.index(min_size)
    if size < 0:
        raise ValueError(f"min_size is {size}; it must be 0 or more")
    return size
