"""What takes Triton's interpreter minutes, and runs no kernel that `tests/gpu` does not."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import conformance
import gpu_tools
from stand_ins import STAND_INS


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter computes with NumPy
@pytest.mark.parametrize("name", STAND_INS)
def test_conformance_at_full_size(name, monkeypatch):
    gpu_tools.use_gpu_engine(monkeypatch)
    gpu_tools.quicken_the_interpreter(monkeypatch)
    with conformance.through_tensors(gpu_tools.DEVICE):
        conformance.CHECKS[name]()


def test_the_command_for_a_gpu_machine_rehearses():
    script = Path(__file__).parents[2] / "benchmarks/gpu.py"
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.count("Geometric mean") == 4, done.stdout + done.stderr
