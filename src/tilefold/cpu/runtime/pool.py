"""Run a kernel's tasks on the calling thread and on native workers that never take the GIL."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from tilefold.cpu.runtime import workers
from tilefold.cpu.runtime.loader import keep_forever, kernel
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.runtime.scratch import SCRATCH_BYTES
from tilefold.cpu.runtime.threads import MAX_THREADS, get_num_threads, threads_allowed
from tilefold.cpu.runtime.workers import ABANDONED, HEADER_BYTES, LOCK, MOST_ARGUMENTS, POOL, Launch, Pool
from tilefold.dtypes import Array, Form
from tilefold.forking import cached_property
from tilefold.interrupts import stoppable

_WORK_PER_THREAD = 256 << 10  # A thread is worth waking for about the time it takes to read this many bytes.
_WORK_PER_LAUNCH = 512 << 20  # for each thread; Python gets to see Ctrl-C between launches
_PAGE_BYTES = 4096
_WORD_BYTES = 8

# Python's own C API has locks and threads that work on every system, and that need no GIL.
_POINTER = ctypes.c_void_p
_api = ctypes.pythonapi
_allocate_lock = ctypes.PYFUNCTYPE(_POINTER)(("PyThread_allocate_lock", _api))
_free_lock = ctypes.PYFUNCTYPE(None, _POINTER)(("PyThread_free_lock", _api))
_acquire_lock = ctypes.PYFUNCTYPE(ctypes.c_int, _POINTER, ctypes.c_int)(("PyThread_acquire_lock", _api))
_release_lock = ctypes.PYFUNCTYPE(None, _POINTER)(("PyThread_release_lock", _api))
_start_thread = ctypes.PYFUNCTYPE(ctypes.c_long, _POINTER, _POINTER)(("PyThread_start_new_thread", _api))

_workers: list[Array] = []  # the workspace of each
_worker_table = np.zeros(MAX_THREADS, np.int64)  # the addresses of those, for the kernels
_hiring = threading.Lock()
_acquire_address = ctypes.cast(_acquire_lock, _POINTER).value or 0
_release_address = ctypes.cast(_release_lock, _POINTER).value or 0
_pool = Packed(Pool(_worker_table.ctypes.data, _acquire_address, _release_address))
keep_forever((_pool, _worker_table, _workers))


def _new_workspace() -> Array:
    """Allocate a header and scratch for one thread. Its lock starts out held, so acquiring it waits for a release."""
    memory = np.empty((HEADER_BYTES + SCRATCH_BYTES + _PAGE_BYTES) // _WORD_BYTES, np.int64)
    bytes_to_next_page = -memory.ctypes.data % _PAGE_BYTES
    workspace = memory[bytes_to_next_page // _WORD_BYTES :]
    workspace[: HEADER_BYTES // _WORD_BYTES] = 0
    lock = _allocate_lock()
    if not lock:
        raise MemoryError("no memory for a thread's lock")
    _acquire_lock(lock, 0)
    workspace[LOCK] = lock
    workspace[POOL] = _pool
    weakref.finalize(workspace, _free_lock, lock).atexit = False
    return workspace


def _hire(count: int) -> None:
    """Start workers until there are `count`. If the system has no thread or memory to spare, jobs run on fewer."""
    serve = kernel(workers.serve)
    with _hiring:
        while len(_workers) < count:
            try:
                workspace = _new_workspace()
            except MemoryError:
                return
            _workers.append(workspace)
            if _start_thread(serve, workspace.ctypes.data) == -1:
                _workers.pop()
                return
            _worker_table[np.count_nonzero(_worker_table)] = workspace.ctypes.data


def _forget_workers() -> None:
    """Start afresh in a forked child, which has none of its parent's threads."""
    global _hiring
    _hiring = threading.Lock()
    _worker_table[:] = 0
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


class _Caller(threading.local):
    """Each Python thread that runs jobs has a workspace of its own."""

    @cached_property
    def workspace(self) -> Array:
        return _new_workspace()


