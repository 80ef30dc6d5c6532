"""Run the kernel tests for other x86 processors, and inspect the code for those that cannot run here."""

import platform
import re
from pathlib import Path

import pytest

from fingerprint import fingerprint
from tilefold.cpu.runtime import target

pytestmark = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs an x86 host")

PROCESSORS = {"SSE": "generic", "AVX2": "haswell", "AVX-512": "skylake-avx512"}


def compiled_for(name):
    return {"TILEFOLD_CPU_NAME": PROCESSORS[name]}


def runnable(name):
    order = list(PROCESSORS)
    if order.index(name) > order.index(target.instruction_set(target.current())):
        pytest.skip(f"this processor lacks {name}")
    return compiled_for(name)


@pytest.mark.parametrize("name", ["SSE", "AVX2"])
def test_kernel_suite(name, run_python):
    if name == target.instruction_set(target.current()):
        pytest.skip(f"the suite itself runs on {name} here")
    script = f"""
        import sys, pytest
        from tilefold.cpu.runtime import target
        assert target.instruction_set(target.current()) == {name!r}
        sys.exit(pytest.main(["-q", "-x", "-p", "no:cacheprovider", {str(Path(__file__).parent / "kernels")!r}]))
    """
    assert " passed" in run_python(script, **runnable(name))


@pytest.mark.parametrize("name", ["SSE", "AVX2"])
def test_same_bits_as_this_processor(name, run_python):
    assert run_python("from fingerprint import *; print(fingerprint())", **runnable(name)) == fingerprint()


def test_avx512_code_uses_its_full_width(run_python):
    script = """
        from tilefold.cpu.compiler.build import optimised
        from tilefold.cpu.elementwise import lines
        from tilefold.cpu.fold import across, along
        from tilefold.cpu.fold.sums import FloatSum
        from tilefold.cpu.runtime import target
        from tilefold.cpu.select import bisect_line, bracket_scan, key_planes
        from tilefold.cpu.sort import strips
        from tilefold.dtypes import F16, F32
        for function in [
            along.four_lines(FloatSum(F16, "square"), False),
            across.across_lines(FloatSum(F32, "plain"), False),
            key_planes.splitter(F32),
            bracket_scan.scanner(F32, False),
            strips.block_sorter(4),
            bisect_line.select,
            lines.binary("add", F32),
        ]:
            print("KERNEL", target.current().machine().emit_assembly(optimised(function, "k")))
    """
    kernels = run_python(script, **compiled_for("AVX-512")).split("KERNEL")[1:]
    assert len(kernels) == 7
    for assembly in kernels:
        assert "%zmm" in assembly
        assert not re.search(r"vp(insr|extr)b\s.*\n\s*vp(insr|extr)b", assembly), "lanes are moved one at a time"
