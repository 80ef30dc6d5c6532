"""Time tilefold beside its peers and print Markdown tables.

python benchmarks/run.py [--avx2] [SECTION...]

On a processor with AVX-512, --avx2 holds tilefold, NumPy, PyTorch, JAX, Numba and OpenCV to AVX2.
"""

import os
import subprocess
import sys
import tracemalloc
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from statistics import median
from typing import Any

import numba
import numpy as np

import tilefold
from c_calls import c_calls
from cases import CASES, random_array
from commands import commands
from forms import forms
from jobs import jobs
from large import large
from measuring import fastest_times, print_head, print_row
from starting import starting
from tensors import tensors
from tilefold.cli.info import info
from tiles import tiles

PACKAGES = "numpy", "torch", "jax", "bottleneck", "numbagg", "reducers", "polars", "mojagg", "ccdproc", "xarray"
WITH_AVX2 = {
    "TILEFOLD_CPU_NAME": "haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}
THREADS = tilefold.get_num_threads()
READERS = ThreadPoolExecutor(THREADS)


@numba.njit(nogil=True)
def checksum(words: np.ndarray) -> int:
    total = 0
    for i in range(len(words)):
        total += words[i]
    return total


def reader(arrays: tuple[np.ndarray, ...]) -> Callable[[], Any]:
    words = [x.reshape(-1).view("u1")[: x.nbytes // 8 * 8].view("i8") for x in arrays]
    shares = list(zip(*(np.array_split(w, THREADS) for w in words), strict=True))
    return lambda: list(READERS.map(lambda share: [checksum(part) for part in share], shares))


def compare(family: Callable[..., Any]) -> None:
    print_head(family.__name__, "ms", "fastest peer", "its time over ours", "of read")
    leads, shares = [], []
    for case in CASES[family]:
        contest = family(*case)
        times = fastest_times({"ours": contest.ours, "read": reader(contest.touched), **contest.peers})
        peer = min(contest.peers, key=times.get)
        leads.append(times[peer] / times["ours"])
        shares.append(times["read"] / times["ours"])
        print_row(" ".join(map(str, case)), f"{times['ours'] * 1e3:.2f}", peer, f"{leads[-1]:.1f}", f"{shares[-1]:.2f}")
    print(f"\nOver the fastest peer: median {median(leads):.1f}x, lowest {min(leads):.1f}x.")


def memory() -> None:
    """Kernels allocate nothing, so tracemalloc sees all but the threads' fixed scratch."""
    x = random_array("float32", (1 << 26,))
    calls = {
        "sum down (8192, 8192)": lambda: tilefold.sum(x.reshape(8192, -1), 0),
        "sum of all, big-endian and reversed": lambda: tilefold.sum(x.view(">f4")[::-1]),
        "median of all": lambda: tilefold.nanmedian(x),
        "median of all, as int8": lambda: tilefold.nanmedian(x.view("i1")),
        "median down (1048576, 64)": lambda: tilefold.nanmedian(x.reshape(-1, 64), 0),
        "99 quantiles of all": lambda: tilefold.nanquantile(x, np.arange(1, 100) / 100),
        "sigma clipping of all, by the MAD": lambda: tilefold.sigma_clipped(x, spread="mad").mean,
        "MAD down (16, 4194304)": lambda: tilefold.mad(x.reshape(16, -1), 0),
        "median down (16, 4194304)": lambda: tilefold.nanmedian(x.reshape(16, -1), 0),
    }
    print_head("call on 256 MiB", "peak beyond the result, as a share of the input")
    for label, call in calls.items():
        call()
        tracemalloc.start()
        result_bytes = call().nbytes
        print_row(label, f"{(tracemalloc.get_traced_memory()[1] - result_bytes) / x.nbytes:.1%}")
        tracemalloc.stop()


def main(names: list[str]) -> None:
    if "--avx2" in names:  # The libraries read these settings when they are imported.
        names.remove("--avx2")
        sys.exit(subprocess.call([sys.executable, __file__, *names], env=os.environ | WITH_AVX2))
    sections = {
        section.__name__: section
        for section in (commands, jobs, memory, tiles, c_calls, forms, large, starting, tensors)
    }
    sections |= {family.__name__: partial(compare, family) for family in CASES}
    if set(names) - set(sections):
        sys.exit(f"the sections are {', '.join(sections)}")
    warnings.simplefilter("ignore")
    info()
    print(", ".join(f"{name} {version(name)}" for name in PACKAGES))
    for name, section in sections.items():
        if name in names or not names:
            section()


if __name__ == "__main__":
    main(sys.argv[1:])
