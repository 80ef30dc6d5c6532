"""Check the GPU engine, then time it beside PyTorch and a copy. Only the dependencies need be installed.

python benchmarks/gpu.py

With TRITON_INTERPRET=1 it rehearses on the CPU, on tiny inputs, and its times mean nothing.
"""

import multiprocessing
import os
import statistics
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import torch

import conformance
import tilefold
from measuring import print_head, print_row
from tilefold.backends.tensors.engines import ENGINES
from tilefold.stats import STATISTICS

IS_REHEARSAL = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if IS_REHEARSAL else "cuda"
ENGINES[DEVICE] = ENGINES["cuda"]
CHECKING_SECONDS = 300  # most of it is compiling, on several processes

MEDIANS = [
    ("float32", (9, 2000, 2003), 0),
    ("float32", (25, 1500, 1601), 0),
    ("float32", (400_009, 101), 1),
    ("float32", (8192, 4096), 1),
    ("float32", (3001, 9001), 0),
    ("float16", (6007, 6007), 1),
    ("int32", (300, 100_003), 1),
    ("float32", (100_000_000,), 0),
]
QUANTILES = [
    ("float32", (25, 1000, 1003), 0, 3),
    ("float32", (100_003, 101), 1, 1),
    ("float32", (4001, 4003), 1, 3),
    ("float32", (4001, 4003), 0, 3),
    ("float32", (16_001, 1000), 1, 99),
    ("float64", (100, 100_003), 1, 1),
    ("float32", (16_000_000,), 0, 1),
    ("float32", (16_000_000,), 0, 99),
]
REDUCTIONS = [
    ("float32", (16384, 16384), (1,), "sum"),
    ("float32", (16384, 16384), (0,), "sum"),
    ("float32", (15_013, 17_011), (1,), "max"),
    ("float32", (256, 256, 56, 56), (0, 2, 3), "mean"),
    ("bfloat16", (32768, 8192), (1,), "l2norm"),
    ("float16", (1 << 29,), (0,), "sum"),
    ("float64", (9001, 12_007), (0,), "sum"),
    ("float32", (16384, 16384), (1,), "var"),
    ("bfloat16", (32768, 8192), (0,), "std"),
    ("float16", (32768, 8192), (1,), "absmax"),
    ("float32", (4096, 50_257), (1,), "argmax"),
]
PEERS = {
    "sum": torch.sum,
    "max": torch.amax,
    "mean": torch.mean,
    "var": lambda x, axes: x.var(axes, correction=0),
    "std": lambda x, axes: x.std(axes, correction=0),
    "absmax": lambda x, axes: torch.linalg.vector_norm(x, torch.inf, axes),
    "argmax": lambda x, axes: x.argmax(*axes),
    "l2norm": lambda x, axes: torch.linalg.vector_norm(x, 2, axes),
}


def run_check(name: str) -> tuple[str, str]:
    try:
        with warnings.catch_warnings(action="ignore"), conformance.through_tensors(DEVICE):
            conformance.CHECKS[name]()
    except Exception:
        return name, traceback.format_exc(limit=-3)
    return name, ""


def check() -> bool:
    names = list(conformance.CHECKS)[:: 100 if IS_REHEARSAL else 1]
    deadline, left, passed = time.monotonic() + CHECKING_SECONDS, set(names), 0
    with multiprocessing.get_context("spawn").Pool(
        1 if IS_REHEARSAL else min(12, len(os.sched_getaffinity(0)))
    ) as pool:
        outcomes = pool.imap_unordered(run_check, names)
        try:
            while left:
                name, failure = outcomes.next(max(0, deadline - time.monotonic()))
                left.remove(name)
                passed += not failure
                print(f"FAILED {name}\n{failure}" if failure else "", end="", flush=True)
        except multiprocessing.TimeoutError:
            print(f"Out of time before {len(left)} checks. Compiled kernels are cached, so a second run gets further.")
    print(f"{passed} of {len(names)} checks passed")
    return passed == len(names)


def check_stream_and_no_waiting() -> None:
    """A graph can only be captured from work that stays on the current stream and never waits for the device."""
    x = random_tensor("float32", (3, 100_000))

    def calls() -> list[torch.Tensor]:
        return [
            tilefold.l2norm(x, 1),
            *tilefold.nanmedian_dim(x, 1),
            *tilefold.median_dim(x, 0),
            tilefold.partadd(x, x[:2]),
            tilefold.std(x, 1),
            tilefold.quantile(x, [0.1, 0.9]),
        ]

    calls()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = calls()
    x.normal_()
    graph.replay()
    assert all(map(torch.equal, captured, calls())), "a replayed graph must give the same bits"


