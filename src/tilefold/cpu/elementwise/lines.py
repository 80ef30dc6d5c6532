"""Arithmetic on contiguous lines, element by element. `out` may be one of the sources."""

import operator
from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.fold.extremes import Extreme
from tilefold.cpu.simd.floats import as_float, exp, from_float, load_elements
from tilefold.cpu.simd.logarithm import log
from tilefold.cpu.simd.memory import load, store, store_past_cache
from tilefold.cpu.simd.numbers import as_number
from tilefold.cpu.simd.scalars import call, copy_bytes
from tilefold.cpu.simd.vector import Vec, constant, full, sqrt, where
from tilefold.dtypes import BOOL, F64, U8, DType, is_float, sign_bit, signed, unsigned

# (out, a, b, how many elements b has, how many out and a have)
LineKernel = Callable[[int, int, int, int, int], None]

_ARITHMETIC: dict[str, Callable[[Vec, Vec], Vec]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}

_FLOAT_FUNCTIONS: dict[str, Callable[[Vec], Vec]] = {
    "sqrt": sqrt,
    "rsqrt": lambda x: x.astype(F64).like(1) / sqrt(x.astype(F64)),
    "exp": lambda x: exp(x.astype(F64)),
    "log": lambda x: log(x.astype(F64)),
}


def combine(operation: str, a: Vec, b: Vec, dtype: DType) -> Vec:
    if operation in ("maximum", "minimum"):
        fold = Extreme(dtype, largest=operation == "maximum")
        return fold.element(fold.combine((fold.key(a),), (fold.key(b),)))
    if is_float(dtype):  # float32 has over twice the digits of a 16-bit float, so rounding through it is harmless
        return from_float(_ARITHMETIC[operation](as_float(a, dtype), as_float(b, dtype)), dtype)
    return a | b if dtype == BOOL else _ARITHMETIC[operation](a, b)


def transform(operation: str, x: Vec, dtype: DType, result: DType) -> Vec:
    if operation == "cast":
        return x if dtype == result else as_number(x, dtype).convert(result)
    if operation == "abs":
        return x.view(unsigned(dtype.itemsize)) & sign_bit(dtype) - 1 if is_float(dtype) else abs(x)
    return from_float(_FLOAT_FUNCTIONS[operation](as_float(x, dtype)), dtype)


def binary(operation: str, dtype: DType) -> LineKernel:
    itemsize = dtype.itemsize

    def combining(lanes: int) -> Callable[[int, int, int], None]:
        @inline
        def some(out: int, a: int, b: int) -> None:
            store(out, combine(operation, load_elements(a, dtype, lanes), load_elements(b, dtype, lanes), dtype))

        return some

    do_64_bytes, do_16_bytes, do_one = combining(64 // itemsize), combining(16 // itemsize), combining(1)

    def line(out: int, a: int, b: int, shared: int, count: int) -> None:
        """Where `b` has run out, `a` is copied."""
        done, stop = 0, shared * itemsize
        while done + 64 <= stop:
            do_64_bytes(out + done, a + done, b + done)
            done += 64
        while done + 16 <= stop:
            do_16_bytes(out + done, a + done, b + done)
            done += 16
        while done < stop:
            do_one(out + done, a + done, b + done)
            done += itemsize
        if shared < count and out != a:
            copy_bytes(out + done, a + done, count * itemsize - done)

    return line


def streaming(operation: str, dtype: DType) -> Callable[[int, int, int, int, int, int], None]:
    """`binary` for results too large to stay in the cache. It leaves the ends of a line to that kernel."""
    itemsize, lanes = dtype.itemsize, 64 // dtype.itemsize

    @inline
    def combine_some(out: int, a: int, b: int) -> None:
        store_past_cache(out, combine(operation, load_elements(a, dtype, lanes), load_elements(b, dtype, lanes), dtype))

    @inline
    def copy_some(out: int, a: int) -> None:
        store_past_cache(out, load(a, U8, 64))

    def line(out: int, a: int, b: int, shared: int, count: int, plain: int) -> None:
        start = -out & 63
        if (out == a) | (out == b) or start % itemsize or start + 128 > count * itemsize:
            call(plain, out, a, b, shared, count)
            return
        call(plain, out, a, b, min(shared, start // itemsize), start // itemsize)
        while start + 64 <= shared * itemsize:
            combine_some(out + start, a + start, b + start)
            start += 64
        if start < shared * itemsize and start + 64 <= count * itemsize:
            call(plain, out + start, a + start, b + start, shared - start // itemsize, lanes)
            start += 64
        while start + 64 <= count * itemsize:
            copy_some(out + start, a + start)
            start += 64
        call(plain, out + start, a + start, b + start, max(0, shared - start // itemsize), count - start // itemsize)

    return line


def narrow(operation: str, dtype: DType, size: int) -> Callable[[int, int, int, int, int, int, int], None]:
    """`binary` for packed lines of at most `size` bytes, one vector each. The next line overwrites the excess."""
    itemsize, lanes = dtype.itemsize, size // dtype.itemsize

    @inline
    def combine_line(out: int, a: int, b: int, shared: int) -> None:
        combined = combine(operation, load_elements(a, dtype, lanes), load_elements(b, dtype, lanes), dtype)
        is_shared = constant(range(lanes), signed(itemsize)) < shared
        store(out, where(is_shared, combined, load(a, combined.dtype, lanes)))

    def lines(out: int, a: int, b: int, shared: int, count: int, rows: int, plain: int) -> None:
        pitch, b_pitch = count * itemsize, shared * itemsize
        for row in range(rows):
            if (rows - row) * b_pitch >= size:
                combine_line(out + row * pitch, a + row * pitch, b + row * b_pitch, shared)
            else:  # a vector would reach past the last line
                call(plain, out + row * pitch, a + row * pitch, b + row * b_pitch, shared, count)

    return lines


def unary(operation: str, dtype: DType, result: DType) -> LineKernel:
    def transforming(lanes: int) -> Callable[[int, int, int], None]:
        @inline
        def some(out: int, a: int, at: int) -> None:
            x = load_elements(a + at * dtype.itemsize, dtype, lanes)
            store(out + at * result.itemsize, transform(operation, x, dtype, result))

        return some

    do_16, do_one = transforming(16), transforming(1)

    def line(out: int, a: int, b: int, shared: int, count: int) -> None:
        for at in range(0, count - 15, 16):
            do_16(out, a, at)
        for at in range(count & -16, count):
            do_one(out, a, at)

    return line


def filler(itemsize: int) -> Callable[[int, int, int], None]:
    bits, lanes = unsigned(itemsize), 32 // itemsize

    @inline
    def fill_some(address: int, element: int) -> None:
        store(address, full(load(element, bits, 0), bits, lanes))

    def fill(line: int, element: int, count: int) -> None:
        """Writes whole vectors, so `line` must be scratch."""
        for at in range(0, count, lanes):
            fill_some(line + at * itemsize, element)

    return fill
