"""Exact results from chunks that are never in memory together.

A computation is a few passes over all chunks. In each, `scan` gives a small finding for one chunk, findings are
combined in any grouping, and `advance` takes in the whole. Every chunk spans the same kept positions.
"""

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tilefold.cpu import totals
from tilefold.cpu.median import digits
from tilefold.dtypes import F64, I64, U64, Array, DType, is_float, supported
from tilefold.ops import median, reduce
from tilefold.ops.arguments import Described
from tilefold.ops.operands import Operand, describe


def unplaced(shape: Sequence[int], dtype: DType) -> Described:
    """Describes an array that is not in memory, for checking a request and finding its result's shape and type."""
    return tuple(shape), tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))), dtype, ()


def _check_chunk(chunk: Operand, whole: Described) -> None:
    """Findings of another type could not be merged."""
    if supported(chunk.data.dtype) != supported(whole[2]):
        raise TypeError(f"a chunk has type {chunk.data.dtype}, but the whole has type {whole[2]}")


def _check_alike(counts: Sequence[Array]) -> None:
    if len(shapes := {part.shape for part in counts}) > 1:
        raise ValueError(f"chunks that should span the same results differ in size: {' and '.join(map(str, shapes))}")


class Partial(NamedTuple):
    """Wide totals in C order, or None for no elements. Merging them loses nothing."""

    totals: Array | None
    counts: Array
    is_masked: bool


class Summation:
    """A reduction, in one pass."""

    passes = 1

    def __init__(self, request: reduce.Request, shape: Sequence[int], dtype: DType) -> None:
        self._request, self._whole = request, unplaced(shape, dtype)
        self._careful = self._call().layout.dtype == F64  # no chunk can tell whether the whole will overflow

    def _call(self) -> reduce.Call:
        return reduce.plan_call(self._request, self._whole)

    def scan(self, chunk: Operand, start: Sequence[int] = ()) -> Partial:
        _check_chunk(chunk, self._whole)
        request = self._request if 0 not in chunk.data.shape else self._request._replace(mode=None)
        call = reduce.plan_call(request, describe(chunk.data), chunk.mask_layouts)
        counts = reduce.count_elements(chunk, call)
        if request.mode is None:
            return Partial(None, counts, chunk.is_masked)
        found, ordered = (totals.new_totals(call.recipe(self._careful), counts.size) for _ in range(2))
        data, *masks = chunk.arrays
        call.plan(self._careful, keeps_totals=True).run(data, found, found, *masks)
        for target, part in zip(ordered, found, strict=True):
            target[: counts.size].reshape(call.shape)[...] = call.result.in_walk_order(part)
        return Partial(ordered, counts, chunk.is_masked)

    def combine(self, *partials: Partial) -> Partial:
        _check_alike([partial.counts for partial in partials])
        present = [partial.totals for partial in partials if partial.totals is not None]
        merged = present[0].copy() if present else None
        for others in present[1:]:
            assert merged is not None
            totals.merge_into(merged, np.ascontiguousarray(others), self._call().recipe(self._careful))
        counts = np.asarray(sum(partial.counts for partial in partials))
        return Partial(merged, counts, any(partial.is_masked for partial in partials))

    def advance(self, partial: Partial) -> Self:
        after = copy.copy(self)
        after._partial = partial
        return after

    _partial: Partial

    def results(self) -> list[Any]:
        (found, counts, is_masked), call = self._partial, self._call()
        if self._request.mode is None:
            return [np.array(counts)]
        if found is None:
            result = np.full(counts.shape, call.result_of_nothing(), call.dtype)
        else:
            result = totals.finish(np.ascontiguousarray(found), call.recipe(self._careful), counts, call.initial)
        return [call.mark_empty(result, counts, is_masked)]


class Tally(NamedTuple):
    counts: Array  # by slice, prefix and digit
    has_nan: Array
    is_masked: bool


def _changed() -> RuntimeError:
    return RuntimeError("the input changed between passes; persist it, or seed whatever is random in it")


class Search:
    """A selection. Each pass settles 16 bits of the wanted keys; two more find an index, if one is wanted."""

    # By slice. Prefixes and ranks have a column for each wanted element; a rank counts among the keys with the prefix.
    _ranks: Array
    _weights: Array
    _matches: Array
    _spoiled: Array
    _empty: Array
    _is_masked: bool
    _homes: list[tuple[int, int]]  # the start of the chunk that has the median, and which of its equals that is
    _places: dict[int, tuple[Any, int]]

    def __init__(self, request: median.Request, shape: Sequence[int], dtype: DType) -> None:
        self._request, self._whole = request, unplaced(shape, dtype)
        call = self._call()
        self._dtype, self._digit_bytes = call.layout.dtype, digits.digit_bytes(dtype)
        self._digits = dtype.itemsize // self._digit_bytes
        self.passes, self._step = self._digits + 2 * request.with_indices, 0
        self._prefixes: Array = np.zeros((math.prod(call.shape), 1), U64)

    def _call(self) -> median.Call:
        return median.plan_call(self._request, self._whole)

    def scan(self, chunk: Operand, start: Sequence[int]) -> Any:
        _check_chunk(chunk, self._whole)
        axes = self._call().axes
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
        rows = [np.moveaxis(array, self._call().axes[0], -1) for array in chunk.arrays]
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
        self._spoiled = (tally.has_nan > 0) & (not self._request.skipna)
        self._empty, self._is_masked = (valid == 0) & ~self._spoiled, tally.is_masked
        quantiles = (0.5,) if self._request.q_shape is None else self._request.q
        placed = [[digits.place(int(count), q, self._request.method) for q in quantiles] for count in valid]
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

    def results(self) -> list[Any]:
        call, elements = self._call(), digits.elements_of(self._prefixes, self._dtype)
        lower, upper, dtype = elements[:, 0::2], elements[:, 1::2], call.dtypes[0]
        is_element = not self._request.method.interpolates and dtype == self._dtype
        values = lower.copy() if is_element else digits.interpolate(lower, upper, self._weights, dtype)
        values[self._empty | self._spoiled] = math.nan if is_float(dtype) else 0
        found = [values]
        if self._request.with_indices:
            found.append(np.zeros(values.shape, I64))
            for number, (value, index) in self._places.items():
                found[0][number], found[1][number] = value, index
        shaped = [part.T.reshape((*(self._request.q_shape or ()), *call.shape)) for part in found]
        return call.mark_empty(shaped, self._empty.reshape(call.shape), self._is_masked)
