"""Follow one core's Unified Buffer: for each byte, its last write and each pipe's latest read."""

from dataclasses import dataclass

import numpy as np

from tilefold.dtypes import Array
from tilefold.language.checks.leftovers import Leftovers
from tilefold.language.checks.ordering import is_ordered, unordered
from tilefold.language.checks.undefined import KnownValues, chosen_only, spread
from tilefold.language.errors import OverlapError, OverlapWarning, UndefinedDataError
from tilefold.language.machine import Pipe
from tilefold.language.regions import Region, common, first_byte, union, without
from tilefold.language.trace import Access, Buffer, Operation, Trace, conflict


@dataclass(slots=True, eq=False)
class _Mark:
    region: Region
    operation: Operation
    buffer: Buffer
    tainted_by: Operation | None = None  # the operation that first read bytes that nothing had written
    used: bool = False  # read through its own tile


def _meeting(marks: list[_Mark], region: Region) -> list[tuple[_Mark, Region]]:
    start, stop, _ = region
    met = []
    for mark in marks:
        other = mark.region
        if other.start < stop and start < other.stop and (shared := common(other, region)):
            met.append((mark, shared))
    return met


def _erase(marks: list[_Mark], met: list[tuple[_Mark, Region]]) -> None:
    for mark, shared in met:
        if rest := without(mark.region, shared):
            mark.region = rest
        else:
            marks.remove(mark)


