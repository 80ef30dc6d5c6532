"""Find the elements of a few ranks in slices that are cut into chunks."""

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tilefold.backends.chunks.passes import Passes
from tilefold.core import results
from tilefold.core.call import Request
from tilefold.core.operands import Operand
from tilefold.cpu.select import digit_plan as digits
from tilefold.dtypes import F64, I64, U64, Array, DType


class Tally(NamedTuple):
    counts: Array  # by slice, prefix and digit
    has_nan: Array
    is_masked: bool


def _changed() -> RuntimeError:
    return RuntimeError("the input changed between passes; persist it, or seed whatever is random in it")


class Search(Passes):
    """Each pass settles 16 bits of the wanted keys; two more find an index, if one is wanted."""

    # By slice. Prefixes and ranks have a column for each wanted element; a rank counts among the keys with the prefix.
    _ranks: Array
    _weights: Array
    _matches: Array
    _spoiled: Array
    _empty: Array
    _is_masked: bool
    _homes: list[tuple[int, int]]  # the start of the chunk that has the median, and which of its equals that is
    _places: dict[int, tuple[Any, int]]

    def __init__(self, request: Request, shape: Sequence[int], dtype: DType) -> None:
        super().__init__(request, shape, dtype)
        self._dtype, self._digit_bytes = self._call.source, digits.digit_bytes(dtype)
        self._digits, self._with_indices = dtype.itemsize // self._digit_bytes, len(self._call.dtypes) == 2
        self.passes, self._step = self._digits + 2 * self._with_indices, 0
        self._prefixes: Array = np.zeros((math.prod(self._call.shape), 1), U64)

    def scan(self, chunk: Operand, start: Sequence[int]) -> Any:
        self._check_chunk(chunk)
        axes = self._call.axes
        if self._step < self._digits:
            settled, arrays = self._step * self._digit_bytes, chunk.arrays
            found = digits.count_digits(chunk.layout, chunk.mask_layouts, axes, arrays, settled, self._prefixes)
            return Tally(*found, chunk.is_masked)
        first, slices = int(start[axes[0]]), range(len(self._prefixes))
        if 0 in chunk.data.shape:
            return {}
        if self._step == self._digits:
            return {first: [np.count_nonzero(self._equals(chunk, number)[1]) for number in slices]}
        places = {}
        for number, (home, occurrence) in enumerate(self._homes):
            if home == first:
                row, equal = self._equals(chunk, number)
                for at in np.flatnonzero(equal)[occurrence:][:1]:
                    places[number] = row[at], first + at
        return places

    def _equals(self, chunk: Operand, number: int) -> tuple[Array, Array]:
        """One slice, and where it holds the result."""
        rows = [np.moveaxis(array, self._call.axes[0], -1) for array in chunk.arrays]
        row, *masks = (array[np.unravel_index(number, array.shape[:-1])] for array in rows)
        with np.errstate(invalid="ignore"):
            equal = row != row if self._spoiled[number] else digits.has_key(row, self._prefixes[number, :1])
        for mask, (_, hides) in zip(masks, chunk.masks, strict=True):
            equal &= ~mask if hides else mask
        return row, equal

    def combine(self, *findings: Any) -> Any:
        if not isinstance(findings[0], Tally):
            return {key: value for finding in findings for key, value in finding.items()}
        counts, has_nan, is_masked = zip(*findings, strict=True)
        return Tally(sum(counts[1:], counts[0]), np.max(has_nan, axis=0), any(is_masked))

    def advance(self, finding: Any) -> Self:
        after = copy.copy(self)
        after._step += 1
        if self._step == 0:
            after._choose_ranks(finding)
        if self._step < self._digits:
            after._settle_digit(finding.counts)
        elif self._step == self._digits:
            after._homes = [self._home_of(number, finding) for number in range(len(self._prefixes))]
        elif finding.keys() != set(np.flatnonzero(~self._empty)):
            raise _changed()
        else:
            after._places = finding
        return after

    def _choose_ranks(self, tally: Tally) -> None:
        valid = tally.counts.sum(axis=(1, 2))
        self._spoiled = (tally.has_nan > 0) & (not self._call.options["skipna"])
        self._empty, self._is_masked = (valid == 0) & ~self._spoiled, tally.is_masked
        quantiles = self._request.leading.flat if self._request.leading else (0.5,)
        placed = [[digits.place(int(count), q, self._call.options["method"]) for q in quantiles] for count in valid]
        self._ranks = np.array([[ranks[:2] for ranks in row] for row in placed], I64).reshape(len(valid), -1)
        self._weights = np.array([[ranks[2] for ranks in row] for row in placed], F64)
        self._matches = valid[:, None]

    def _settle_digit(self, counts: Array) -> None:
        if (counts.sum(axis=2) != self._matches).any():
            raise _changed()
        counts = np.broadcast_to(counts, (*self._ranks.shape, counts.shape[2]))
        found, below, self._matches = (np.empty_like(self._ranks) for _ in range(3))
        for at in np.ndindex(found.shape):
            upto = np.cumsum(counts[at])
            found[at] = min(int(np.searchsorted(upto, self._ranks[at], "right")), len(upto) - 1)
            self._matches[at] = counts[at][found[at]]
            below[at] = upto[found[at]] - self._matches[at]
        self._prefixes = self._prefixes << np.uint64(8 * self._digit_bytes) | found.astype(U64)
        self._ranks = self._ranks - below

    def _home_of(self, number: int, equals: dict[int, list[int]]) -> tuple[int, int]:
        occurrence = 0 if self._spoiled[number] else int(self._ranks[number, 0])
        for start in sorted(equals):
            if occurrence < equals[start][number] and not self._empty[number]:
                return start, occurrence
            occurrence -= equals[start][number]
        return -1, 0

    def finish(self) -> list[Array]:
        call, elements = self._call, digits.elements_of(self._prefixes, self._dtype)
        lower, upper, dtype = elements[:, 0::2], elements[:, 1::2], call.dtypes[0]
        is_element = not self._call.options["method"].interpolates and dtype == self._dtype
        values = lower.copy() if is_element else digits.interpolate(lower, upper, self._weights, dtype)
        values[self._empty | self._spoiled] = results.value_of_nothing(call)
        found = [values]
        if self._with_indices:
            found.append(np.zeros(values.shape, I64))
            for number, (value, index) in self._places.items():
                found[0][number], found[1][number] = value, index
        shaped = [part.T.reshape((*call.leading_shape, *call.shape)) for part in found]
        return results.mark_empty(call, shaped, self._empty.reshape(call.shape), self._is_masked)
