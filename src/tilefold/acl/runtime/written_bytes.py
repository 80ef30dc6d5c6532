"""Which bytes of a device allocation have been written.

The record changes when work is queued, not when it runs. That gives the same answer, since work that clashes is
refused unless it is ordered.
"""

import threading

import numpy as np

from tilefold.core.memory import address_of
from tilefold.dtypes import U8, Array

_lock = threading.Lock()


class WrittenBytes:
    """One allocation's record. The methods take views of the allocation, with any strides."""

    def __init__(self, block: Array) -> None:
        self._start = address_of(block)
        self._flags = np.zeros(block.size, U8)  # 0xFF for a written byte; pages cost nothing until they are touched
        self._is_whole = False  # overrides the flags, so that the usual whole upload touches none

    def _flags_of(self, view: Array) -> Array:
        """The flags of a view's bytes, as one unsigned integer for each element. Broadcast axes get length 1."""
        shape = [size if stride else 1 for size, stride in zip(view.shape, view.strides, strict=True)]
        return np.ndarray(shape, f"u{view.itemsize}", self._flags, address_of(view) - self._start, view.strides)

    def mark(self, view: Array) -> None:
        with _lock:
            if view.nbytes == self._flags.size and view.flags.forc:
                self._is_whole = True
            if not self._is_whole:
                flags = self._flags_of(view)
                flags.fill(np.iinfo(flags.dtype).max)

    def is_written(self, view: Array) -> bool:
        if self._is_whole:
            return True
        flags = self._flags_of(view)
        return bool(flags.min() == np.iinfo(flags.dtype).max)

    def copy(self, view: Array, origin: "WrittenBytes", source: Array) -> None:
        """Record a copy from `source` to `view`: each byte takes its source's state, written or not."""
        if origin.is_written(source):
            self.mark(view)
            return
        with _lock:
            if self._is_whole:
                self._flags.fill(0xFF)
                self._is_whole = False
            np.copyto(self._flags_of(view), origin._flags_of(source))

    def describe_gaps(self, view: Array) -> str:
        flags = self._flags_of(view)
        gaps = flags != np.iinfo(flags.dtype).max
        first = np.unravel_index(gaps.argmax(), gaps.shape)
        element = address_of(view) - self._start + int(sum(map(np.multiply, first, view.strides)))
        byte = element + int(self._flags[element : element + view.itemsize].argmin())
        unit = "bytes" if view.itemsize == 1 else "elements"
        return f"{np.count_nonzero(gaps)} of {gaps.size} {unit}, the first at byte {byte} of the allocation"
