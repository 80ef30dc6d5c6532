"""One array gives the same bits on any number of threads and with any instruction set."""

import pytest

import fingerprint
import tilefold
from plans import forget_plans
from processors import older_processor


@pytest.mark.slow
@pytest.mark.parametrize("name", fingerprint.FINGERPRINTS)
def test_on_any_number_of_threads(name, threads):
    hashes = set()
    for count in (1, 2, 3, 8):
        threads(count)
        assert tilefold.get_num_threads() == count
        forget_plans()  # A plan may depend on the number of threads.
        hashes.add(fingerprint.FINGERPRINTS[name]())
    assert len(hashes) == 1


@pytest.mark.parametrize("instruction_set", [pytest.param("SSE", marks=pytest.mark.repeats), "AVX2"])
def test_with_an_older_instruction_set(instruction_set, run_python):
    script = f"""
        import fingerprint
        from tilefold.cpu.runtime import target
        assert target.instruction_set(target.current()) == {instruction_set!r}
        print(*fingerprint.lines(), sep="\\n")
    """
    assert run_python(script, **older_processor(instruction_set)).splitlines() == list(fingerprint.lines())
