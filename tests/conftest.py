import functools
import gc
import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import HealthCheck, Phase, settings

import tilefold

gc.set_threshold(50_000)  # with PyTorch and JAX loaded, each collection is slow

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Each new process would start threads that only spin.

if not os.path.exists("/dev/nvidiactl"):  # Triton reads this when it is first imported, which PyTorch may do
    os.environ.setdefault("TRITON_INTERPRET", "1")

# These start processes, compile C, interpret GPU kernels, load large libraries or try thousands of files.
SLOW_FILES = {
    "test_acl_declarations.py",
    "test_acl_faults.py",
    "test_acl_operators.py",
    "test_acl_programs.py",
    "test_bounds.py",
    "test_damaged_files.py",
    "test_dask.py",
    "test_dsp_builds.py",
    "test_dsp_programs.py",
    "test_dsp_races.py",
    "test_gpu_compiles.py",
    "test_gpu_engine.py",
    "test_peers.py",
    "test_tile_running.py",
    "test_torch.py",
    "test_torch_operators.py",
    "test_verdicts.py",
}

pytest.register_assert_rewrite("reference", "reference_order", "fingerprint", "twins")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate, Phase.shrink],
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=60)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=1500)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=10)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def commands_built_once():
    """Typer builds all of tilefold's commands in each call of `main`, which takes longer than most of them do."""
    with pytest.MonkeyPatch.context() as patch:
        if typer_main := sys.modules.get("typer.main"):
            patch.setattr(typer_main, "get_command", functools.cache(typer_main.get_command))
        yield


@pytest.fixture
def threads():
    """`set_num_threads`, undone after the test."""
    before = tilefold.get_num_threads()
    yield tilefold.set_num_threads
    tilefold.set_num_threads(before)


@pytest.fixture
def run_python():
    """Run a script in a new process, with more environment variables, and return what it printed."""

    def run(script, **environment):
        paths = {"PYTHONPATH": os.pathsep.join([os.path.dirname(__file__), os.path.dirname(tilefold.__path__[0])])}
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            env=os.environ | paths | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=1800,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run


def pytest_configure(config):
    config.addinivalue_line("markers", "repeats: makes another test's check on more inputs, in `make stress`")


def pytest_collection_finish():
    gc.freeze()  # What the libraries have loaded stays, so no collection needs to look at it.


def pytest_unconfigure():
    gc.unfreeze()  # Otherwise Triton's bindings report leaks at exit.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "run_python" in item.fixturenames or item.path.name in SLOW_FILES:
            item.add_marker(pytest.mark.slow)
