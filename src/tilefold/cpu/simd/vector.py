"""Explicit vectors. Operating on a `Vec` emits one portable LLVM instruction into the kernel being compiled.

A vector has as many lanes as the algorithm wants, and LLVM spreads it over the registers that the processor has.
No operation is reordered or fused, so every processor computes the same bits.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from typing import TypeAlias, cast

from llvmlite import ir

from tilefold.dtypes import BOOL, F16, F32, F64, I32, I64, DType, unsigned

BUILDER: ContextVar[ir.IRBuilder] = ContextVar("builder")

Operand: TypeAlias = "Vec | int | float"


def llvm_type(dtype: DType, lanes: int) -> ir.Type:
    floats = {F16: ir.HalfType, F32: ir.FloatType, F64: ir.DoubleType}
    element = floats[dtype]() if dtype in floats else ir.IntType(1 if dtype == BOOL else 8 * dtype.itemsize)
    return ir.VectorType(element, lanes) if lanes else element


def call_intrinsic(name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    builder = BUILDER.get()
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, arguments)


class Vec:
    """`lanes` values of one type; with 0 lanes, a scalar. A comparison gives a vector of BOOL, a mask."""

    def __init__(self, value: ir.Value, dtype: DType, lanes: int) -> None:
        self.value, self.dtype, self.lanes = value, dtype, lanes

    def like(self, other: Operand) -> Vec:
        """`other` with this type and lane count. Numbers and scalars are broadcast."""
        if not isinstance(other, Vec) or not other.lanes:
            return full(other, self.dtype, self.lanes)
        if (other.dtype, other.lanes) != (self.dtype, self.lanes):
            raise TypeError(f"{self.lanes} x {self.dtype} meets {other.lanes} x {other.dtype}")
        return other

    @property
    def suffix(self) -> str:
        element = f"{'f' if self.dtype.kind == 'f' else 'i'}{8 * self.dtype.itemsize}"
        return f"v{self.lanes}{element}" if self.lanes else element

    def _pick(self, for_signed: str, for_unsigned: str, for_float: str) -> str:
        return {"i": for_signed, "f": for_float}.get(self.dtype.kind, for_unsigned)

    def _binary(self, instruction: str, other: Operand) -> Vec:
        return Vec(getattr(BUILDER.get(), instruction)(self.value, self.like(other).value), self.dtype, self.lanes)

    def _compare(self, relation: str, other: Operand) -> Vec:
        # As in IEEE 754, only != holds for a NaN.
        name = self._pick("icmp_signed", "icmp_unsigned", "fcmp_unordered" if relation == "!=" else "fcmp_ordered")
        return Vec(getattr(BUILDER.get(), name)(relation, self.value, self.like(other).value), BOOL, self.lanes)

    def intrinsic(self, name: str, *others: ir.Value) -> Vec:
        value = call_intrinsic(f"llvm.{name}.{self.suffix}", self.value.type, self.value, *others)
        return Vec(value, self.dtype, self.lanes)

    def __add__(self, other: Operand) -> Vec:
        return self._binary(self._pick("add", "add", "fadd"), other)

    def __sub__(self, other: Operand) -> Vec:
        return self._binary(self._pick("sub", "sub", "fsub"), other)

    def __mul__(self, other: Operand) -> Vec:
        return self._binary(self._pick("mul", "mul", "fmul"), other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Operand) -> Vec:
        return self._binary("fdiv", other)

    def __and__(self, other: Operand) -> Vec:
        return self._binary("and_", other)

    def __or__(self, other: Operand) -> Vec:
        return self._binary("or_", other)

    def __xor__(self, other: Operand) -> Vec:
        return self._binary("xor", other)

    def __lshift__(self, other: Operand) -> Vec:
        return self._binary("shl", other)

    def __rshift__(self, other: Operand) -> Vec:
        return self._binary("ashr" if self.dtype.kind == "i" else "lshr", other)

    def __invert__(self) -> Vec:
        return self ^ -1

    def __abs__(self) -> Vec:
        if self.dtype.kind == "i":
            return self.intrinsic("abs", ir.IntType(1)(0))
        return self.intrinsic("fabs") if self.dtype.kind == "f" else self

    def __lt__(self, other: Operand) -> Vec:
        return self._compare("<", other)

    def __le__(self, other: Operand) -> Vec:
        return self._compare("<=", other)

    def __gt__(self, other: Operand) -> Vec:
        return self._compare(">", other)

    def __ge__(self, other: Operand) -> Vec:
        return self._compare(">=", other)

    def __eq__(self, other: Operand) -> Vec:  # type: ignore[override]
        return self._compare("==", other)

    def __ne__(self, other: Operand) -> Vec:  # type: ignore[override]
        return self._compare("!=", other)

    def __bool__(self) -> bool:
        raise TypeError("a vector has no truth value while it is being compiled; use where()")

    def astype(self, dtype: DType) -> Vec:
        """Convert each value. Integers wrap; a float must fit the integer type that it becomes."""
        if self.dtype.kind == "f" and dtype.kind == "f":
            name = "fpext" if dtype.itemsize > self.dtype.itemsize else "fptrunc"
        elif self.dtype.kind == "f":
            name = "fptosi" if dtype.kind == "i" else "fptoui"
        elif dtype.kind == "f":
            name = "sitofp" if self.dtype.kind == "i" else "uitofp"
        else:
            name = "trunc" if dtype.itemsize < self.dtype.itemsize else "sext" if self.dtype.kind == "i" else "zext"
        return Vec(getattr(BUILDER.get(), name)(self.value, llvm_type(dtype, self.lanes)), dtype, self.lanes)

    def view(self, dtype: DType) -> Vec:
        """The same bits as another type."""
        lanes = self.lanes * self.dtype.itemsize // dtype.itemsize
        return Vec(BUILDER.get().bitcast(self.value, llvm_type(dtype, lanes)), dtype, lanes)

    def spread(self, dtype: DType) -> Vec:
        """A mask as integers: all bits set where it holds."""
        return Vec(BUILDER.get().sext(self.value, llvm_type(dtype, self.lanes)), dtype, self.lanes)

    def as_int(self) -> int:
        """A scalar, or the first lane, as the int64 that a kernel computes with."""
        value = BUILDER.get().extract_element(self.value, ir.IntType(32)(0)) if self.lanes else self.value
        return cast(int, Vec(value, self.dtype, 0).astype(I64))


def constant(values: Iterable[int], dtype: DType) -> Vec:
    elements = [full(value, dtype, 0).value for value in values]
    return Vec(ir.Constant(llvm_type(dtype, len(elements)), elements), dtype, len(elements))


def full(value: Operand, dtype: DType, lanes: int) -> Vec:
    """A number or a scalar in every lane."""
    kind = llvm_type(dtype, lanes)
    if isinstance(value, Vec):
        scalar = value if value.dtype == dtype else value.astype(dtype)
        if not lanes:
            return scalar
        first = BUILDER.get().insert_element(ir.Constant(kind, None), scalar.value, ir.IntType(32)(0))
        return shuffle(Vec(first, dtype, lanes), [0] * lanes)
    element = llvm_type(dtype, 0)
    number = element(float(value) if dtype.kind == "f" else int(value) % 2**element.width)
    return Vec(ir.Constant(kind, [number] * lanes) if lanes else number, dtype, lanes)


def lanes_between(start: int, stop: int, lanes: int) -> Vec:
    """A mask of the lanes from `start` up to `stop`. Both may lie outside the vector."""
    numbers = constant(range(lanes), I32)
    return (numbers >= start) & (numbers < stop)


def shuffle(first: Vec, order: Sequence[int], second: Vec | None = None) -> Vec:
    """Pick lanes by number; those of `second` follow those of `first`."""
    other = first if second is None else second
    value = BUILDER.get().shuffle_vector(first.value, other.value, constant(order, I32).value)
    return Vec(value, first.dtype, len(order))


def where(mask: Vec, chosen: Vec, otherwise: Operand) -> Vec:
    value = BUILDER.get().select(mask.value, chosen.value, chosen.like(otherwise).value)
    return Vec(value, chosen.dtype, chosen.lanes)


def minimum(a: Vec, b: Operand) -> Vec:
    return where(a < b, a, b)


def maximum(a: Vec, b: Operand) -> Vec:
    return where(a > b, a, b)


def ordered_numbers(a: Vec, b: Vec) -> tuple[Vec, Vec]:
    """The smaller and the larger of floats that are not NaN, in one instruction each. A zero may get either sign."""
    smaller, larger = a.intrinsic("minnum", b.value), a.intrinsic("maxnum", b.value)
    for result in (smaller, larger):
        result.value.fastmath.add("nnan")
    return smaller, larger


def sqrt(x: Vec) -> Vec:
    return x.intrinsic("sqrt")


def add_exact_product(total: Vec, a: Vec, b: Vec) -> Vec:
    """`total + a * b`, fused where the processor can. The product must be exact, or processors would differ."""
    return a.intrinsic("fmuladd", b.value, total.value)


def swap_bytes(x: Vec) -> Vec:
    return x.intrinsic("bswap")


def across(operation: str, x: Vec) -> Vec:
    """One lane that holds the "add", "min" or "max" of all lanes of an integer vector."""
    name = operation if operation == "add" else ("s" if x.dtype.kind == "i" else "u") + operation
    value = call_intrinsic(f"llvm.vector.reduce.{name}.{x.suffix}", llvm_type(x.dtype, 0), x.value)
    return full(Vec(value, x.dtype, 0), x.dtype, 1)


def bitmask(mask: Vec) -> int:
    """A mask of 8, 16, 32 or 64 lanes as an integer, lane 0 in bit 0."""
    return Vec(BUILDER.get().bitcast(mask.value, ir.IntType(mask.lanes)), unsigned(mask.lanes // 8), 0).as_int()


def mask_of(bits: int, lanes: int) -> Vec:
    """Undoes `bitmask`, for any number of lanes."""
    low = BUILDER.get().trunc(full(bits, I64, 0).value, ir.IntType(lanes))
    return Vec(BUILDER.get().bitcast(low, llvm_type(BOOL, lanes)), BOOL, lanes)


def any_lane(mask: Vec) -> int:
    builder = BUILDER.get()
    bits = builder.bitcast(mask.value, ir.IntType(mask.lanes))
    return Vec(builder.icmp_unsigned("!=", bits, bits.type(0)), BOOL, 0).as_int()


def compress(x: Vec, mask: Vec) -> Vec:
    """The lanes where `mask` holds, packed at the start. It is slow unless `target.compresses`."""
    return x.intrinsic("experimental.vector.compress", mask.value, x.like(0).value)
