"""Turn checked operations into a program for the engine."""

from collections.abc import Iterator, Sequence
from functools import cache

from tilefold.core.call import request_for, resolve
from tilefold.core.methods import Folding, method_of
from tilefold.cpu.access.layout import Layout
from tilefold.cpu.elementwise.instructions import IMMEDIATE, LOCAL, Place
from tilefold.cpu.elementwise.program import Program, ProgramBuilder
from tilefold.cpu.fold.endings import Recipe
from tilefold.dtypes import Array, DType
from tilefold.language.trace import REDUCTIONS, Access, Operation
from tilefold.modes import ReduceMode
from tilefold.stats import by_mode

_TASK_BYTES = 256 << 10
# The forms that can write their result straight into a tensor.
_WRITES_ANYWHERE = ("part", "binary", "unary", "fill", "arange", "compare", "select", "copy", "transpose")


@cache
def _recipe_and_parameter(mode: ReduceMode, source: DType, result: DType, skipna: bool) -> tuple[Recipe, int]:
    call = resolve(request_for(by_mode(mode), None, dtype=result, skipna=skipna), (1,), source)
    method = method_of(call, Folding)
    return method.recipe_for(call), method.parameter(call)


def _immediate(bits: int) -> Place:
    return Place(IMMEDIATE, bits - (bits >> 63 << 64), 0)


def _broadcast(operation: Operation, sources: list[Place], scalar: int | None) -> tuple[Place, bool]:
    """The second source, and whether it has only one element for each row."""
    if scalar is not None:
        return _immediate(scalar), True
    (rows, columns), shape = operation.sources[1].shape, operation.outs[0].shape
    return sources[1]._replace(pitch=0) if rows < shape[0] else sources[1], columns < shape[1]


