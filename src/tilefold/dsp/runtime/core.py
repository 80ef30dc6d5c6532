"""One core's process, and the messages that pass between it and us."""

import os
import signal
import socket
import struct
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tilefold import processes
from tilefold.platforms import Region
from tilefold.source_lines import source_line

_REQUEST = struct.Struct("32s2q16q")  # as in sdk/c/core.c
_REPLY = struct.Struct("Qq")


class Stop(Exception):
    """Ends every core, with a report."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class Request(NamedTuple):
    function: str
    caller: int
    words: tuple[int, ...]


class Launch(NamedTuple):
    executable: Path
    arguments: Sequence[str]
    cores: Sequence[int]
    debugged: int | None  # the core that runs in gdb
    checks_races: bool


class Core:
    def __init__(
        self, number: int, launch: Launch, files: dict[Region, int], is_direct: bool, stack: ExitStack
    ) -> None:
        self.number, self._executable = number, launch.executable
        self.is_waiting = False
        self._faults = 0
        self._faults_when_searched: int | None = None
        debugger = ["gdb", "-q", "-return-child-result", "--args"] if number == launch.debugged else []
        reads_input = number == (min(launch.cores) if launch.debugged is None else launch.debugged)
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        stack.enter_context(self.channel)
        with theirs:
            regions = " ".join(f"{file} {region.start} {region.size}" for region, file in files.items())
            variables = {"TILEFOLD_CORE": f"{number} {theirs.fileno()} {is_direct:d} {regions}"}
            self.process = stack.enter_context(
                processes.started(
                    [*debugger, launch.executable, *launch.arguments],
                    variables,
                    fixed_layout=True,  # else the heap of a program without PIE may land on the chip's addresses
                    pass_fds=[theirs.fileno(), *files.values()],
                    stdin=None if reads_input else subprocess.DEVNULL,
                )
            )
        if debugger:
            stack.callback(processes.ask_to_end, self.process)  # so that gdb restores the terminal

    def line(self, request: Request) -> str:
        call = request.caller - 1
        return source_line(self._executable, [call]) or f" at {self._executable.name}+{call:#x} (-g gives the line)"

    def place(self, request: Request) -> str:
        return f"{request.function} on core {self.number}{self.line(request)}"

    def _receive(self, size: int) -> bytes:
        try:
            return self.channel.recv(size)
        except ConnectionError:
            return b""

    def _reply(self, address: int, size: int) -> None:
        with suppress(ConnectionError):  # the core has died, which its next message shows
            self.channel.send(_REPLY.pack(address, size))

    def next_request(self) -> Request | None:
        """None once the process has ended."""
        message = self._receive(_REQUEST.size)
        if len(message) < _REQUEST.size:
            return None
        name, caller, self._faults, *words = _REQUEST.unpack(message)
        self.is_waiting = True
        return Request(name.rstrip(b"\0").decode(), caller, tuple(words))

    def peek(self, address: int, size: int) -> bytes | None:
        """Bytes of a waiting core's own memory, such as its stack, or None if it has none there."""
        self._reply(address, size)
        content = self._receive(size)
        return content if len(content) == size else None

    @property
    def may_hold_copies(self) -> bool:
        """Copying a page takes a page fault, so a core with no new fault needs no search."""
        return not self.is_waiting or self._faults != self._faults_when_searched

    def mark_searched(self) -> None:
        self._faults_when_searched = self._faults if self.is_waiting else None

    def discard(self, address: int, size: int) -> None:
        """A waiting core gives up its copies of these pages, and sees the chip's again."""
        self._reply(address, -size)
        self._receive(1)

    @contextmanager
    def paused(self) -> Iterator[bool]:
        """False if the process has ended."""
        self.process.send_signal(signal.SIGSTOP)
        if self.process.returncode is not None:
            yield False
            return
        try:
            event = os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            yield event is not None and event.si_code == os.CLD_STOPPED
        finally:
            self.process.send_signal(signal.SIGCONT)

    def resume(self) -> None:
        self.is_waiting = False
        self._reply(0, 0)
