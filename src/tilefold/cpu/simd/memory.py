"""Loads and stores at raw addresses, with no alignment assumed."""

from llvmlite import ir

from tilefold.cpu.simd.vector import BUILDER, Vec, call_intrinsic, full, llvm_type
from tilefold.dtypes import I32, I64, U8, DType


def word(value: int) -> ir.Value:
    """A kernel's integer, or a Python one, as an LLVM value."""
    return full(value, I64, 0).value


def pointer(address: int, dtype: DType, lanes: int = 0) -> ir.Value:
    return BUILDER.get().inttoptr(word(address), llvm_type(dtype, lanes).as_pointer())


def load(address: int, dtype: DType, lanes: int) -> Vec:
    return Vec(BUILDER.get().load(pointer(address, dtype, lanes), align=1), dtype, lanes)


def store(address: int, x: Vec) -> None:
    BUILDER.get().store(x.value, pointer(address, x.dtype, x.lanes), align=1)


def store_past_cache(address: int, x: Vec) -> None:
    """A whole, aligned cache line, which then need not be read first. The pool's atomics publish it."""
    builder = BUILDER.get()
    instruction = builder.store(x.value, pointer(address, x.dtype, x.lanes), align=64)
    instruction.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))


def load_word(table: int, index: int) -> int:
    return load(table + 8 * index, I64, 0).as_int()


def prefetch(address: int) -> None:
    """Start fetching a cache line. It is only a hint, so any address is safe."""
    for_reading, keep, data = (full(flag, I32, 0).value for flag in (0, 3, 1))
    call_intrinsic("llvm.prefetch.p0", ir.VoidType(), pointer(address, U8), for_reading, keep, data)


def copy_bytes(destination: int, source: int, size: int) -> None:
    arguments = pointer(destination, U8), pointer(source, U8), word(size), ir.IntType(1)(0)
    call_intrinsic("llvm.memmove.p0.p0.i64", ir.VoidType(), *arguments)


def gather(base: int, offsets: Vec, dtype: DType) -> Vec:
    """An element for each lane, from that lane's own offset in bytes."""
    builder, found = BUILDER.get(), full(0, dtype, offsets.lanes).value
    for lane in map(ir.IntType(32), range(offsets.lanes)):
        offset = Vec(builder.extract_element(offsets.value, lane), offsets.dtype, 0).as_int()
        found = builder.insert_element(found, load(base + offset, dtype, 0).value, lane)
    return Vec(found, dtype, offsets.lanes)
