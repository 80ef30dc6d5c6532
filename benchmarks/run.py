"""Time tilefold beside its peers and print Markdown tables.

python benchmarks/run.py [median] [reduce] [partadd] [memory]
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from statistics import geometric_mean
from typing import Any

import numba
import numpy as np

import tilefold
from cases import CASES, random_array
from tilefold.cli.info import info

PEERS = ["NumPy", "PyTorch", "JAX", "bottleneck", "numbagg"]
ROUNDS = 3
THREADS = tilefold.get_num_threads()


@numba.njit(nogil=True)
def checksum(words: np.ndarray) -> int:
    total = 0
    for i in range(len(words)):
        total += words[i]
    return total


def reader(arrays: tuple[np.ndarray, ...], pool: ThreadPoolExecutor) -> Callable[[], Any]:
    words = [x.reshape(-1).view("u1")[: x.nbytes // 8 * 8].view("i8") for x in arrays]
    shares = list(zip(*(np.array_split(w, THREADS) for w in words), strict=True))
    return lambda: list(pool.map(lambda share: [checksum(part) for part in share], shares))


def fastest_times(calls: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """The contestants take turns, so that a slow spell of the machine falls on them all."""
    best = dict.fromkeys(calls, np.inf)
    for call in calls.values():
        call()
    for _ in range(ROUNDS):
        for name, call in calls.items():
            deadline = time.perf_counter() + 0.1
            while (start := time.perf_counter()) < deadline:
                call()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def compare(family: Callable[..., Any], pool: ThreadPoolExecutor) -> None:
    print_head(family.__name__, "ms", *PEERS, "of read")
    leads, shares = [], []
    for case in CASES[family]:
        contest = family(*case)
        times = fastest_times({"ours": contest.ours, "read": reader(contest.touched, pool), **contest.peers})
        ratios = {name: times[name] / times["ours"] for name in contest.peers}
        leads.append(min(ratios.values()))
        shares.append(times["read"] / times["ours"])
        cells = {name: f"**{ratio:.1f}**" if ratio == leads[-1] else f"{ratio:.1f}" for name, ratio in ratios.items()}
        label = " ".join(map(str, case))
        print_row(label, f"{times['ours'] * 1e3:.2f}", *(cells.get(name, "") for name in PEERS), f"{shares[-1]:.2f}")
    print(
        f"\nAgainst the fastest peer: geometric mean {geometric_mean(leads):.1f}x, lowest {min(leads):.1f}x."
        f" Geometric mean of read: {geometric_mean(shares):.2f}."
    )


def memory() -> None:
    """Kernels allocate nothing, so tracemalloc sees all but the threads' fixed scratch."""
    x = random_array("float32", (1 << 26,))
    calls = {
        "sum down (8192, 8192)": lambda: tilefold.sum(x.reshape(8192, -1), 0),
        "sum of all, big-endian and reversed": lambda: tilefold.sum(x.view(">f4")[::-1]),
        "median of all": lambda: tilefold.nanmedian(x),
        "median of all, as int8": lambda: tilefold.nanmedian(x.view("i1")),
        "median down (1048576, 64)": lambda: tilefold.nanmedian(x.reshape(-1, 64), 0),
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
    families = {family.__name__: family for family in CASES}
    if set(names) - {*families, "memory"}:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    info()
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", "torch", "jax", "bottleneck", "numbagg", "numba")))
    with ThreadPoolExecutor(THREADS) as pool:
        for name in names or [*families, "memory"]:
            if name == "memory":
                memory()
            else:
                compare(families[name], pool)


if __name__ == "__main__":
    main(sys.argv[1:])
