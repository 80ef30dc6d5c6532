"""Start users' programs so that none outlives tilefold, and say how they ended."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

# The signals that ask a process to end. Windows has no SIGHUP, and only Windows has SIGBREAK.
ENDINGS = [ending for ending in signal.Signals if ending.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
_PR_SET_PDEATHSIG = 1
_ADDR_NO_RANDOMIZE = 0x0040000
_CRASHES = "SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGTRAP"


def _prepare_child(libc: ctypes.CDLL, fixed_layout: bool) -> None:
    libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if fixed_layout:
        libc.personality(_ADDR_NO_RANDOMIZE)


@contextmanager
def started(
    command: Sequence[str | Path], variables: Mapping[str, str], fixed_layout: bool = False, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    prepare = partial(_prepare_child, ctypes.CDLL(None), fixed_layout)
    process = subprocess.Popen(command, env={**os.environ, **variables}, preexec_fn=prepare, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def ask_to_end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(timeout=2)


@contextmanager
def clean_up_when_terminated() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with ExitStack() as stack:
        for ending in ENDINGS:
            if signal.getsignal(ending) == signal.SIG_DFL:  # nohup's choice stands
                stack.callback(signal.signal, ending, signal.signal(ending, lambda number, _: sys.exit(128 + number)))
        yield


@contextmanager
def ignoring_interrupts() -> Iterator[None]:
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    return f"{'crashed with' if name in _CRASHES else 'was ended by'} {name} ({signal.strsignal(-status)})"


def shell_status(status: int) -> int:
    return status if status >= 0 else 128 - status


def report(message: str, kind: str = "error") -> None:
    print(f"tilefold: {kind}: {message}", file=sys.stderr, flush=True)
