"""Find loads and stores that meet in the caller's memory, on different cores or unordered on one.

The edges of all windows cut memory into cells, so that a window is exactly a few of them.
Each cell keeps its last store, and its first and latest load.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from tilefold.core.memory import address_of, overlaps_itself
from tilefold.dtypes import Array
from tilefold.language.checks.ordering import is_ordered, unordered
from tilefold.language.errors import ArgumentError, RaceError
from tilefold.language.tensors import aliased_groups
from tilefold.language.trace import Operation, Trace, Window, conflict


def _numbering(edges: Iterable[int]) -> dict[int, int]:
    return {edge: number for number, edge in enumerate(sorted(set(edges)))}


def _cells_by_index(windows: Sequence[Window]) -> Iterator[Iterable[Hashable]]:
    """For windows of one view, in which different indices are different bytes."""
    corners = [(0, *window.origin)[-2:] for window in windows]
    rows, columns = (
        _numbering(at[axis] + extra for at, w in zip(corners, windows, strict=True) for extra in (0, w.shape[axis]))
        for axis in (0, 1)
    )
    for (top, left), window in zip(corners, windows, strict=True):
        down = range(rows[top], rows[top + window.shape[0]])
        yield product([window.origin[:-2]], down, range(columns[left], columns[left + window.shape[1]]))


def _byte_runs(window: Window, array: Array) -> Array:
    """The start and stop of each contiguous run."""
    (step, run), (pitch, rows) = sorted(
        zip((0, *array.strides)[-2:], window.shape, strict=True), key=lambda a: abs(a[0])
    )
    first = address_of(array) + sum(at * stride for at, stride in zip(window.origin, array.strides, strict=True))
    starts = first + pitch * np.arange(rows)
    if abs(step) == array.itemsize:
        starts, size = starts + min(0, (run - 1) * step), run * array.itemsize
    else:
        starts, size = np.add.outer(starts, step * np.arange(run)).ravel(), array.itemsize
    return np.stack([starts, starts + size], axis=1)


def _cells_by_byte(windows: Sequence[Window], arrays: Sequence[Array]) -> Iterator[Iterable[Hashable]]:
    runs = [_byte_runs(window, arrays[window.tensor]) for window in windows]
    edges = np.unique(np.concatenate(runs))
    for window_runs in runs:
        yield (cell for first, stop in np.searchsorted(edges, window_runs).tolist() for cell in range(first, stop))


def _is_one_plain_view(arrays: Sequence[Array]) -> bool:
    views = {(address_of(x), x.strides, x.shape, x.itemsize) for x in arrays}
    return len(views) == 1 and not overlaps_itself(arrays[0])


def _check_pair(earlier: Operation, later: Operation, trace: Trace) -> None:
    aliased = "" if earlier.detail.tensor == later.detail.tensor else " (the arguments share memory)"
    if earlier.core != later.core:
        raise conflict(
            RaceError,
            f"core {later.core} {later.name}s {later.detail} and core {earlier.core} {earlier.name}s "
            f"{earlier.detail} on line {earlier.where.line}, and these overlap{aliased}",
            "give each core its own part of the tensor, or use two launches: cores meet only between launches",
            later,
            earlier,
        )
    if not is_ordered(earlier, later):
        raise unordered(
            earlier, later, f"the overlap of {later.detail} and {earlier.detail}{aliased}", trace.auto_mutex
        )


def _check_targets(operations: Sequence[Operation], arrays: Sequence[Array]) -> None:
    for number, store in {op.detail.tensor: op for op in reversed(operations) if op.form == "store"}.items():
        if overlaps_itself(arrays[number]):
            problem = (
                f"store writes {store.detail.name}, whose elements share memory (strides {arrays[number].strides})"
            )
            raise conflict(ArgumentError, problem, "pass a real copy, not a broadcast or expanded view", store)


def check_tensors(trace: Trace, arrays: Sequence[Array]) -> bool:
    """Returns whether the stores meet no other load or store at all, so that their order is free."""
    transfers = [operation for operation in trace.operations if operation.form in ("load", "store")]
    independent = True
    for group in aliased_groups(arrays):
        operations = [operation for operation in transfers if operation.detail.tensor in group]
        if all(operation.form == "load" for operation in operations):
            continue
        windows = [operation.detail for operation in operations]
        plain = _is_one_plain_view([arrays[number] for number in group])
        stores: dict[Hashable, Operation] = {}
        loads: dict[Hashable, tuple[Operation, Operation]] = {}
        for operation, cells in zip(
            operations, _cells_by_index(windows) if plain else _cells_by_byte(windows, arrays), strict=True
        ):
            rivals: dict[Operation | None, None] = {}
            for cell in cells:
                rivals[stores.get(cell)] = None
                if operation.form == "store":
                    rivals.update(dict.fromkeys(loads.pop(cell, ())))
                    stores[cell] = operation
                else:
                    loads[cell] = loads.get(cell, (operation,))[0], operation
            for rival in filter(None, rivals):
                independent = False
                _check_pair(rival, operation, trace)
        _check_targets(operations, arrays)
    return independent
