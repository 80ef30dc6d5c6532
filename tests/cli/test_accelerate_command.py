"""`tilefold accelerate` runs a script as `python` does, and reports on it."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.slow

TILEFOLD = [sys.executable, "-m", "tilefold", "accelerate"]


@pytest.fixture
def run(tmp_path):
    def run(script, *words, command=TILEFOLD):
        (tmp_path / "job.py").write_text(textwrap.dedent(script))
        done = subprocess.run([*command, *words], cwd=tmp_path, capture_output=True, text=True, timeout=600)
        return done.returncode, done.stdout, done.stderr

    return run


DESCRIBING = """
    import atexit, sys, __main__
    print(sys.argv, sys.path[0], __name__, __file__, __package__, __main__.__dict__ is globals(), sorted(globals()))
    atexit.register(lambda: print("at exit", sys.modules["__main__"].__dict__ is globals()))
"""


@pytest.mark.parametrize("words", [["job.py", "--report", "-m", "a b"], ["-m", "job", "--help"]], ids=" ".join)
def test_a_script_sees_what_it_would_under_python(run, words):
    assert run(DESCRIBING, *words) == run(DESCRIBING, *words, command=[sys.executable])


@pytest.mark.parametrize(
    "script",
    [
        "raise SystemExit(7)",
        "raise SystemExit('a message')",
        "def broken(:",
        "import numpy\nnumpy.median(numpy.ones(3), axis=4)",
        "try:\n    1 / 0\nexcept Exception as error:\n    raise KeyError('x') from error",
        "raise KeyboardInterrupt",
    ],
)
def test_a_script_ends_as_it_would_under_python(run, script):
    expected = run(script, "job.py", command=[sys.executable])
    assert expected[0] != 0
    assert run(script, "--min-size", "0", "job.py") == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "needs a script"),
        (["absent.py"], "absent.py: No such file"),
        (["--min-size", "many", "job.py"], "whole number"),
        (["--reprot", "job.py"], "--reprot"),
    ],
)
def test_bad_arguments(run, words, message):
    status, output, errors = run("print('ran')", *words)
    assert (status, output) == (2, "")
    assert message in errors


@pytest.mark.parametrize("start", ["fork", "spawn", "forkserver"])
def test_the_report_has_the_calls_of_child_processes(run, start):
    script = f"""
        import multiprocessing
        import numpy as np

        def middle(length):
            return float(np.median(np.arange(float(length))))

        if __name__ == "__main__":
            first = middle(3)
            with multiprocessing.get_context({start!r}).Pool(1) as pool:
                print(first, pool.map(middle, [5, 7]))
    """
    status, output, errors = run(script, "--report", "--min-size", "0", "job.py")
    assert (status, output) == (0, "1.0 [2.0, 3.0]\n")
    header, row = errors.splitlines()
    assert header.split()[:2] == ["call", "served"]
    assert row.split()[:2] == ["numpy.median", "3"]


def test_verify_passes_right_answers_and_keeps_the_hosts_effects(run):
    script = """
        import numpy as np
        x = np.random.default_rng(0).normal(size=(9, 50)).astype("f4")
        out = np.zeros(50, "f4")
        assert np.nanstd(x, axis=0, out=out) is out and out.all()
        np.median(x, axis=0, overwrite_input=True)
        np.nanstd(np.full((10, 3), 0.1), axis=0)  # NumPy's is 1e-17.
    """
    assert run(script, "--verify", "--min-size", "0", "job.py") == (
        0,
        "",
        "tilefold: 0 of 3 served calls differed from their hosts\n",
    )


def test_verify_catches_a_wrong_answer(run):
    script = """
        import numpy as np
        from tilefold.api import public

        right = public.median
        public.median = lambda *arguments, **options: right(*arguments, **options) + np.float32([0, 1e-4, 0])
        print(np.median(np.ones((5, 3), "f4"), axis=0))
    """
    status, output, errors = run(script, "--verify", "--min-size", "0", "job.py")
    assert (status, output) == (1, "[1. 1. 1.]\n")
    assert "job.py:7: numpy.median: 1 of 3 values differ; at (1,) tilefold has 1.0001, and the host 1.0" in errors


def test_verify_blames_a_host_that_is_right_only_in_float64(run):
    script = """
        import numpy as np
        np.nansum(np.full((3_000_000, 2), 0.1, "f4"), axis=0)
    """
    status, _, errors = run(script, "--verify", "job.py", command=[*TILEFOLD, "--min-size", "0"])
    assert status == 0
    assert "the error is the host's" in errors