class Lowering:
    def __init__(self, arrays: Sequence[Array], buffer: int = LOCAL) -> None:
        """`buffer` is the number of an array to use as the Unified Buffer, in place of a task's local memory."""
        self.builder = ProgramBuilder()
        self._strides, self._buffer = [array.strides for array in arrays], buffer
        self._moved: dict[Operation | None, Place] = {}  # results that live in a tensor, and never in their tile
        self._dropped: set[Operation] = set()

    def _in_tensor(self, transfer: Operation) -> tuple[Place, int]:
        """A window's place, and the bytes between its elements."""
        window = transfer.detail
        strides = self._strides[window.tensor]
        offset = sum(at * stride for at, stride in zip(window.origin, strides, strict=True))
        return Place(window.tensor, offset, (0, *strides)[-2]), strides[-1]

    def _place(self, access: Access, producer: Operation | None) -> Place:
        return self._moved.get(producer) or Place(self._buffer, access.buffer.address, access.buffer.pitch)

    def bypass_buffer(self, operations: Sequence[Operation]) -> None:
        """Compute straight from and into tensors where a tile only passes data on. The stores' order must be free."""
        # A reduction is planned for its tile's layout, on which a sum's last bits depend, so it always reads the tile.
        pinned = {operation.producers[0] for operation in operations if operation.form in REDUCTIONS}
        for transfer in operations:
            if transfer.form == "load":
                producer, access = transfer, transfer.outs[0]
                movable = transfer not in pinned
            elif transfer.form == "store" and transfer.producers[0]:
                producer, access = transfer.producers[0], transfer.sources[0]
                movable = (
                    producer.form in _WRITES_ANYWHERE
                    and producer.readers == 1
                    and producer.outs[0].shape == access.shape
                )
            else:
                continue
            place, step = self._in_tensor(transfer)
            if movable and not producer.read_piecemeal and step == access.buffer.dtype.itemsize:
                self._moved[producer] = place
                self._dropped.add(transfer)

    def emit(self, operation: Operation) -> None:
        if operation in self._dropped:
            return
        build, form = self.builder, operation.form
        sources = list(map(self._place, operation.sources, operation.producers))
        main = (operation.outs or operation.sources)[0]
        out, shape, dtype = self._place(main, operation), main.shape, main.buffer.dtype
        if form == "load":
            place, step = self._in_tensor(operation)
            build.copy(out, place, *shape, dtype.itemsize, (dtype.itemsize, step))
        elif form == "store":
            place, step = self._in_tensor(operation)
            build.copy(place, sources[0], *shape, dtype.itemsize, (step, dtype.itemsize))
        elif form == "fill":
            build.fill(out, _immediate(operation.detail), shape, dtype.itemsize)
        elif form == "unary":
            build.unary(operation.name, operation.sources[0].buffer.dtype, dtype, out, sources[0], shape)
        elif form == "part":
            covered = operation.sources[1].shape if len(sources) > 1 else (0, 0)
            build.binary(operation.detail, dtype, out, sources[0], sources[-1], shape, covered)
        elif form == "binary":
            self._emit_binary(operation, out, sources)
        elif form == "compare":
            relation, scalar = operation.detail
            second, is_column = _broadcast(operation, sources, scalar)
            build.compare(relation, operation.sources[0].buffer.dtype, out, sources[0], second, shape, is_column)
        elif form == "select":
            tiles = iter(sources[1:])
            first, second = (next(tiles) if scalar is None else _immediate(scalar) for scalar in operation.detail)
            build.select(out, sources[0], first, second, shape, dtype.itemsize)
        elif form == "arange":
            axis, start = operation.detail
            build.arange(dtype, axis, out, _immediate(start), shape)
        elif form == "copy":
            build.copy(out, sources[0], *shape, dtype.itemsize, (dtype.itemsize, dtype.itemsize))
        elif form == "transpose":
            build.transpose(out, sources[0], shape, dtype.itemsize)
        else:
            self._emit_reduction(operation, out, sources[0])

    def _emit_binary(self, operation: Operation, out: Place, sources: list[Place]) -> None:
        shape, dtype = operation.outs[0].shape, operation.outs[0].buffer.dtype
        second, is_column = _broadcast(operation, sources, operation.detail)
        if is_column:
            self.builder.binary_with_column(operation.name, dtype, out, sources[0], second, shape)
        else:
            self.builder.binary(operation.name, dtype, out, sources[0], second, shape, shape)

    def _emit_reduction(self, operation: Operation, out: Place, source: Place) -> None:
        (buffer, shape, _), result = operation.sources[0], operation.outs[0].buffer.dtype
        layout = Layout(shape, (buffer.pitch, buffer.dtype.itemsize), buffer.dtype, swapped=False)
        match operation.form, operation.detail:
            case "median", (axis,):
                outs = [(self._place(access, None), access.buffer.dtype) for access in operation.outs]
                self.builder.nanmedian(axis, outs, source, layout)
            case "reduce", (axis, mode, skipna):
                self.builder.reduce(
                    *_recipe_and_parameter(mode, buffer.dtype, result, skipna), axis, out, source, layout
                )
            case "extreme", (axis, skipna):
                self.builder.find_extreme(operation.name == "argmax", axis, skipna, result, out, source, layout)
            case _:
                raise AssertionError(f"no lowering for the form {operation.form}")


def _tasks(operations: Sequence[Operation], independent: bool) -> Iterator[Sequence[Operation]]:
    """Cut between cores, and, if the stores' order is free, wherever no tile's data crosses."""
    stop = needed = len(operations)
    size = 0
    for operation in reversed(operations):
        at = operation.number
        needed = min(needed, operation.oldest_input)
        size += (operation.outs or operation.sources)[0].buffer.size
        first_of_core = at == 0 or operations[at - 1].core != operation.core
        if first_of_core or (independent and needed == at and size >= _TASK_BYTES):
            yield operations[at:stop]
            stop, size = at, 0


def lower(operations: Sequence[Operation], arrays: Sequence[Array], independent: bool) -> Program:
    lowering = Lowering(arrays)
    if independent:
        lowering.bypass_buffer(operations)
    for task in reversed(list(_tasks(operations, independent))):
        for operation in task:
            lowering.emit(operation)
        lowering.builder.end_task()
    return lowering.builder.finish()