_caller = _Caller()


@cache
def _launcher() -> Callable[..., int]:
    """Give `workers.launch` as a Python function."""
    word = ctypes.c_void_p  # the type that ctypes converts fastest
    return ctypes.CFUNCTYPE(ctypes.c_int64, word, ctypes.py_object, word, word, word)(kernel(workers.launch))


def call(address: int, *arguments: int | Array) -> int:
    """Run a kernel once on this thread, with each array as its address."""
    words = np.zeros(MOST_ARGUMENTS, np.uint64)
    words[: len(arguments)] = [word if isinstance(word, int) else word.ctypes.data for word in arguments]
    return int(_single_caller()(address, words.ctypes.data))


@cache
def _single_caller() -> Callable[..., int]:
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)(kernel(workers.call_once))


class Job:
    """A kernel, its plan and a number of independent tasks. Many threads may run one job at once."""

    def __init__(
        self, task_kernel: int, plan: tuple[object, ...], tasks: int, work: int, forms: Sequence[Form | None]
    ) -> None:
        """`work` is the cost of all tasks, as the number of bytes that could be read in the same time.

        `forms` has what the plan assumes of each array, or None for one that the planner itself allocates.
        """
        get_num_threads()  # A bad TILEFOLD_NUM_THREADS then shows at once, and not at the first large input.
        self.launch = Launch(task_kernel, Packed(plan))
        self._launch = Packed(self.launch)
        self._launcher = _launcher()
        self._forms = [(number, form) for number, form in enumerate(forms) if form]
        self.tasks = tasks
        self._useful_threads = min(tasks, work // _WORK_PER_THREAD)
        self._tasks_per_launch = max(1, tasks * _WORK_PER_LAUNCH // max(work, 1))
        self._has_long_tasks = work > tasks * _WORK_PER_LAUNCH // 2
        is_one_launch = tasks <= self._tasks_per_launch and not self._has_long_tasks
        self.is_brief = is_one_launch and self._useful_threads < 2
        if self._useful_threads > 1:
            kernel(workers.serve)  # so that running a planned job never compiles

    def run(self, *arrays: Array) -> bool:
        """Run every task, giving the kernel the arrays' addresses. Return False if a task abandoned the job."""
        # Kernels work on raw addresses, so this check is all that keeps them in bounds.
        for number, form in self._forms:
            array = arrays[number]
            if (array.shape, array.strides, array.dtype) != form:
                raise ValueError(f"a plan for an array of {form} was given {array.shape, array.strides, array.dtype}")
        if self.is_brief:
            return self.run_briefly(*arrays)
        threads = max(1, min(self._useful_threads, threads_allowed()))
        if len(_workers) < threads - 1:
            _hire(threads - 1)
        if not self._has_long_tasks:
            return self._run_batches((_caller.workspace, *arrays), threads)
        # Ctrl-C cannot wait for such a task. A signal's handler may itself call us, so the job has its own workspace.
        workspace = _new_workspace()
        abandon = partial(workspace.put, ABANDONED, 1)
        return stoppable(partial(self._run_batches, (workspace, *arrays), threads), abandon)

    def run_briefly(self, *arrays: Array) -> bool:
        """Run a job that `is_brief`: in one launch, with no workers. The caller must have checked the arrays' forms."""
        return not self._launcher(self._launch, (_caller.workspace, *arrays), 0, self.tasks, 0)

    def _run_batches(self, operands: tuple[Array, ...], threads: int) -> bool:
        """Run the tasks, and come back to Python between batches. `operands` has the workspace, then the arrays."""
        batch = self._tasks_per_launch * threads
        for first in range(0, self.tasks, batch):
            stop = min(first + batch, self.tasks)
            was_abandoned = self._launcher(self._launch, operands, first, stop, threads - 1)
            if was_abandoned:
                return False
        return True