class BufferCheck:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._known = trace, KnownValues()
        self._writes: list[_Mark] = []
        self._reads: list[list[_Mark]] = [[] for _ in Pipe]
        self._leftovers = Leftovers(trace, self._known_values)

    def apply(self, operation: Operation) -> None:
        operation.oldest_input = operation.number
        operation.depends_on_tensors = operation.pipe != Pipe.VECTOR
        undefined = [self._read(operation, source) for source in operation.sources]
        self._check_own_overlap(operation)
        results, culprit = self._undefined_results(operation, undefined) if any(undefined) else (None, None)
        if self._leftovers.regions:
            self._leftovers.follow(operation)
        for out in operation.outs:
            self._write(operation, out, None if results is None else out.region_of(results), culprit)
        self._known.note(operation)

    def _undefined_results(
        self, operation: Operation, undefined: list[tuple[Region, Operation] | None]
    ) -> tuple[Array, Operation]:
        """Which results are undefined, and who is to blame. `undefined` has what `_read` found in each source."""
        masks = [s.elements_in(found and found[0]) for s, found in zip(operation.sources, undefined, strict=True)]
        if operation.form == "select" and (choices := self._known_values(operation.sources[0])) is not None:
            masks = chosen_only(operation, masks, choices != 0)
        culprits = (found[1] for found, mask in zip(undefined, masks, strict=True) if found and mask.any())
        culprit = next(culprits, operation)
        if operation.form == "store":
            raise self._undefined_store(operation, masks[0], culprit)
        return spread(operation, masks), culprit

    def _known_values(self, access: Access) -> Array | None:
        if any(mark.operation.depends_on_tensors for mark, _ in _meeting(self._writes, access.region)):
            return None
        return self._known.of(access)

    def undefined_in(self, access: Access, updated: bool = False) -> Region | None:
        """A tile that is only read sees any tile's data. To one that is written, what others used up is left over."""
        rest: Region | None = access.region
        is_only_read = access.buffer.written is None and not updated
        for mark, shared in _meeting(self._writes, access.region):
            left_over = mark.used and not is_only_read and not mark.buffer.shares_data_with(access.buffer)
            if rest and not mark.tainted_by and not left_over:
                rest = without(rest, shared)
        return rest

    def _require_order(self, met: list[tuple[_Mark, Region]], operation: Operation, access: Access) -> None:
        for mark, shared in met:
            if not is_ordered(mark.operation, operation):
                other = "" if mark.buffer is access.buffer else f", which {mark.buffer} shares"
                what = f"byte {first_byte(shared):#x} of {access.buffer}{other}"
                raise unordered(mark.operation, operation, what, self._trace.auto_mutex, two_tiles=bool(other))

    @staticmethod
    def _require_intact(met: list[tuple[_Mark, Region]], operation: Operation, buffer: Buffer) -> None:
        for mark, shared in met:
            # A tile that never held these bytes has lost nothing.
            if not mark.buffer.shares_data_with(buffer) and (lost := common(shared, buffer.written)):
                raise conflict(
                    OverlapError,
                    f"this {operation.name} reads {buffer}, but the {mark.operation.name} on line "
                    f"{mark.operation.where.line} overwrote it from byte {first_byte(lost):#x} through {mark.buffer}",
                    "move one tile so that they do not overlap, or finish with one before writing the other; "
                    "a view must lie wholly inside a larger tile and have its mutex id",
                    operation,
                    mark.operation,
                )

    def _suspect_foreign_data(self, met: list[tuple[_Mark, Region]], operation: Operation, unwritten: Buffer) -> None:
        foreign = next((mark for mark, _ in met if not mark.buffer.shares_mutex_with(unwritten)), None)
        if foreign:
            self._trace.suspect(
                OverlapWarning,
                f"this {operation.name} reads {unwritten}, which was never written, and gets what the "
                f"{foreign.operation.name} on line {foreign.operation.where.line} put in {foreign.buffer}",
                "load or fill the tile, or correct its address; if it is meant as a view, give both one mutex id",
                operation,
                foreign.operation,
            )

    def _read(self, operation: Operation, access: Access) -> tuple[Region, Operation] | None:
        """The undefined part of what is read, and who is to blame for it."""
        buffer, met = access.buffer, _meeting(self._writes, access.region)
        self._require_intact(met, operation, buffer)
        self._require_order(met, operation, access)
        if buffer.written is None:
            self._suspect_foreign_data(met, operation, buffer)
        reads = self._reads[operation.pipe]
        _erase(reads, _meeting(reads, access.region))
        reads.append(_Mark(access.region, operation, buffer))

        sole = len(met) == 1 and met[0][0].buffer is buffer and not without(access.region, met[0][1])
        if not sole:
            operation.pieces = operation.pieces or {}
            operation.pieces[len(operation.producers)] = [mark.operation for mark, _ in met]
        operation.producers.append(met[0][0].operation if sole else None)
        for mark, _ in met:
            mark.used |= mark.buffer is buffer
            operation.depends_on_tensors |= mark.operation.depends_on_tensors
            mark.operation.readers += 1
            mark.operation.read_piecemeal |= not sole
            operation.oldest_input = min(operation.oldest_input, mark.operation.number)
        if sole and not met[0][0].tainted_by:
            return None
        undefined = self.undefined_in(access, updated=any(out.buffer is buffer for out in operation.outs))
        return undefined and (undefined, next((mark.tainted_by for mark, _ in met if mark.tainted_by), operation))

    def _write(self, operation: Operation, access: Access, undefined: Region | None, culprit: Operation | None) -> None:
        for marks in (self._writes, *self._reads):
            if marks and (met := _meeting(marks, access.region)):
                self._require_order(met, operation, access)
                if marks is self._writes:
                    self._note_replaced(met, operation, access)
                _erase(marks, met)
        if defined := without(access.region, undefined) if undefined else access.region:
            self._writes.append(_Mark(defined, operation, access.buffer))
        if undefined:
            self._writes.append(_Mark(undefined, operation, access.buffer, culprit))
        access.buffer.written = union(access.buffer.written, access.region)

    def _note_replaced(self, met: list[tuple[_Mark, Region]], operation: Operation, access: Access) -> None:
        for mark, shared in met:
            rest = without(mark.region, shared)
            if rest is None:
                mark.operation.overwritten_by = operation
            elif mark.buffer.shares_data_with(access.buffer):
                self._leftovers.note_rest(operation, access, mark.operation, rest)

    @staticmethod
    def _check_own_overlap(operation: Operation) -> None:
        """A result may replace a source element for element. Any other overlap destroys input that is still due."""
        for position, out in enumerate(operation.outs):
            for other in operation.sources + operation.outs[:position]:
                if not common(out.region, other.region):
                    continue
                a, b = out.buffer, other.buffer
                aligned = (a.address, a.pitch, a.dtype.itemsize) == (b.address, b.pitch, b.dtype.itemsize)
                in_step = (
                    aligned and operation.form != "transpose" and (out.shape == other.shape or operation.form == "part")
                )
                if not in_step or any(other is earlier for earlier in operation.outs[:position]):
                    raise conflict(
                        OverlapError,
                        f"this {operation.name} writes {a} while it still needs {b}, and they overlap",
                        "move one tile so that they do not overlap; only element-wise results may replace a source",
                        operation,
                    )

    @staticmethod
    def _undefined_store(store: Operation, mask: Array, culprit: Operation) -> Exception:
        row, column = np.argwhere(mask)[0]
        cause = (
            "this tile never received them"
            if culprit is store
            else (f"they come from the {culprit.name} on line {culprit.where.line}, which read unwritten bytes")
        )
        return conflict(
            UndefinedDataError,
            f"this store writes {mask.sum()} undefined elements to {store.detail}, the first from [{row}, {column}] "
            f"of {store.sources[0].buffer}; {cause}",
            "load or fill the whole valid region first, or shrink the valid shape to what was written",
            *dict.fromkeys((store, culprit)),
        )
