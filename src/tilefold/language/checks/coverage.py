"""Find the parts of its tensors that a launch leaves out, over all its cores.

Using a part of one tensor is ordinary: a crop, a row of a table, a slot in a cache. So a gap is suspected only where
something else shows that it should not be there, and never where a scalar argument asks for it.
"""

import itertools
import math
import numbers
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tilefold.language.checks.footprints import Axis, Use, uses_of
from tilefold.language.errors import CoverageWarning
from tilefold.language.trace import Operation, Suspicion, Trace


def _whole_numbers(values: Iterable[object]) -> Iterator[int]:
    for value in values:
        if isinstance(value, tuple | list):
            yield from _whole_numbers(value)
        elif isinstance(value, numbers.Integral) and not isinstance(value, bool):
            yield int(value)


def _is_asked_for(axis: Axis, gap: range, scalars: set[int]) -> bool:
    """Says whether the scalars give a length before padding, the start of a part, or the number of an equal part."""
    if axis.gaps[0].start == 0 and axis.gaps[-1].stop == axis.size:  # a window in the middle is no accident
        return True
    part, spare = divmod(axis.pieces[0][0], axis.covered)
    if not spare and not axis.size % axis.covered and part in scalars:
        return True
    if gap.stop < axis.size:
        return gap.stop in scalars
    last_start = max(start for start, _ in axis.pieces)
    return any(last_start < scalar <= gap.start for scalar in scalars)


