"""Positions in a small matrix: each element's own, and that of each row's extreme."""

from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.elementwise.instructions import Instruction, MatrixKernel
from tilefold.cpu.select.key_planes import keys_of
from tilefold.cpu.simd.floats import as_float, from_float, is_nan, load_elements, round_to_odd, storage, two_sum
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import put
from tilefold.cpu.simd.vector import Vec, constant, full, where
from tilefold.dtypes import F64, I32, I64, U64, DType, integer_range, is_float, sign_bit

_WORST, _BEST = integer_range(I64)


def _plus(start: Vec, numbers: Vec, dtype: DType) -> Vec:
    if not is_float(dtype):
        return start + numbers.astype(dtype)
    nearest, lost = two_sum(as_float(start, dtype).astype(F64), numbers.astype(F64))
    return from_float(round_to_odd(nearest, nearest * lost < 0, abs(lost) > 0), dtype)


def numberer(dtype: DType, axis: int) -> MatrixKernel:
    """The element at `start`, plus each position's number along the axis."""

    def numbering(lanes: int) -> Callable[[int, int, int, int], None]:
        @inline
        def some(line: int, start: int, row: int, column: int) -> None:
            numbers = constant(range(lanes), I32) + column if axis else full(row, I32, lanes)
            first = full(load(start, storage(dtype), 0), storage(dtype), lanes)
            store(line + column * dtype.itemsize, _plus(first, numbers, dtype))

        return some

    do_16, do_one = numbering(16), numbering(1)

    def number(do: Instruction, out: int, start: int, b: int, c: int) -> None:
        for row in range(do.rows):
            for column in range(0, do.columns - 15, 16):
                do_16(out + row * do.out.pitch, start, row, column)
            for column in range(do.columns & -16, do.columns):
                do_one(out + row * do.out.pitch, start, row, column)

    return number


def extreme_finder(dtype: DType, largest: bool, skipna: bool) -> MatrixKernel:
    """An int64 for each row: where its first extreme is, or -1 if every element is skipped."""
    # An integer may have the worst merit itself, but a float has it only as a skipped NaN.
    unless_beaten = -1 if is_float(dtype) else 0

    @inline
    def merit_at(address: int) -> int:
        raw = load_elements(address, dtype, 1)
        key = (keys_of(raw, dtype).astype(U64) ^ sign_bit(dtype) * (dtype.itemsize == 8)).view(I64)
        merit = key if largest else ~key
        if is_float(dtype):
            merit = where(is_nan(raw, dtype), merit.like(_WORST if skipna else _BEST), merit)
        return merit.as_int()

    def find(do: Instruction, out: int, a: int, b: int, c: int) -> None:
        for row in range(do.rows):
            best, position = _WORST, unless_beaten
            for column in range(do.columns):
                merit = merit_at(a + row * do.a.pitch + column * do.b_columns)
                if merit > best:
                    best, position = merit, column
            put(out, row, position)

    return find
