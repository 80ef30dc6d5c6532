"""What every computation across chunks provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

from tilefold.core.call import Request, resolve
from tilefold.core.operands import Operand
from tilefold.dtypes import Array, DType, supported


class Passes(ABC):
    """A few passes over all chunks, each of which spans the same kept positions.

    In each pass, `scan` gives a small finding for one chunk, findings are combined in any grouping, and `advance` takes
    in the whole. No step changes this object, so that Dask may run it twice.
    """

    passes = 1

    def __init__(self, request: Request, shape: Sequence[int], dtype: DType) -> None:
        self._request = request
        self._call = resolve(request, shape, dtype)

    def _check_chunk(self, chunk: Operand) -> None:
        """Refuse a chunk of another type, whose finding could not be merged."""
        if supported(chunk.data.dtype) != self._call.source:
            raise TypeError(f"a chunk has type {chunk.data.dtype}, but the whole has type {self._call.source}")

    @abstractmethod
    def scan(self, chunk: Operand, start: Sequence[int]) -> object:
        """Give one chunk's finding. `start` is the position of the chunk's first element in the whole."""

    # Each subclass takes only the findings that its own `scan` gives, and those differ in type from pass to pass.

    @abstractmethod
    def combine(self, *findings: Any) -> object:
        """Join the findings of several chunks into one."""

    @abstractmethod
    def advance(self, finding: Any) -> Self:
        """Give the state for the next pass, from the finding of all chunks."""

    @abstractmethod
    def finish(self) -> list[Array]:
        """Give the results, after the last pass."""
