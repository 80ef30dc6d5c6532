"""Pass each core's writes to the others.

A core maps the chip's memory copy-on-write, so its copies show what it alone wrote, even if others write the same.
"""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TypeAlias

import numpy as np

from tilefold.dsp.runtime.core import Core
from tilefold.dsp.runtime.memory import ChipMemory
from tilefold.dsp.runtime.pages import PAGE, copied_pages, count_copies, pages_of, read_pages, write_pages
from tilefold.dsp.runtime.races import Races, Read, Write
from tilefold.dtypes import U8, Array
from tilefold.platforms import Region

_Copies: TypeAlias = dict[Region, dict[int, Array]]  # the pages that each core has copied

_PAGES_AT_ONCE = 1024
_FEW_PAGES = 16
_SHORTEST_WAIT, _LONGEST_WAIT = 0.0005, 0.25


def _merge(merged: Array, old: Array, new: Array, changed: Array) -> Array:
    """Where two cores disagree on a byte, one's whole word wins, so that no third value is made of the two."""
    clashes = (changed & (merged != old) & (merged != new)).view(np.uint32) != 0
    taken = (changed.view(np.uint32) * np.uint32(0xFF) | clashes * np.uint32(0xFFFFFFFF)).view(U8)
    result: Array = merged & ~taken | new & taken
    return result


