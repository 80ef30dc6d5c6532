"""The kernel tests again, with the instruction sets that are older than this processor's."""

from pathlib import Path

import pytest

from processors import older_processor

KERNEL_TESTS = Path(__file__).parents[1] / "cpu/kernels"


@pytest.mark.parametrize("instruction_set", ["SSE", "AVX2"])
def test_kernel_suite(instruction_set, run_python):
    script = f"""
        import sys, pytest
        from tilefold.cpu.runtime import target
        assert target.instruction_set(target.current()) == {instruction_set!r}
        options = "--hypothesis-profile", "thorough"
        sys.exit(pytest.main(["-q", "-x", "-p", "no:cacheprovider", *options, {str(KERNEL_TESTS)!r}]))
    """
    assert " passed" in run_python(script, **older_processor(instruction_set))
