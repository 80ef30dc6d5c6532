"""Find a source that broadcasts only because a ragged tail left it one row or one column.

A tail of two would be an error, so such a kernel passes at most sizes. A tile that is declared with one row or column,
a reduction's result and a load from a tensor of one row or column are true broadcasts.
"""

from collections.abc import Iterator, Sequence

from tilefold.language.errors import BroadcastWarning, Location
from tilefold.language.trace import REDUCTIONS, Operation, Trace, Window

_AXES = "row", "column"
_Tails = dict[tuple[Operation, int], Operation]  # for a result and its axis of length 1, the load that made it so


def _broadcast_axes(operation: Operation) -> list[int]:
    """Returns the axes along which the second source is repeated, though its tile has room for more."""
    if operation.form not in ("binary", "compare") or len(operation.sources) < 2:
        return []
    first, second = operation.sources
    return [axis for axis in (0, 1) if first.shape[axis] > second.shape[axis] and second.buffer.shape[axis] > 1]


def _edge(window: Window, axis: int, steps: int) -> tuple[object, ...]:
    """Names the place that lies so many steps along a tile's axis from the window's start."""
    origin = [0, *window.origin]
    origin[axis - 2] += steps
    return window.tensor, axis, *origin


def _tail_loads(operations: Sequence[Operation]) -> _Tails:
    """A tail starts where a longer load ends. That one came first, or came from the same line."""
    loads = [operation for operation in operations if operation.form == "load"]
    first_ending_at: dict[tuple[object, ...], int] = {}
    lines_ending_at: set[tuple[object, ...]] = set()
    for load in loads:
        for axis, length in enumerate(load.detail.shape):
            if length > 1:
                end = _edge(load.detail, axis, length)
                first_ending_at.setdefault(end, load.number)
                lines_ending_at.add((load.where, end))
    tails: _Tails = {}
    first_like: dict[tuple[Location, Window], int] = {}  # every core may load the same reference row
    for load in loads:
        for axis, length in enumerate(load.detail.shape):
            if length == 1:
                start = _edge(load.detail, axis, 0)
                number = first_like.setdefault((load.where, load.detail), load.number)
                if (load.where, start) in lines_ending_at or first_ending_at.get(start, number) < number:
                    tails[load, axis] = load
    return tails


def _tails_in(operation: Operation, position: int, axis: int, tails: _Tails) -> Iterator[Operation]:
    if operation.sources[position].shape[axis] == 1:
        yield from (tails[key] for supplier in operation.suppliers_of(position) if (key := (supplier, axis)) in tails)


def _pass_on(operation: Operation, tails: _Tails) -> None:
    """A result is one row long because its source is, unless the operation reduces the rows anyway."""
    for axis in (0, 1):
        is_reduced = operation.form in REDUCTIONS and operation.detail[0] == axis
        if operation.outs and operation.outs[0].shape[axis] == 1 and not is_reduced:
            source_axis = 1 - axis if operation.form == "transpose" else axis
            for position in range(len(operation.sources)):
                for load in _tails_in(operation, position, source_axis, tails):
                    tails[operation, axis] = load


def _suspect(trace: Trace, operation: Operation, axis: int, cause: str, *others: Operation) -> None:
    trace.suspect(
        BroadcastWarning,
        f"this {operation.name} repeats one {_AXES[axis]} of src1 over {operation.sources[0].shape[axis]}, but {cause}",
        "give every operand the tail's valid shape, or use a part operation; "
        f"to broadcast, use a tile of one {_AXES[axis]}",
        operation,
        *others,
    )


def check_broadcasts(trace: Trace) -> None:
    if not any(map(_broadcast_axes, trace.operations)):
        return
    tails = _tail_loads(trace.operations)
    read_in_full: set[tuple[Location, int, int]] = set()  # a line, the address of its src1, and an axis
    for operation in trace.operations:
        for axis in _broadcast_axes(operation):
            is_narrowed = any(supplier.outs[0].shape[axis] > 1 for supplier in operation.suppliers_of(1))
            if load := next(_tails_in(operation, 1, axis, tails), None):
                cause = f"only because {load.detail}, loaded on line {load.where.line}, is a ragged tail"
                _suspect(trace, operation, axis, cause, load)
            elif is_narrowed and (operation.where, operation.sources[1].buffer.address, axis) in read_in_full:
                _suspect(trace, operation, axis, "the tile holds more, and this line took more of it before")
        if operation.form in ("binary", "compare") and len(operation.sources) == 2:
            buffer, shape, _ = operation.sources[1]
            read_in_full.update((operation.where, buffer.address, axis) for axis in (0, 1) if shape[axis] > 1)
        if tails:
            _pass_on(operation, tails)
