"""Make a mask of bytes by comparing, and choose elements by one."""

import operator
from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.elementwise.instructions import Instruction, MatrixKernel
from tilefold.cpu.elementwise.lines import LineKernel
from tilefold.cpu.simd.floats import as_float, load_elements
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.vector import Vec, full, where
from tilefold.dtypes import U8, DType, is_float, unsigned

_RELATIONS: dict[str, Callable[[Vec, Vec], Vec]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def comparer(relation: str, dtype: DType) -> LineKernel:
    def comparing(lanes: int) -> Callable[[int, int, int, int], None]:
        def numbers(line: int, at: int) -> Vec:
            raw = load_elements(line + at * dtype.itemsize, dtype, lanes)
            return as_float(raw, dtype) if is_float(dtype) else raw

        @inline
        def some(out: int, a: int, b: int, at: int) -> None:
            store(out + at, _RELATIONS[relation](numbers(a, at), numbers(b, at)).astype(U8))

        return some

    do_16, do_one = comparing(16), comparing(1)

    def line(out: int, a: int, b: int, shared: int, count: int) -> None:
        for at in range(0, count - 15, 16):
            do_16(out, a, b, at)
        for at in range(count & -16, count):
            do_one(out, a, b, at)

    return line


def chooser(itemsize: int, a_is_scalar: bool, b_is_scalar: bool) -> MatrixKernel:
    bits = unsigned(itemsize)

    def choosing(lanes: int) -> Callable[[int, int, int, int, int], None]:
        def elements(line: int, at: int, is_scalar: bool) -> Vec:
            return full(load(line, bits, 0), bits, lanes) if is_scalar else load(line + at * itemsize, bits, lanes)

        @inline
        def some(out: int, a: int, b: int, mask: int, at: int) -> None:
            is_set = load(mask + at, U8, lanes) != 0
            store(out + at * itemsize, where(is_set, elements(a, at, a_is_scalar), elements(b, at, b_is_scalar)))

        return some

    do_16, do_one = choosing(16), choosing(1)

    def choose(do: Instruction, out: int, a: int, b: int, mask: int) -> None:
        for _ in range(do.rows):
            for at in range(0, do.columns - 15, 16):
                do_16(out, a, b, mask, at)
            for at in range(do.columns & -16, do.columns):
                do_one(out, a, b, mask, at)
            out, a, b, mask = out + do.out.pitch, a + do.a.pitch, b + do.b.pitch, mask + do.c.pitch

    return choose
