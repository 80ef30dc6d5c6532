"""The thread pool's native half.

Each thread has a workspace: a header, then scratch. A caller describes its job in its own header and offers that
address to idle workers. All of them then draw task numbers from one counter. A caller never waits for a worker that
has not started, so busy or sleeping workers only mean that it does more of the work itself.
"""

from typing import NamedTuple

from tilefold.cpu.compiler.markers import driver, helper
from tilefold.cpu.simd.float_mode import enter_default_mode, set_mode
from tilefold.cpu.simd.scalars import atomic_add, atomic_get, atomic_put, atomic_replace, call, get, pause, put

HEADER_BYTES = 256
MOST_ARGUMENTS = 7  # of a kernel that `call_once` runs
LOCK, POOL = 0, 1  # the words of a header that Python fills in
# Its other words. A worker uses STATE; a caller uses the rest. NEXT_TASK has its own cache line.
STATE, KERNEL, PLAN, STOP, ABANDONED, HELPERS = range(2, 8)
ARRAYS, NEXT_TASK = 8, 24
# A worker's STATE; any other value is a job on offer.
IDLE, ASLEEP, BUSY = range(3)
# Added to HELPERS by a caller that sleeps until the last of them is done.
CALLER_ASLEEP = 1 << 32
# Waiting this many pauses, about 0.1 ms, bridges back-to-back calls without the cost of a wake-up.
SPINS = 4096
_STEPS_UNWATCHED = 4096


class Pool(NamedTuple):
    workers: int  # a table of the workers' headers, ending at the first 0
    acquire: int  # CPython's portable locks, which work without the GIL
    release: int


class Launch(NamedTuple):
    kernel: int  # (plan, array addresses, task, scratch) -> nonzero to abandon the job
    plan: int


WORKERS, ACQUIRE, RELEASE = map(Pool._fields.index, ("workers", "acquire", "release"))
# Word offsets in Python objects. Reading them here is several times cheaper than asking Python for addresses.
TUPLE_SIZE = ARRAY_DATA = object.__basicsize__ // 8
TUPLE_ITEMS = tuple.__basicsize__ // 8


@helper
def must_stop(arrays: int, step: int) -> int:
    """Let a long loop in a task ask whether its job was abandoned. It only looks at every `_STEPS_UNWATCHED`-th step.

    `arrays` is the task's own argument. A task that is told to stop may leave its results unwritten.
    """
    return not step & _STEPS_UNWATCHED - 1 and atomic_get(arrays, ABANDONED - ARRAYS)


@helper
def work(job: int, workspace: int) -> None:
    while not atomic_get(job, ABANDONED):
        task = atomic_add(job, NEXT_TASK, 1)
        if task >= get(job, STOP):
            break
        if call(get(job, KERNEL), get(job, PLAN), job + 8 * ARRAYS, task, workspace + HEADER_BYTES):
            atomic_put(job, ABANDONED, 1)


@driver
def serve(worker: int) -> None:
    enter_default_mode()
    pool = get(worker, POOL)
    spins = 0
    while True:
        job = atomic_get(worker, STATE)
        spins += 1
        if job != IDLE and atomic_replace(worker, STATE, job, BUSY):
            work(job, worker)
            callers_lock = get(job, LOCK)  # the job may be gone once HELPERS has dropped
            atomic_put(worker, STATE, IDLE)
            if atomic_add(job, HELPERS, -1) == CALLER_ASLEEP + 1:
                call(get(pool, RELEASE), callers_lock)
            spins = 0
        elif spins > SPINS and atomic_replace(worker, STATE, IDLE, ASLEEP):
            call(get(pool, ACQUIRE), get(worker, LOCK), 1)
            spins = 0
        else:
            pause()


@driver
def launch(what: Launch, operands: int, first: int, stop: int, helpers: int) -> int:
    """Run tasks `first` up to `stop`. `operands` is a Python tuple of arrays, the caller's workspace first."""
    job = get(get(operands, TUPLE_ITEMS), ARRAY_DATA)
    for i in range(1, get(operands, TUPLE_SIZE)):
        put(job, ARRAYS + i - 1, get(get(operands, TUPLE_ITEMS + i), ARRAY_DATA))
    put(job, KERNEL, what.kernel)
    put(job, PLAN, what.plan)
    put(job, NEXT_TASK, first)
    put(job, STOP, stop)
    put(job, ABANDONED, 0)
    put(job, HELPERS, helpers)

    pool = get(job, POOL)
    workers = get(pool, WORKERS)
    asked, unfilled = 0, helpers
    while unfilled and get(workers, asked):
        worker = get(workers, asked)
        asked += 1
        if atomic_replace(worker, STATE, IDLE, job):
            unfilled -= 1
        elif atomic_replace(worker, STATE, ASLEEP, job):
            unfilled -= 1
            call(get(pool, RELEASE), get(worker, LOCK))

    callers_mode = enter_default_mode()
    work(job, job)
    set_mode(callers_mode)

    if helpers:
        for i in range(asked):
            unfilled += atomic_replace(get(workers, i), STATE, job, IDLE)
        atomic_add(job, HELPERS, -unfilled)
        spins = 0
        while atomic_get(job, HELPERS) and spins < SPINS:
            pause()
            spins += 1
        if atomic_add(job, HELPERS, CALLER_ASLEEP):
            call(get(pool, ACQUIRE), get(job, LOCK), 1)
    return get(job, ABANDONED)


@driver
def call_once(kernel: int, words: int) -> int:
    """`words` has MOST_ARGUMENTS arguments. A C function ignores those that it does not take."""
    callers_mode = enter_default_mode()
    result = call(
        kernel, get(words, 0), get(words, 1), get(words, 2), get(words, 3), get(words, 4), get(words, 5), get(words, 6)
    )
    set_mode(callers_mode)
    return result
