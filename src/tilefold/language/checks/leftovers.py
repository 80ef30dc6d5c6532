"""Follow the data that a short write leaves behind in a tile, and suspect it if it reaches a store.

Computing on such data is harmless, so a kernel may work on whole tiles and then mask or drop what is left over.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tilefold.dtypes import Array
from tilefold.language.checks.undefined import chosen_only, spread
from tilefold.language.errors import StaleDataWarning
from tilefold.language.regions import Region, common, rectangle, union, without
from tilefold.language.trace import Access, Operation, Trace


class _History(NamedTuple):
    earlier: Operation  # wrote the data
    shorter: Operation  # replaced only a part of it
    reader: Operation | None = None  # was the first to take in the rest


def _descends_from(operation: Operation, ancestor: Operation) -> bool:
    due, seen = [operation], set()
    while due:
        for supplier in due.pop().suppliers():
            if supplier is ancestor:
                return True
            if supplier.number > ancestor.number and supplier not in seen:
                seen.add(supplier)
                due.append(supplier)
    return False


def _supersedes(shorter: Operation, earlier: Operation) -> bool:
    """Says whether a write starts the tile's next use. Padding, a patch on fresh data and an update do not."""
    if not (shorter.depends_on_tensors and earlier.depends_on_tensors):
        return False
    if shorter.form == earlier.form == "load" and shorter.detail.tensor == earlier.detail.tensor:
        return True
    return earlier.readers > 0 and not _descends_from(shorter, earlier)


class Leftovers:
    """The bytes of one core that hold left-over data, or anything computed from it."""

    def __init__(self, trace: Trace, known_values: Callable[[Access], Array | None]) -> None:
        self._trace, self._known_values = trace, known_values
        self.regions: dict[_History, Region] = {}

    def note_rest(self, shorter: Operation, written: Access, earlier: Operation, rest: Region) -> None:
        """`rest` is what `shorter` spared of the data that `earlier` wrote."""
        buffer = written.buffer
        inside = common(rest, rectangle(buffer.address, buffer.size, 1, buffer.size))
        if inside and _supersedes(shorter, earlier):
            self._add(_History(earlier, shorter), inside)

    def _add(self, history: _History, region: Region) -> None:
        self.regions[history] = union(self.regions.get(history), region)

    def follow(self, operation: Operation) -> None:
        """Carries left-over data from an operation's sources to its results, which replace what was there."""
        reached = self._reached(operation)
        for out in operation.outs:
            rests = ((history, without(region, out.region)) for history, region in self.regions.items())
            self.regions = {history: rest for history, rest in rests if rest}
        for history, results in reached.items():
            for out in operation.outs:
                if region := out.region_of(results):
                    self._add(history, region)

    def _reached(self, operation: Operation) -> dict[_History, Array]:
        """Marks the results that left-over data goes into. Keeping one history for each keeps the work bounded."""
        blamed, parts = None, []
        for source in operation.sources:
            part = None
            for history, region in self.regions.items():
                if shared := common(source.region, region):
                    part = union(part, shared)
                    blamed = blamed or history
            parts.append(part)
        if blamed is None:
            return {}
        blamed = blamed._replace(reader=blamed.reader or operation)
        if operation.form == "store":
            self._suspect(blamed, operation)
            return {}
        masks = [source.elements_in(part) for source, part in zip(operation.sources, parts, strict=True)]
        if operation.form == "select":
            choices = self._known_values(operation.sources[0])
            # A mask that comes from a tensor may well be there to drop just these elements.
            masks = masks[:1] if choices is None else chosen_only(operation, masks, np.asarray(choices != 0))
        return {blamed: spread(operation, masks)}

    def _suspect(self, history: _History, store: Operation) -> None:
        earlier, shorter, reader = history.earlier, history.shorter, history.reader or store
        fate = "" if reader is store else f"; they reach {store.detail} on line {store.where.line}"
        self._trace.suspect(
            StaleDataWarning,
            f"this {reader.name} takes in elements left over from an earlier {earlier.name} on line "
            f"{earlier.where.line}, since the {shorter.name} on line {shorter.where.line} wrote only "
            f"{list(shorter.outs[0].shape)}{fate}",
            "keep the valid shape to what was written, or fill the tile before the short write",
            reader,
            shorter,
        )