class Exchange:
    def __init__(self, memory: ChipMemory, races: Races, alive: Mapping[int, Core]) -> None:
        self._memory, self._races, self._alive = memory, races, alive
        self._held: dict[tuple[int, Region], Array] = {}  # copies that a running core could not give up
        self._count = 0
        self._result_pages = range(0)
        self._wait = _LONGEST_WAIT
        self._due = time.monotonic() + self._wait

    def seconds_left(self) -> float | None:
        """Until cores that have not met must exchange anyway, since one may be polling a flag."""
        if self._memory.is_direct or len(self._alive) < 2:
            return None
        return max(self._due - time.monotonic(), 0)

    def serve_pollers(self) -> None:
        start = time.monotonic()
        with ExitStack() as stack:
            changed = self._exchange(self._pause_all(stack), {}, stack, records=True)
        # A few changed pages look like flags, whose answers should follow quickly.
        wait = self._wait / 8 if 0 < changed <= _FEW_PAGES else self._wait * 2
        self._wait = min(max(wait, _SHORTEST_WAIT), _LONGEST_WAIT)
        now = time.monotonic()
        self._due = now + max(self._wait, (now - start) * (4 if changed > _FEW_PAGES else 1))

    def settle(self, members: Collection[int], records: bool = True) -> None:
        """Pass on all that these waiting cores wrote. Without `records`, it is known to be free of races."""
        with self.settled(members, shares_result=False, records=records):
            pass

    @contextmanager
    def settled(self, members: Collection[int], shares_result: bool, records: bool = True) -> Iterator[None]:
        """Within this, the chip's memory has all that these waiting cores wrote, and can take their call's result."""
        if self._memory.is_direct:
            yield
            return
        cores, shared = [self._alive[number] for number in members], self._memory.platform.shared
        copies = self._find_copies(cores)
        with ExitStack() as stack:
            if any(region in shared for region in copies) or shares_result:
                others = [core for core in self._pause_all(stack) if core.number not in members]
                self._exchange(others, copies, stack, records)
                self._due = time.monotonic() + self._wait
            else:
                self._exchange([], copies, stack, records)
            yield

    def _pause_all(self, stack: ExitStack) -> list[Core]:
        return [core for core in self._alive.values() if core.is_waiting or stack.enter_context(core.paused())]

    def _find_copies(self, cores: list[Core]) -> _Copies:
        copies: _Copies = {}
        touched: dict[Region, list[range]] = {}
        for core in cores:
            if not core.may_hold_copies:
                continue
            core.mark_searched()
            counts = count_copies(core.process.pid)
            for region in self._memory.regions_of(core.number):
                expected = sum(count for start, count in counts.items() if region.start <= start < region.end)
                if not expected:
                    continue
                if region not in touched:
                    touched[region] = self._memory.touched_pages(region)
                pages = copied_pages(core.process.pid, touched[region])
                if len(pages) != expected:  # the quick search missed some, whose writes would be lost
                    pages = copied_pages(core.process.pid, [pages_of(region.start, region.size)])
                if len(pages):
                    copies.setdefault(region, {})[core.number] = pages
        return copies

    def _exchange(self, more: list[Core], copies: _Copies, stack: ExitStack, records: bool) -> int:
        """Returns how many pages changed."""
        for region, found in self._find_copies(more).items():
            copies.setdefault(region, {}).update(found)
        self._count += 1
        self._result_pages = range(0)
        changed = 0
        for region, by_core in copies.items():
            pages, owners = np.unique(np.concatenate(list(by_core.values())), return_counts=True)
            self._memory.mark_written(region, pages)
            for start in range(0, len(pages), _PAGES_AT_ONCE):
                changed += self._publish(region, pages[start : start + _PAGES_AT_ONCE], by_core, records)
            for number, own in by_core.items():
                core = self._alive[number]
                if core.is_waiting:
                    self._held.pop((number, region), None)
                    core.discard(int(own[0]) * PAGE, int(own[-1] + 1 - own[0]) * PAGE)
                else:
                    self._held[number, region] = own
                    stack.callback(self._refresh, core, region, own, pages[owners > 1])
        return changed

    def _refresh(self, core: Core, region: Region, own: Array, contested: Array) -> None:
        span = self._result_pages
        stale = own[np.isin(own, contested) | ((own >= span.start) & (own < span.stop))]
        for start in range(0, len(stale), _PAGES_AT_ONCE):
            pages = stale[start : start + _PAGES_AT_ONCE]
            write_pages(core.process.pid, pages, self._memory.pages[region][pages - region.start // PAGE])

    def _publish(self, region: Region, pages: Array, by_core: dict[int, Array], records: bool) -> int:
        chip, indices = self._memory.pages[region], pages - region.start // PAGE
        old = chip[indices]
        merged, writers, versions = old.copy(), np.zeros(len(pages), int), {}
        for number, own in sorted(by_core.items()):
            rows = np.searchsorted(pages, own[(own >= pages[0]) & (own <= pages[-1])])
            if not len(rows):
                continue
            new = read_pages(self._alive[number].process.pid, pages[rows])
            versions[number] = rows, new
            if not writers[rows].any():
                merged[rows] = new
            else:
                before = old[rows]
                merged[rows] = _merge(merged[rows], before, new, new != before)
            writers[rows] += 1
        chip[indices] = merged
        if region.core is not None:
            return 0
        if records:
            self._record(region, pages, old, merged, versions)
        return int((merged.view(np.uint64) != old.view(np.uint64)).any(axis=1).sum())

    def _record(
        self, region: Region, pages: Array, old: Array, merged: Array, versions: dict[int, tuple[Array, Array]]
    ) -> None:
        changes = {number: np.packbits(new != old[rows], axis=1) for number, (rows, new) in versions.items()}
        once, twice = np.zeros((2, len(pages), PAGE // 8), U8)
        for number, (rows, _) in versions.items():
            twice[rows] |= once[rows] & changes[number]
            once[rows] |= changes[number]
        for number, (rows, new) in versions.items():
            changed, held = changes[number], self._held.get((number, region))
            kept = changed & np.packbits(new == merged[rows], axis=1)
            is_new = np.ones(len(rows), bool) if held is None else ~np.isin(pages[rows], held)
            is_trailing = np.asarray(~(changed & ~twice[rows]).any(axis=1) & (not self._alive[number].is_waiting))
            if is_new.any() or once[rows].any():
                clock = self._races.clock(number)
                self._races.add(Write(number, clock, self._count, pages[rows], changed, kept, is_new, is_trailing))

    def add_result(self, output: Read, members: Collection[int]) -> None:
        """Cores outside a call's mask must wait for its result, as for any write."""
        span = self._result_pages = pages_of(output.address, output.size)
        if self._memory.is_direct or len(members) == len(self._alive) or not self._memory.is_shared(output.address):
            return
        covered = np.zeros(len(span) * PAGE, bool)
        covered[output.address % PAGE :][: output.size] = True
        bits, never = np.packbits(covered).reshape(len(span), -1), np.zeros(len(span), bool)
        clock = tuple(map(max, zip(*map(self._races.clock, members), strict=True)))
        pages = np.arange(span.start, span.stop)
        self._races.add(Write(min(members), clock, self._count, pages, bits, np.zeros_like(bits), never, never))