def random_tensor(dtype: str, shape: tuple[int, ...]) -> torch.Tensor:
    x = torch.randn([min(size, 5) for size in shape] if IS_REHEARSAL else shape, device=DEVICE)
    return (x * 1e6 if dtype.startswith("int") else x).to(getattr(torch, dtype))


def seconds(call: Callable[[], Any]) -> float:
    """The best of three rounds of calls made back to back."""
    wait = (lambda: None) if IS_REHEARSAL else torch.cuda.synchronize

    def timed(repeats: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        wait()
        return (time.perf_counter() - start) / repeats

    call()
    repeats = max(1, min(200, int(0.05 / timed(1))))
    return min(timed(repeats) for _ in range(3))


def contest(label: str, x: torch.Tensor, ours: Callable[[], Any], theirs: Callable[[], Any], moved: int) -> float:
    """A copy moves its bytes twice."""
    target = torch.empty_like(x)
    mine, peer, copy = map(seconds, (ours, theirs, lambda: target.copy_(x)))
    print_row(label, f"{mine * 1e3:.3f}", f"{peer / mine:.2f}", f"{moved / mine / (2 * x.nbytes / copy):.2f}")
    return peer / mine


def time_median(dtype: str, shape: tuple[int, ...], axis: int) -> float:
    x = random_tensor(dtype, shape)
    if x.is_floating_point():
        x[torch.rand_like(x) < 0.1] = torch.nan
    torch.testing.assert_close(tilefold.nanmedian_dim(x, axis)[0], x.nanmedian(axis)[0], rtol=0, atol=0, equal_nan=True)
    return contest(
        f"{dtype} {shape} {axis}", x, lambda: tilefold.nanmedian_dim(x, axis), lambda: x.nanmedian(axis), x.nbytes
    )


def time_quantiles(dtype: str, shape: tuple[int, ...], axis: int, count: int) -> float:
    x, q = random_tensor(dtype, shape), [number / (count + 1) for number in range(1, count + 1)]
    ours, on_device = partial(tilefold.nanquantile, x, q, axis), torch.tensor(q, dtype=torch.float64, device=DEVICE)
    torch.testing.assert_close(ours(), x.double().nanquantile(on_device, axis).to(x.dtype))
    theirs = partial(x.nanquantile, on_device.to(x.dtype), axis)
    return contest(f"{dtype} {shape} {axis}, {count} q", x, ours, theirs, x.nbytes)


def time_reduction(dtype: str, shape: tuple[int, ...], axes: tuple[int, ...], name: str) -> float:
    x = random_tensor(dtype, shape)
    ours = partial(getattr(tilefold, name), x, axes if len(axes) > 1 else axes[0])
    exact = ours(dtype="f8") if STATISTICS[name].takes_dtype else ours()
    torch.testing.assert_close(exact, PEERS[name](x.double(), axes), rtol=1e-9, atol=1e-7)
    return contest(f"{dtype} {shape} {axes} {name}", x, ours, lambda: PEERS[name](x, axes), x.nbytes)


def time_partadd(dtype: str, shape: tuple[int, ...]) -> float:
    a = random_tensor(dtype, shape)
    b = a[: len(a) // 2].clone()

    def with_torch() -> torch.Tensor:
        out = torch.empty_like(a)
        torch.add(a[: len(b)], b, out=out[: len(b)])
        out[len(b) :] = a[len(b) :]
        return out

    assert torch.equal(tilefold.partadd(a, b), with_torch())
    return contest(f"{dtype} {shape}", a, lambda: tilefold.partadd(a, b), with_torch, 2 * a.nbytes + b.nbytes)


def main() -> int:
    if not IS_REHEARSAL and not torch.cuda.is_available():
        sys.exit("PyTorch sees no CUDA GPU here")
    print("Triton's interpreter" if IS_REHEARSAL else torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    is_right = check()
    if not IS_REHEARSAL:
        check_stream_and_no_waiting()
    sections = {
        "nanmedian_dim": (time_median, MEDIANS),
        "nanquantile": (time_quantiles, QUANTILES),
        "reduce": (time_reduction, REDUCTIONS),
        "partadd": (time_partadd, [("float16", (16384, 16384)), ("float32", (9001, 12_007))]),
    }
    for title, (measure, cases) in sections.items():
        print_head(title, "ms", "PyTorch's time over ours", "share of a copy's bandwidth")
        leads = [measure(*case) for case in cases]
        print(f"\nGeometric mean against PyTorch: {statistics.geometric_mean(leads):.2f}x")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
