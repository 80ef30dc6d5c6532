"""One core's process, and the messages that pass between it and us."""

import socket
import struct
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from tilefold.platforms import Region
from tilefold.sdk import processes
from tilefold.sdk.dsp.lines import source_line

_REQUEST = struct.Struct("32sq16q")  # as in c/core.c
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


class Core:
    def __init__(
        self, number: int, command: list[str | Path], files: dict[Region, int], reads_input: bool, stack: ExitStack
    ) -> None:
        self.number, self._executable = number, Path(command[0])
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        stack.enter_context(self.channel)
        with theirs:
            regions = " ".join(f"{file} {region.start} {region.size}" for region, file in files.items())
            variables = {"TILEFOLD_CORE": f"{number} {theirs.fileno()} {regions}"}
            options = {
                "pass_fds": [theirs.fileno(), *files.values()],
                "stdin": None if reads_input else subprocess.DEVNULL,
            }
            self.process = stack.enter_context(processes.started(command, variables, **options))

    def place(self, request: Request) -> str:
        return f"{request.function} on core {self.number}{source_line(self._executable, [request.caller - 1])}"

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
        name, caller, *words = _REQUEST.unpack(message)
        return Request(name.rstrip(b"\0").decode(), caller, tuple(words))

    def peek(self, address: int, size: int) -> bytes | None:
        """Bytes of a waiting core's own memory, such as its stack, or None if it has none there."""
        self._reply(address, size)
        content = self._receive(size)
        return content if len(content) == size else None

    def resume(self) -> None:
        self._reply(0, 0)
