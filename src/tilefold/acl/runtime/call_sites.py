"""Where in the program the current acl call was made."""

import ctypes
import os
from functools import cache
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import NamedTuple

from tilefold.acl.calls import script_line
from tilefold.chips.source_lines import source_line

_libc = ctypes.CDLL(None)
_OUR_LIBRARIES = "libascendcl.so", "libnnopbase.so", "libopapi.so"
_SYSTEM_LIBRARIES = "libc.so", "libstdc++.so", "libc++.so"
_MAX_FRAMES = 128
_RTLD_DL_LINKMAP = 2


class _LinkMap(ctypes.Structure):
    _fields_ = (("bias", ctypes.c_size_t), ("path", ctypes.c_char_p))


class _Frame(NamedTuple):
    binary: str
    offset: int


@cache
def program() -> str:
    return os.path.realpath("/proc/self/exe")


@cache
def _frame(return_address: int) -> _Frame:
    symbol, loaded = (ctypes.c_void_p * 4)(), ctypes.POINTER(_LinkMap)()
    if not _libc.dladdr1(ctypes.c_void_p(return_address), symbol, ctypes.byref(loaded), _RTLD_DL_LINKMAP):
        return _Frame("", return_address)
    binary = os.path.abspath(os.fsdecode(loaded[0].path)) if loaded[0].path else program()
    return _Frame(binary, return_address - 1 - loaded[0].bias)


@cache
def _line(frames: tuple[_Frame, ...]) -> str:
    return source_line(Path(frames[0].binary), [frame.offset for frame in frames])


class CallSite(NamedTuple):
    """A stack trace. `str` looks up its source line, which is slow, and gives " at file:line"."""

    frames: tuple[_Frame, ...]  # in the binary that made the call, innermost first
    script_line: str  # if a Python program is behind the call

    def __str__(self) -> str:
        if not self.frames:
            return self.script_line
        binary, offset = self.frames[0]
        return _line(self.frames) or self.script_line or f" at {os.path.basename(binary)}+{offset:#x}"


def _is_ours(frame: _Frame) -> bool:
    return os.path.basename(frame.binary) in _OUR_LIBRARIES


def _is_systems(frame: _Frame) -> bool:
    return os.path.basename(frame.binary).startswith(_SYSTEM_LIBRARIES)


def _stack_above_our_libraries() -> list[int]:
    addresses = (ctypes.c_size_t * _MAX_FRAMES)()
    depth = _libc.backtrace(addresses, _MAX_FRAMES)
    from_our_libraries = dropwhile(lambda address: not _is_ours(_frame(address)), addresses[:depth])
    return list(dropwhile(lambda address: _is_ours(_frame(address)), from_our_libraries))


def _site_of(return_addresses: list[int]) -> CallSite:
    callers = list(dropwhile(lambda frame: _is_ours(frame) or _is_systems(frame), map(_frame, return_addresses)))
    return CallSite(tuple(takewhile(lambda frame: frame.binary == callers[0].binary, callers)), script_line())


def current() -> CallSite:
    return _site_of(_stack_above_our_libraries())


def interrupted() -> CallSite:
    """Return the place where the signal that is being handled arose."""
    # The first frame returns from the handler. The second is at the instruction itself, not after a call.
    stack = _stack_above_our_libraries()[1:]
    return _site_of([stack[0] + 1, *stack[1:]] if stack else [])
