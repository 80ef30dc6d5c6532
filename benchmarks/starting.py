"""What a small call and a new process cost."""

import os
import subprocess
import sys
import time
import timeit
from tempfile import TemporaryDirectory

import numpy as np

import tilefold
from measuring import print_head, print_row

FIRST_MEDIAN = "import numpy, tilefold; tilefold.nanmedian_dim(numpy.ones((300, 1000), 'f4'))"


def _process(script: str, cache: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"TILEFOLD_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - start


def starting() -> None:
    x, rounds = np.ones((10, 10), np.float32), []
    for _ in range(3):
        with TemporaryDirectory() as cache:
            processes = [_process(script, cache) for script in (FIRST_MEDIAN, FIRST_MEDIAN, "import torch")]
        calls = [min(timeit.repeat(lambda f=f: f(x, 1), number=1000, repeat=20)) for f in (tilefold.sum, np.sum)]
        rounds.append(processes + calls)
    cold, warm, torch, ours, numpy = np.min(rounds, axis=0)
    print_head("measure", "time", "peer", "our time over the peer's")
    print_row("`sum` of 100 elements along an axis", f"{ours * 1e3:.1f} µs", "NumPy", f"{ours / numpy:.2f}")
    for label, seconds in (("warm", warm), ("cold", cold)):
        print_row(
            f"a new process's first median, {label} cache",
            f"{seconds:.2f} s",
            "`import torch`",
            f"{seconds / torch:.2f}",
        )
