"""The processor's floating-point mode: how it rounds, and whether it flushes subnormal numbers to zero.

Each thread has its own, and a new thread inherits its parent's. Other libraries change it.
"""

from llvmlite import ir

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime import target
from tilefold.cpu.simd.memory import word
from tilefold.cpu.simd.vector import BUILDER, Vec, call_intrinsic, full
from tilefold.dtypes import I32, I64

_X86_DEFAULT = 0x1F80  # of MXCSR: round to nearest, keep subnormals, and trap nothing


@inline
def set_mode(mode: int) -> None:
    if target.current().is_x86:
        slot = BUILDER.get().alloca(ir.IntType(32))
        BUILDER.get().store(full(mode, I32, 0).value, slot)
        call_intrinsic("llvm.x86.sse.ldmxcsr", ir.VoidType(), slot)
    elif target.current().is_arm:
        call_intrinsic("llvm.aarch64.set.fpcr", ir.VoidType(), word(mode))


@inline
def enter_default_mode() -> int:
    """Returns the mode from before. Processors other than x86 and Arm keep theirs."""
    if target.current().is_x86:
        slot = BUILDER.get().alloca(ir.IntType(32))
        call_intrinsic("llvm.x86.sse.stmxcsr", ir.VoidType(), slot)
        before = Vec(BUILDER.get().load(slot), I32, 0).as_int()
        set_mode(_X86_DEFAULT)
        return before
    if target.current().is_arm:
        before = Vec(call_intrinsic("llvm.aarch64.get.fpcr", ir.IntType(64)), I64, 0).as_int()
        set_mode(0)
        return before
    return 0
