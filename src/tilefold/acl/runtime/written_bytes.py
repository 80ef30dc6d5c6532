"""Which bytes of a device allocation have been written.

The record changes when work is queued, not when it runs. That gives the same answer, since work that clashes is
refused unless it is ordered.
"""

import threading
from enum import IntEnum

import numpy as np

from tilefold.core.memory import address_of
from tilefold.dtypes import U8, Array

_lock = threading.Lock()


class State(IntEnum):
    WRITTEN = 0
    UNWRITTEN = 1
    WORKSPACE = 2  # a launch has left it undefined


def _in_each_byte(byte: int, width: int) -> int:
    return int.from_bytes(bytes([byte]) * width)


class WrittenBytes:
    """One allocation's record. The methods take views of the allocation, with any strides.

    A byte's state is `_usual` xor its flag. So flags are mostly 0, and their pages cost nothing until they are touched.
    """

    def __init__(self, block: Array) -> None:
        self._start = address_of(block)
        self._flags = np.zeros(block.size, U8)
        self._usual = State.UNWRITTEN
        self._is_uniform = True  # every flag is 0, as after the usual whole upload

    def _flags_of(self, view: Array) -> Array:
        """The flags of a view's bytes, as one unsigned integer for each element. Broadcast axes get length 1."""
        shape = [size if stride else 1 for size, stride in zip(view.shape, view.strides, strict=True)]
        return np.ndarray(shape, f"u{view.itemsize}", self._flags, address_of(view) - self._start, view.strides)

    def mark(self, view: Array, state: State) -> None:
        with _lock:
            if view.nbytes == self._flags.size and view.flags.forc:
                if not self._is_uniform:
                    self._flags = np.zeros(self._flags.size, U8)
                self._usual = state
                self._is_uniform = True
            elif not (self._is_uniform and state == self._usual):
                self._is_uniform = False
                self._flags_of(view).fill(_in_each_byte(state ^ self._usual, view.itemsize))

    def is_written(self, view: Array) -> bool:
        with _lock:
            if self._is_uniform:
                return self._usual == State.WRITTEN
            flags = self._flags_of(view)
            return bool(flags.min() == flags.max() == _in_each_byte(self._usual, view.itemsize))

    def copy(self, view: Array, origin: "WrittenBytes", source: Array) -> None:
        """Record a copy of bytes from `source` to `view`: each byte takes its source's state, written or not."""
        if origin.is_written(source):
            self.mark(view, State.WRITTEN)
            return
        with _lock:
            self._is_uniform = False
            np.bitwise_xor(origin._flags_of(source), origin._usual ^ self._usual, out=self._flags_of(view))

    def describe_gaps(self, view: Array) -> str:
        flags = self._flags_of(view)
        gaps = flags != _in_each_byte(self._usual, view.itemsize)
        first = np.unravel_index(gaps.argmax(), gaps.shape)
        element = address_of(view) - self._start + int(sum(map(np.multiply, first, view.strides)))
        states = self._flags[element : element + view.itemsize] ^ int(self._usual)
        offset = int(np.flatnonzero(states)[0])
        cause = "a launch has used as its workspace" if states[offset] == State.WORKSPACE else "nothing has written"
        unit = "bytes" if view.itemsize == 1 else "elements"
        return (
            f"device memory that {cause} ({np.count_nonzero(gaps)} of {gaps.size} {unit},"
            f" the first at byte {element + offset} of the allocation)"
        )
