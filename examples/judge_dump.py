"""Judge a device's row sums from two raw dumps. The "device" here is NumPy, adding in float32.

python examples/judge_dump.py
"""

import subprocess
import sys
import tempfile

import ml_dtypes
import numpy as np

x = np.random.default_rng(0).standard_normal((64, 4096)).astype(ml_dtypes.bfloat16)


def device_sums(x: np.ndarray) -> np.ndarray:
    return np.cumsum(x, axis=1, dtype=np.float32)[:, -1].astype(ml_dtypes.bfloat16)


def judge(sums: np.ndarray) -> int:
    command = "compare y.bin --op sum --input x.bin --axis 1 --accumulate fp32 --raw-dtype bf16 --input-shape 64x4096"
    with tempfile.TemporaryDirectory() as folder:
        x.tofile(f"{folder}/x.bin")
        sums.tofile(f"{folder}/y.bin")
        return subprocess.run(
            [sys.executable, "-m", "tilefold", *command.split(), "--tile", "16"], cwd=folder
        ).returncode


faulty = x.copy()
faulty[32:48, 1024:1152] = 0  # one tile is never loaded
statuses = judge(device_sums(x)), judge(device_sums(faulty))
assert statuses == (0, 1)
print("the verdicts match what was done: the sound device passes, and the faulty one fails")
