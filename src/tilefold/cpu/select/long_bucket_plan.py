"""Plan many quantiles of slices too long for one thread's scratch."""

import numpy as np

from tilefold.cpu.access.layout import Cuts
from tilefold.cpu.runtime.loader import kernel
from tilefold.cpu.runtime.pool import Job, call
from tilefold.cpu.runtime.records import Packed
from tilefold.cpu.runtime.threads import get_num_threads
from tilefold.cpu.select import buckets, long_buckets
from tilefold.cpu.select.brackets import CALLERS_ARRAYS
from tilefold.cpu.select.digit_plan import elements_of
from tilefold.cpu.select.job import CELLS, SelectPlan
from tilefold.cpu.select.long_buckets import CAPACITY, FIRST_PART, SLICE_WORDS, STORED, LongBucketPlan
from tilefold.cpu.select.long_plan import LongSelection
from tilefold.cpu.select.problem import Problem
from tilefold.cpu.select.steps import QUANTILES
from tilefold.dtypes import F64, I64, Array, unsigned
from tilefold.sizes import ceil_div, round_up

_LONGEST_TASK = 1 << 23  # elements; Ctrl-C waits for a task
_LEAST_KEPT_BYTES = 8 << 20
_MOST_SELECTED_APART = 256  # ranks in a slice's crowded buckets; each may cost a pass, so for more they are kept anyway
_TABLE_BYTES = 2 << 20  # of one task's counts


