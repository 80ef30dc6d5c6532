"""Inspect the code for processors that cannot run it here."""

import re

from processors import processor_with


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
    kernels = run_python(script, **processor_with("AVX-512")).split("KERNEL")[1:]
    assert len(kernels) == 7
    for assembly in kernels:
        assert "%zmm" in assembly
        assert not re.search(r"vp(insr|extr)b\s.*\n\s*vp(insr|extr)b", assembly), "lanes are moved one at a time"
