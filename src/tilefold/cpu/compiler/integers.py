"""Python's integer operators on 64-bit words. Results wrap, and dividing by 0 gives 0, since a kernel cannot raise."""

import ast
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from tilefold.cpu.simd.vector import BUILDER, Vec, full, maximum, minimum, where
from tilefold.dtypes import I64, U64

Integer: TypeAlias = int | Vec  # known while compiling, or only when the kernel runs


def wrapped(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def as_word(number: Integer) -> Vec:
    return full(number, I64, 0)


def _divide(a: Vec, b: Vec) -> tuple[Vec, Vec]:
    """The processor rounds towards 0, and traps on a divisor of 0 or on the lowest number over -1."""
    builder, would_trap = BUILDER.get(), (b == 0) | (b == -1)
    divisor = where(would_trap, b.like(1), b)
    quotient, rest = (Vec(divide(a.value, divisor.value), I64, 0) for divide in (builder.sdiv, builder.srem))
    borrow = ((rest != 0) & ((rest ^ b) < 0)).spread(I64)
    return where(would_trap, a * b, quotient + borrow), rest + (borrow & b)


def _floor_divide(a: Vec, b: Integer) -> Vec:
    if isinstance(b, int) and b > 0 and b.bit_count() == 1:
        return a >> b.bit_length() - 1
    return _divide(a, as_word(b))[0]


def _remainder(a: Vec, b: Integer) -> Vec:
    if isinstance(b, int) and b > 0 and b.bit_count() == 1:
        return a & b - 1
    return _divide(a, as_word(b))[1]


def _shift_left(a: Vec, b: Integer) -> Vec:
    return where(as_word(b).view(U64) < 64, a << b, 0)


def _shift_right(a: Vec, b: Integer) -> Vec:
    return a >> minimum(as_word(b).view(U64), 63).view(I64)


# How to compute with two known numbers, and how to emit the operation if that is different.
_Rule: TypeAlias = tuple[Callable[[Any, Any], Any], Callable[[Vec, Integer], Vec] | None]
BINARY: dict[object, _Rule] = {
    ast.Add: (operator.add, None),
    ast.Sub: (operator.sub, None),
    ast.Mult: (operator.mul, None),
    ast.BitAnd: (operator.and_, None),
    ast.BitOr: (operator.or_, None),
    ast.BitXor: (operator.xor, None),
    ast.FloorDiv: (lambda a, b: b and a // b, _floor_divide),
    ast.Mod: (lambda a, b: b and a % b, _remainder),
    ast.LShift: (lambda a, b: a << min(b % 2**64, 64), _shift_left),
    ast.RShift: (lambda a, b: a >> min(b % 2**64, 64), _shift_right),
    ast.Lt: (operator.lt, None),
    ast.LtE: (operator.le, None),
    ast.Gt: (operator.gt, None),
    ast.GtE: (operator.ge, None),
    ast.Eq: (operator.eq, None),
    ast.NotEq: (operator.ne, None),
    min: (min, minimum),
    max: (max, maximum),
}
UNARY: dict[object, Callable[[Integer], Integer]] = {
    ast.USub: lambda a: binary(ast.Sub, 0, a),
    ast.Invert: lambda a: binary(ast.BitXor, a, -1),
    ast.Not: lambda a: binary(ast.Eq, a, 0),
    abs: lambda a: binary(max, a, binary(ast.Sub, 0, a)),
}


def binary(operation: object, a: Integer, b: Integer) -> Integer:
    """A comparison gives 1 or 0."""
    compute, emit = BINARY[operation]
    if isinstance(a, int) and isinstance(b, int):
        return wrapped(compute(a, b))
    return as_word((emit or compute)(as_word(a), b))
