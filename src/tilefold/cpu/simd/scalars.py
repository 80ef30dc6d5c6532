"""What kernels need on plain integers: tables of words, bit counts, atomics and calls by address."""

from typing import cast

from llvmlite import ir

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime import target
from tilefold.cpu.simd import memory
from tilefold.cpu.simd.memory import pointer, word
from tilefold.cpu.simd.vector import BUILDER, Vec, call_intrinsic, full, sqrt
from tilefold.dtypes import BOOL, F64, I32, I64, U8

get = inline(memory.load_word)
copy_bytes = inline(memory.copy_bytes)
prefetch = inline(memory.prefetch)


@inline
def byte_at(address: int) -> int:
    return memory.load(address, U8, 0).as_int()


@inline
def put_byte(address: int, value: int) -> None:
    memory.store(address, full(value, U8, 0))


@inline
def address_of(record: object) -> int:
    return cast(int, record)


@inline
def put(table: int, index: int, value: int) -> None:
    memory.store(table + 8 * index, full(value, I64, 0))


@inline
def count_bits(bits: int) -> int:
    return full(bits, I64, 0).intrinsic("ctpop").as_int()


@inline
def lowest_bit(bits: int) -> int:
    """The number of the lowest set bit, or 64."""
    return full(bits, I64, 0).intrinsic("cttz", ir.IntType(1)(0)).as_int()


@inline
def leading_zeros(bits: int) -> int:
    return full(bits, I64, 0).intrinsic("ctlz", ir.IntType(1)(0)).as_int()


@inline
def whole_root(value: int) -> int:
    return sqrt(full(value, F64, 0)).as_int()


@inline
def call(address: int, *arguments: object) -> int:
    """Call a kernel or C function with integers and records."""
    values = [word(argument) for argument in arguments]  # type: ignore[arg-type]
    signature = ir.FunctionType(ir.IntType(64), [value.type for value in values])
    builder = BUILDER.get()
    return Vec(builder.call(builder.inttoptr(word(address), signature.as_pointer()), values), I64, 0).as_int()


@inline
def atomic_get(table: int, index: int) -> int:
    return Vec(BUILDER.get().load_atomic(pointer(table + 8 * index, I64), "seq_cst", 8), I64, 0).as_int()


@inline
def atomic_put(table: int, index: int, value: int) -> None:
    BUILDER.get().store_atomic(word(value), pointer(table + 8 * index, I64), "seq_cst", 8)


@inline
def atomic_add(table: int, index: int, amount: int) -> int:
    """Returns the value from before."""
    before = BUILDER.get().atomic_rmw("add", pointer(table + 8 * index, I64), word(amount), "seq_cst")
    return Vec(before, I64, 0).as_int()


@inline
def atomic_replace(table: int, index: int, expected: int, value: int) -> int:
    """Compare and swap. Returns whether it swapped."""
    builder = BUILDER.get()
    outcome = builder.cmpxchg(pointer(table + 8 * index, I64), word(expected), word(value), "seq_cst")
    return Vec(builder.extract_value(outcome, 1), BOOL, 0).as_int()


@inline
def pause() -> None:
    """Idle for some tens of nanoseconds in a waiting loop."""
    if target.current().is_x86:
        call_intrinsic("llvm.x86.sse2.pause", ir.VoidType())
    elif target.current().is_arm:
        call_intrinsic("llvm.aarch64.isb", ir.VoidType(), full(15, I32, 0).value)
