"""The environment in which a new process compiles its kernels for another x86 processor."""

import pytest

from tilefold.cpu.runtime import target

PROCESSORS = {"SSE": "generic", "AVX2": "haswell", "AVX-512": "skylake-avx512"}  # from the oldest to the newest


def processor_with(instruction_set):
    if not target.current().is_x86:
        pytest.skip("needs an x86 host")
    return {"TILEFOLD_CPU_NAME": PROCESSORS[instruction_set]}


def older_processor(instruction_set):
    """Skips the test unless this processor can run that code, and would not have chosen it anyway."""
    environment = processor_with(instruction_set)
    own = target.instruction_set(target.current())
    order = list(PROCESSORS)
    if order.index(instruction_set) >= order.index(own):
        pytest.skip(f"{instruction_set} is no older than this processor's {own}")
    return environment