def _is_same_end(source: Axis, unloaded: range, target: Axis, unstored: range) -> bool:
    """The sizes may differ by a halo or by a factor, or the output may have one element for each tile."""
    at_the_start = unloaded.start == unstored.start == 0
    at_the_stop = (unloaded.stop, unstored.stop) == (source.size, target.size)
    is_same_axis = source.number == target.number or source.rank - source.number == target.rank - target.number
    if not (at_the_start or at_the_stop):
        return False
    if len(unloaded) == len(unstored) and (source.size == target.size or is_same_axis):
        return True
    is_in_proportion = len(unloaded) * target.size == len(unstored) * source.size
    is_one_for_each_tile = (
        target.size == -(-source.size // source.step) and source.covered == target.covered * source.step
    )
    return is_same_axis and (is_in_proportion or is_one_for_each_tile)


def _shared_gaps(source: Axis, target: Axis) -> Iterator[tuple[range, range]]:
    for unloaded, unstored in itertools.product(*(axis.gaps[:1] + axis.gaps[-1:] for axis in (source, target))):
        if _is_same_end(source, unloaded, target, unstored):
            yield unloaded, unstored
    if source.name != target.name and source.size == target.size and source.gaps and source.gaps == target.gaps:
        yield source.gaps[0], target.gaps[0]


class _Coverage:
    def __init__(
        self, trace: Trace, useful: set[Operation], shapes: Mapping[str, tuple[int, ...]], scalars: set[int]
    ) -> None:
        self._trace, self._scalars = trace, scalars
        transfers = [operation for operation in trace.operations if operation.form in ("load", "store")]
        first_forms = {transfer.detail.name: transfer.form for transfer in reversed(transfers)}
        # A tensor that is stored to first is a workspace, which may well be larger than it need be.
        loads = (load for load in transfers if load.form == "load" and first_forms[load.detail.name] == "load")
        self._inputs = uses_of((load for load in loads if load in useful), shapes)
        self._outputs = uses_of((transfer for transfer in transfers if transfer.form == "store"), shapes)

    def check(self) -> None:
        pairs = itertools.product(self._inputs, self._outputs)
        suspected = {use.name for pair in pairs if self._check_pair(*pair) for use in pair}
        for use in (*self._inputs, *self._outputs):
            if use.name not in suspected:
                self._check_offsets(use)
                self._check_seams(use)
        for source in self._inputs:
            if source.name not in suspected:
                self._check_reduced_tail(source)

    def _is_sized_by_another_input(self, axis: Axis) -> bool:
        """An update in place may cover just as much as a smaller operand does."""
        others = (other for use in self._inputs if use.name != axis.name for other in use.axes)
        return any(other.number == axis.number and not other.gaps and other.size == axis.covered for other in others)

    def _check_pair(self, source: Use, target: Use) -> bool:
        """Returns whether it suspects anything."""
        pairs = itertools.product(source.axes, target.axes)
        for loaded, stored in sorted(pairs, key=lambda pair: pair[0].number != pair[1].number):  # transposed ones last
            if source.name == target.name and loaded.gaps and self._is_sized_by_another_input(loaded):
                continue
            for unloaded, unstored in _shared_gaps(loaded, stored):
                if _is_asked_for(loaded, unloaded, self._scalars) or _is_asked_for(stored, unstored, self._scalars):
                    continue
                self._trace.suspect(
                    CoverageWarning,
                    f"{loaded.text_of(unloaded)} is never loaded and used, "
                    f"and {stored.text_of(unstored)} is never stored",
                    "check the loop's bounds and step, and handle a ragged tail with pl.set_validshape; "
                    "to leave out padding, pass a slice of the array, or its length as a scalar",
                    source.beside(loaded, unloaded),
                    target.beside(stored, unstored),
                )
                return True
        return False

    def _check_offsets(self, use: Use) -> None:
        """As many elements are moved as the tensor has, but some of them twice. So others are left out."""
        if use.elements_moved != math.prod(use.shape):
            return
        if axis := next((axis for axis in use.axes if axis.gaps), None):
            gap = axis.gaps[-1]
            if _is_asked_for(axis, gap, self._scalars):
                return
            transfer, missed = use.beside(axis, gap), axis.text_of(gap)
        else:
            last_at = {transfer.detail.origin: transfer for transfer in use.transfers}
            if len(last_at) == len(use.transfers):
                return
            transfer = next(transfer for transfer in use.transfers if last_at[transfer.detail.origin] is not transfer)
            missed = f"some of {use.name}"
        self._trace.suspect(
            CoverageWarning,
            f"these {transfer.name}s move as many elements as {use.name} has, but repeat some and miss {missed}",
            "make the offsets advance by a whole tile, with the loop and with the core",
            transfer,
        )

    def _check_seams(self, use: Use) -> None:
        """A valid shape that is one short of its tile leaves a seam between each tile and the next."""
        for axis in use.axes[-2:]:
            seams = (gap for gap in axis.gaps if len(gap) == 1 and 1 < gap.start < axis.size - 1)
            if gap := next(seams, None):
                transfer = use.beside(axis, gap)
                buffer, valid, _ = (transfer.outs or transfer.sources)[0]
                tile_axis = axis.number - axis.rank
                if 1 < valid[tile_axis] == buffer.shape[tile_axis] - 1:
                    self._trace.suspect(
                        CoverageWarning,
                        f"this {transfer.name} is one short of its tile, and so skips {axis.text_of(gap)}",
                        "correct the valid shape, or the loop's step",
                        transfer,
                    )

    def _check_reduced_tail(self, source: Use) -> None:
        """Whole tiles walk along an axis that no output has, and stop less than a tile before its end."""
        for axis in source.axes:
            if len(axis.gaps) != 1 or len(axis.pieces) < 2:
                continue
            gap, step = axis.gaps[0], axis.step
            is_walk = axis.pieces == [(start, start + step) for start in range(0, gap.start, step)]
            if not is_walk or gap.stop != axis.size or len(gap) >= step or _is_asked_for(axis, gap, self._scalars):
                continue
            load = source.beside(axis, gap)
            tile_axis = axis.number - axis.rank
            is_whole_tile = load.outs[0].buffer.shape[tile_axis] == step
            if is_whole_tile and self._is_reduced_everywhere(source, axis):
                self._trace.suspect(
                    CoverageWarning,
                    f"these loads take whole tiles of {step}, and {axis.text_of(gap)} is never loaded and used",
                    "handle the ragged tail with pl.set_validshape; "
                    "to leave out padding, pass a slice of the array, or its length as a scalar",
                    load,
                )

    def _is_reduced_everywhere(self, source: Use, axis: Axis) -> bool:
        """Says whether no other tensor has a size that could come from the covered length, as a crop's does."""
        kept = Counter(other.covered for other in source.axes if other is not axis)
        unrelated = {1, axis.size, self._trace.cores}
        others = (use for use in (*self._inputs, *self._outputs) if use is not source)
        return all(unrelated.issuperset(Counter(use.shape) - kept) for use in others)


def check_coverage(
    trace: Trace, useful: set[Operation], shapes: Mapping[str, tuple[int, ...]], scalars: Sequence[object]
) -> None:
    """`useful` has the operations whose data reaches a store, and `shapes` those of the tensors, by name."""
    lengths = set(_whole_numbers(scalars))
    if trace.tried_a_transfer:
        _Coverage(trace, useful, shapes, lengths).check()
    elif trace.buffers and shapes and 0 not in lengths and all(map(math.prod, shapes.values())):
        place = trace.buffers[0].declared
        problem = f"{trace.kernel} makes this tile, but never loads or stores any of {', '.join(shapes)}"
        fix = "look for a loop over whole tiles that has no round, because the tensors are smaller than a tile"
        trace.suspicions[CoverageWarning, place] = Suspicion(CoverageWarning, problem, fix, (place,), ())
