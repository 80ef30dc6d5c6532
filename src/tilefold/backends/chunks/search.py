"""Find the elements of a few ranks in slices that are cut into chunks."""

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from tilefold.backends.chunks.passes import Passes
from tilefold.core import results
from tilefold.core.call import Request
from tilefold.core.operands import Operand
from tilefold.cpu.select import digit_plan as digits
from tilefold.dtypes import F64, I64, U64, Array, DType


class Tally(NamedTuple):
    """The finding of a pass that settles a digit."""

    counts: Array  # by slice, prefix and digit
    has_nan: Array
    is_masked: bool


# The findings of the two passes for an index.
Equals: TypeAlias = dict[int, list[int]]  # by a chunk's start: how many elements of each slice equal its median
Places: TypeAlias = dict[int, tuple[np.generic, int]]  # by slice: the median and its index


class _Home(NamedTuple):
    """Where a slice's median lies."""

    start: int  # of its chunk, or -1 for an empty slice
    occurrence: int  # which of that chunk's equal elements it is


def _changed() -> RuntimeError:
    return RuntimeError("the input changed between passes; persist it, or seed whatever is random in it")


class Search(Passes):
    """Each pass settles one digit, of 16 bits, of the wanted keys. The digits so far are a key's *prefix*.

    If an index is wanted, one more pass counts the equal elements in each chunk, and the last finds the right one.
    """

    # These have a row for each slice, and a column for each wanted element.
    _ranks: Array  # among the keys with the prefix
    _matches: Array  # the number of those keys
    _weights: Array  # of the upper neighbour; this has a column for each quantile
    # These have an item for each slice.
    _spoiled: Array  # whether a NaN makes the result NaN
    _empty: Array
    _homes: list[_Home]
    _places: Places
    _is_masked: bool

    def __init__(self, request: Request, shape: Sequence[int], dtype: DType) -> None:
        super().__init__(request, shape, dtype)
        self._dtype = self._call.source
        self._digit_bytes = digits.digit_bytes(dtype)
        self._digits = dtype.itemsize // self._digit_bytes
        self._with_indices = len(self._call.dtypes) == 2
        self.passes = self._digits + 2 if self._with_indices else self._digits
        self._step = 0  # the number of passes that are done
        self._prefixes: Array = np.zeros((math.prod(self._call.shape), 1), U64)

    def scan(self, chunk: Operand, start: Sequence[int]) -> Tally | Equals | Places:
        self._check_chunk(chunk)
        if self._step < self._digits:
            return self._tally(chunk)
        if 0 in chunk.data.shape:
            return {}
        first = int(start[self._call.axes[0]])
        if self._step == self._digits:
            return self._count_equals(chunk, first)
        return self._find_places(chunk, first)

    def _tally(self, chunk: Operand) -> Tally:
        settled_bytes = self._step * self._digit_bytes
        counts, has_nan = digits.count_digits(
            chunk.layout, chunk.mask_layouts, self._call.axes, chunk.arrays, settled_bytes, self._prefixes
        )
        return Tally(counts, has_nan, chunk.is_masked)

    def _count_equals(self, chunk: Operand, first: int) -> Equals:
        counts = []
        for number in range(len(self._prefixes)):
            _, equal = self._equals(chunk, number)
            counts.append(int(np.count_nonzero(equal)))
        return {first: counts}

    def _find_places(self, chunk: Operand, first: int) -> Places:
        places: Places = {}
        for number, home in enumerate(self._homes):
            if home.start != first:
                continue
            row, equal = self._equals(chunk, number)
            positions = np.flatnonzero(equal)
            if home.occurrence < len(positions):  # Otherwise the input has changed, which `advance` reports.
                at = positions[home.occurrence]
                places[number] = row[at], first + at
        return places

    def _equals(self, chunk: Operand, number: int) -> tuple[Array, Array]:
        """Give a chunk's part of one slice, and flags for its visible elements that equal the result."""
        rows = [np.moveaxis(array, self._call.axes[0], -1) for array in chunk.arrays]
        row, *masks = (array[np.unravel_index(number, array.shape[:-1])] for array in rows)
        with np.errstate(invalid="ignore"):
            equal = row != row if self._spoiled[number] else digits.has_key(row, self._prefixes[number, :1])
        for mask, (_, hides) in zip(masks, chunk.masks, strict=True):
            equal &= ~mask if hides else mask
        return row, equal

    def combine(self, *findings: Any) -> object:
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
        """The first pass has counted each slice's elements, which tells the two ranks around each quantile."""
        valid = tally.counts.sum(axis=(1, 2))
        self._spoiled = (tally.has_nan > 0) & (not self._call.options["skipna"])
        self._empty = (valid == 0) & ~self._spoiled
        self._is_masked = tally.is_masked
        quantiles = self._request.leading.flat if self._request.leading else (0.5,)
        placed = [[digits.place(int(count), q, self._call.options["method"]) for q in quantiles] for count in valid]
        ranks = [[(lower, upper) for lower, upper, _ in row] for row in placed]
        self._ranks = np.array(ranks, I64).reshape(len(valid), -1)
        self._weights = np.array([[weight for _, _, weight in row] for row in placed], F64)
        self._matches = valid[:, None]

    def _settle_digit(self, counts: Array) -> None:
        """Add to each prefix the digit whose keys hold the wanted rank."""
        if (counts.sum(axis=2) != self._matches).any():
            raise _changed()
        counts = np.broadcast_to(counts, (*self._ranks.shape, counts.shape[2]))
        found = np.empty_like(self._ranks)  # the digits
        below = np.empty_like(self._ranks)  # the number of keys with a smaller one
        self._matches = np.empty_like(self._ranks)
        for at in np.ndindex(found.shape):
            upto = np.cumsum(counts[at])
            found[at] = min(int(np.searchsorted(upto, self._ranks[at], "right")), len(upto) - 1)
            self._matches[at] = counts[at][found[at]]
            below[at] = upto[found[at]] - self._matches[at]
        self._prefixes = (self._prefixes << np.uint64(8 * self._digit_bytes)) | found.astype(U64)
        self._ranks = self._ranks - below

    def _home_of(self, number: int, equals: Equals) -> _Home:
        """The rank that is left counts among equal elements, in order. A spoiled slice gives its first NaN."""
        occurrence = 0 if self._spoiled[number] else int(self._ranks[number, 0])
        for start in sorted(equals):
            if occurrence < equals[start][number] and not self._empty[number]:
                return _Home(start, occurrence)
            occurrence -= equals[start][number]
        return _Home(start=-1, occurrence=0)

    def finish(self) -> list[Array]:
        call = self._call
        dtype = call.dtypes[0]
        elements = digits.elements_of(self._prefixes, self._dtype)
        lower, upper = elements[:, 0::2], elements[:, 1::2]
        is_element = not self._call.options["method"].interpolates and dtype == self._dtype
        values = lower.copy() if is_element else digits.interpolate(lower, upper, self._weights, dtype)
        values[self._empty | self._spoiled] = results.value_of_nothing(call)
        found = [values]
        if self._with_indices:
            indices = np.zeros(values.shape, I64)
            for number, (value, index) in self._places.items():
                values[number] = value
                indices[number] = index
            found.append(indices)
        shaped = [part.T.reshape((*call.leading_shape, *call.shape)) for part in found]
        return results.mark_empty(call, shaped, self._empty.reshape(call.shape), self._is_masked)
