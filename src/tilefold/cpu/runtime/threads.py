"""How many threads a call may use."""

import math
import operator
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tilefold.cpu.runtime.cgroups import cpu_quotas

MAX_THREADS = 1024

_count: int | None = None


class _Local(threading.local):
    is_alone = False


_local = _Local()


def set_num_threads(n: int) -> None:
    """Set how many threads each later call may use, in the whole process.

    Results do not depend on it. Small calls stay on the calling thread, and a call
    goes on with fewer threads if the system has no room for more.

    Parameters
    ----------
    n : int
        From 1 to 1024. It includes the calling thread.

    See Also
    --------
    get_num_threads : The present number, and its default.

    Examples
    --------
    >>> import tilefold
    >>> before = tilefold.get_num_threads()
    >>> tilefold.set_num_threads(1)
    >>> tilefold.get_num_threads()
    1
    >>> tilefold.set_num_threads(before)
    """
    global _count
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"the number of threads must be an integer from 1 to {MAX_THREADS}, not {n!r}")
    if not 1 <= n <= MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {MAX_THREADS}, not {n}")
    _count = operator.index(n)


def get_num_threads() -> int:
    """Tell how many threads a call may use.

    Returns
    -------
    int
        What `tilefold.set_num_threads` last set. The default is the environment
        variable `TILEFOLD_NUM_THREADS`, or else the number of cores that the process's
        affinity and its control groups' quotas allow.

    Examples
    --------
    >>> import tilefold
    >>> 1 <= tilefold.get_num_threads() <= 1024
    True
    """
    global _count
    if _count is None:
        _count = _from_environment() or min(_available_cores(), MAX_THREADS)
    return _count


@contextmanager
def on_this_thread_only() -> Iterator[None]:
    before, _local.is_alone = _local.is_alone, True
    try:
        yield
    finally:
        _local.is_alone = before


def threads_allowed() -> int:
    """For a call on this thread. A Dask worker runs its tasks in parallel already, and says so in a thread's state."""
    in_dask_task = hasattr(getattr(sys.modules.get("distributed.worker"), "thread_state", None), "execution_state")
    return 1 if _local.is_alone or in_dask_task else get_num_threads()


def _from_environment() -> int | None:
    text = os.environ.get("TILEFOLD_NUM_THREADS", "").strip()
    if not text:
        return None
    if not (text.isdecimal() and 1 <= int(text) <= MAX_THREADS):
        raise ValueError(f"TILEFOLD_NUM_THREADS must be a whole number from 1 to {MAX_THREADS}, not {text!r}")
    return int(text)


def _available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *map(math.ceil, cpu_quotas())])  # a container's quota does not show in the affinity
