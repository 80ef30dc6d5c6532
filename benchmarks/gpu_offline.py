"""What can be measured of the GPU engine with no GPU: the host's time for a call, and how many kernels compile.

python benchmarks/gpu_offline.py

Kernels are compiled for sm_90 and never run, so the times leave out the driver's own.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/gpu"))

import numpy as np
import torch

import ahead_of_time
import tilefold
from measuring import fastest_times, print_head, print_row

CALLS = [
    ("sum", (1000, 1000), 1),
    ("sum", (4000, 4000), 0),
    ("nanmedian_dim", (9, 100_000), 0),
    ("nanmedian_dim", (1000, 1000), 1),
    ("nanmedian_dim", (4_000_000,), 0),
]


class IdleLauncher:
    launches = 0

    def __init__(self, source: object, metadata: object) -> None:
        pass

    def __call__(self, *arguments: object) -> None:
        IdleLauncher.launches += 1


def kernels_for_many_shapes(call: Callable[[torch.Tensor, int], object]) -> int:
    """Each side is from 2 to 20,000, evenly on a log scale; every third shape is rounded up to multiples of 16."""
    before, rng = len(ahead_of_time.KERNELS), np.random.default_rng(0)
    for number in range(200):
        shape = np.exp(rng.uniform(np.log(2), np.log(20_000), 2)).astype(int)
        call(torch.empty((shape if number % 3 else -(-shape // 16) * 16).tolist()), number % 2)
    return len(ahead_of_time.KERNELS) - before


def main() -> None:
    ahead_of_time.Hopper.launcher_cls = IdleLauncher
    ahead_of_time.compile_instead_of_launching()
    print_head("200 float32 matrices, along either axis", "kernels compiled")
    for name in ("sum", "nanmedian_dim"):
        print_row(name, str(kernels_for_many_shapes(getattr(tilefold, name))))
    print_head("float32", "launches", "µs on the host")
    for name, shape, axis in CALLS:
        call, before = partial(getattr(tilefold, name), torch.empty(shape), axis), IdleLauncher.launches
        call()
        launches = IdleLauncher.launches - before
        print_row(f"{name} {shape} {axis}", str(launches), f"{fastest_times({name: call})[name] * 1e6:.0f}")


if __name__ == "__main__":
    main()
