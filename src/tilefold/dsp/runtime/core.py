"""One core's process, and the messages that pass between it and us."""

import socket
import struct
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from tilefold.chips import processes
from tilefold.chips.platforms import Region

_REQUEST = struct.Struct("32sq8x16q")  # as in sdk/c/core.c
_REPLY = struct.Struct("Qq")
_CALL_ACCESS = struct.Struct("5I")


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


class CallAccess(NamedTuple):
    """A buffer that a reduction reads or writes, as in sdk/c/dsp/checks.h."""

    address: int
    size: int
    kind: int
    cores: int  # the mask of the cores that make the access
    label: int


class Core:
    def __init__(self, number: int, launch: Launch, files: dict[Region, int], ledger: int, stack: ExitStack) -> None:
        self.number = number
        debugger = ["gdb", "-q", "-return-child-result", "--args"] if number == launch.debugged else []
        reads_input = number == (min(launch.cores) if launch.debugged is None else launch.debugged)
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        stack.enter_context(self.channel)
        with theirs:
            regions = " ".join(f"{file} {region.start} {region.size}" for region, file in files.items())
            variables = {"TILEFOLD_CORE": f"{number} {theirs.fileno()} {ledger} {regions}"}
            self.process = stack.enter_context(
                processes.started(
                    [*debugger, launch.executable, *launch.arguments],
                    variables,
                    fixed_layout=True,  # else the heap of a program without PIE may land on the chip's addresses
                    pass_fds=[theirs.fileno(), ledger, *files.values()],
                    stdin=None if reads_input else subprocess.DEVNULL,
                )
            )
        if debugger:
            stack.callback(processes.ask_to_end, self.process)  # so that gdb restores the terminal

    def _receive(self, size: int) -> bytes:
        try:
            return self.channel.recv(size)
        except ConnectionError:
            return b""

    def _reply(self, address: int = 0, size: int = 0, more: bytes = b"") -> None:
        with suppress(ConnectionError):  # the core has died, which its next message shows
            self.channel.send(_REPLY.pack(address, size) + more)

    def next_request(self) -> Request | None:
        """None once the process has ended."""
        message = self._receive(_REQUEST.size)
        if len(message) < _REQUEST.size:
            return None
        name, caller, *words = _REQUEST.unpack(message)
        return Request(name.rstrip(b"\0").decode(), caller, tuple(words))

    def peek(self, address: int, size: int) -> bytes | None:
        """Bytes of a waiting core's own memory, such as its stack, or None if it has none there."""
        self._reply(address, size)
        content = self._receive(size)
        return content if len(content) == size else None

    def check(self, accesses: Sequence[CallAccess]) -> None:
        """Have a waiting core judge and record these accesses of its call."""
        self._reply(more=b"".join(_CALL_ACCESS.pack(*access) for access in accesses))
        self._receive(1)

    def resume(self) -> None:
        self._reply()