class LongBuckets:
    def __init__(self, problem: Problem, selection: SelectPlan, parts: Cuts) -> None:
        self._problem, self._selection, self._parts = problem, selection, parts
        layout, length, lines, forms = problem.layout, selection.length, selection.tiles.width, problem.forms
        dtype, self._slices = layout.dtype, selection.source.lines.size
        room = (_TABLE_BYTES // (8 * lines * buckets.bucket_count(0))).bit_length() - 1
        key_fineness = 8 * dtype.itemsize - buckets.bucket_count(0).bit_length() + 1
        self._by_key = key_fineness <= room
        fineness = key_fineness if self._by_key else min(room, (length >> 12).bit_length())
        self._buckets = buckets.bucket_count(fineness)
        self._tasks = max(1, min(get_num_threads(), parts.pieces // 2))
        kept_bytes = max(_LEAST_KEPT_BYTES, self._slices * length * dtype.itemsize // 16)
        self._capacity = kept_bytes // (lines * dtype.itemsize)
        plan = LongBucketPlan(
            selection=selection,
            parts=parts,
            parts_per_task=max(1, min(ceil_div(parts.pieces, self._tasks), _LONGEST_TASK // (lines * parts.width))),
            number=kernel(buckets.numberer, dtype, layout.swapped, self._by_key),
            tally=kernel(buckets.tally),
            keep=0 if self._by_key else kernel(long_buckets.keeper, dtype, layout.swapped),
            fineness=fineness,
            buckets=self._buckets + buckets.SPARE_BUCKETS,
            kept=CELLS + round_up(4 * parts.widest + 128, 64),
        )
        self._plan, self._packed = plan, Packed(plan)
        work = 16 * self._tasks * plan.parts_per_task * lines * parts.width
        self._sample = Job(kernel(long_buckets.sample), plan, lines, lines << 17, forms)
        self._scan = Job(kernel(long_buckets.scan), plan, self._tasks, work, forms)
        self._deliver = Job(kernel(long_buckets.deliver_all), plan, 1, 1, forms)

    def run(self, *arrays: Array) -> None:
        arrays += arrays[:1] * (CALLERS_ARRAYS - len(arrays))
        for first in range(0, self._slices, self._selection.tiles.width):
            lines = min(self._selection.tiles.width, self._slices - first)
            batch = np.zeros((lines + 1, SLICE_WORDS), I64)
            batch[0, :2] = first, lines
            self._sample.run(*arrays, batch)
            self._run_batch(arrays, batch, first, lines)

    def _pass(self, arrays: tuple[Array, ...], batch: Array, table: Array, kept: Array) -> None:
        for part in range(0, self._parts.pieces, self._tasks * self._plan.parts_per_task):
            batch[0, FIRST_PART] = part
            self._scan.run(*arrays, batch, table, kept)

    def _counts(self, arrays: tuple[Array, ...], batch: Array, lines: int) -> Array:
        tables = np.zeros((self._tasks, lines, self._plan.buckets), I64)
        self._pass(arrays, batch, tables, tables)
        return np.asarray(tables.sum(axis=0))

    def _run_batch(self, arrays: tuple[Array, ...], batch: Array, first: int, lines: int) -> None:
        layout, quantiles, counts = self._problem.layout, self._selection.quantiles, self._counts(arrays, batch, lines)
        ends = counts[:, : self._buckets].cumsum(axis=1)
        valid, is_spoiled = ends[:, -1], (counts[:, self._buckets] > 0) & (not self._selection.skipna)
        ranks, weights = np.empty((lines, 2 * quantiles), I64), np.empty((lines, quantiles), F64)
        homes, place_all = np.full(ranks.shape, -1), kernel(long_buckets.place_all)  # a rank's bucket, if it is sought
        for line in range(lines):
            call(place_all, self._packed, int(valid[line]), arrays[QUANTILES], ranks[line], weights[line])
            if valid[line] and not is_spoiled[line]:
                homes[line] = ends[line].searchsorted(ranks[line], "right")
        keys = homes.astype(unsigned(layout.dtype.itemsize))  # with all bits set, a key stands for NaN
        crowded = np.zeros(homes.shape, bool)
        if not self._by_key:
            sizes = np.take_along_axis(counts, homes, 1)
            within, crowded = (
                ranks - np.take_along_axis(ends, homes, 1) + sizes,
                (homes >= 0) & (sizes > self._capacity),
            )
            capacity = self._capacity
            if np.count_nonzero(crowded) > _MOST_SELECTED_APART * lines:
                capacity = int(sizes[crowded].max())
                crowded[...] = False
            homes[crowded] = -1
            while (homes >= 0).any():
                self._fetch_some(arrays, batch, counts, homes, within, keys, capacity)
        for line in range(lines):
            pairs = elements_of(keys[line], layout.dtype).view(keys.dtype).reshape(-1, 2)
            pairs = pairs.byteswap() if layout.swapped else pairs
            if crowded[line].any():
                self._select_apart(arrays, first + line, np.unique(np.flatnonzero(crowded[line]) // 2), pairs)
            given = *arrays[:QUANTILES], weights[line], *arrays[QUANTILES + 1 :]
            self._deliver.run(*given, np.array([first + line, valid[line] or is_spoiled[line]], I64), pairs)

    def _fetch_some(
        self,
        arrays: tuple[Array, ...],
        batch: Array,
        counts: Array,
        homes: Array,
        within: Array,
        keys: Array,
        capacity: int,
    ) -> None:
        """Keep as many wanted buckets as fit, sort them, and read off their keys. Their homes become -1."""
        flags, chosen = np.zeros(counts.shape, np.uint8), []
        for line, own in enumerate(homes):
            wanted = np.unique(own[own >= 0])
            ends = counts[line, wanted].cumsum()
            chosen.append((wanted[ends <= capacity], np.append(0, ends[ends <= capacity])))
            flags[line, chosen[-1][0]] = 1
        batch[0, CAPACITY], batch[1:, STORED] = max(starts[-1] for _, starts in chosen), 0
        kept = np.zeros((len(homes), batch[0, CAPACITY]), keys.dtype)
        self._pass(arrays, batch, flags, kept)
        for line, (wanted, starts) in enumerate(chosen):
            kept[line, : starts[-1]].sort()
            found = np.isin(homes[line], wanted)
            keys[line, found] = kept[line, starts[wanted.searchsorted(homes[line, found])] + within[line, found]]
            homes[line, found] = -1

    def _select_apart(self, arrays: tuple[Array, ...], line: int, quantiles: Array, pairs: Array) -> None:
        """For buckets too full to keep. That is usually from ties, and all between two equal elements are equal."""
        apart = LongSelection(self._problem, self._selection, self._parts)
        ordered = quantiles[np.argsort(arrays[QUANTILES][quantiles])]
        for end in {ordered[0], ordered[-1]}:
            pairs[end] = apart.pair(arrays, line, end)
        spans = [ordered]
        while spans:
            span = spans.pop()
            if pairs[span[0], 0] == pairs[span[-1], 1]:
                pairs[span] = pairs[span[0], 0]
            elif len(span) > 2:
                middle = len(span) // 2
                pairs[span[middle]] = apart.pair(arrays, line, span[middle])
                spans += span[: middle + 1], span[middle:]
