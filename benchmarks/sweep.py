"""Nanoseconds an element over slice length, axis, type, share of NaN and pattern. Prints the worst, and draws them all.

python benchmarks/sweep.py [PICTURE.png]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import tilefold
from cases import random_array
from measuring import print_head, print_row

ELEMENTS = 1 << 23
LENGTHS = [2, 3, 5, 8, 13, 25, 47, 64, 101, 200, 300, 401, 1024, 3001, 10_007, 65_536, 262_144, 300_007, 2_000_003]
LONGEST = [ELEMENTS, 10**8]
TYPES = ["bool", "uint8", "int16", "float16", "bfloat16", "int32", "float32", "int64", "float64"]
FEW_LENGTHS = [9, 101, 4001, ELEMENTS]
NAN_SHARES = [0, 0.1, 0.5, 0.9, 0.999, 1]
PATTERNS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "random": lambda x: x,
    "sorted": np.sort,
    "constant": np.ones_like,
    "few values": lambda x: np.sign(x) + (x > 1),
    "organ pipe": lambda x: np.concatenate([np.sort(x)[:, ::2], np.sort(x)[:, 1::2][:, ::-1]], 1),
    "close values": lambda x: 1000 + x / 1000,
}
POOL = {dtype: random_array(dtype, (ELEMENTS,)) for dtype in TYPES[1:]}
POOL["bool"] = POOL["uint8"] > 100


def nanoseconds(call: Callable[[np.ndarray], Any], x: np.ndarray) -> float:
    call(x)
    times, deadline = [], time.perf_counter() + 0.06
    while len(times) < 2 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call(x)
        times.append(time.perf_counter() - start)
    return min(times) / x.size * 1e9


def sample(dtype: str, length: int, position: str = "inner") -> tuple[np.ndarray, int]:
    slices = max(1, ELEMENTS // length)
    flat = np.resize(POOL[dtype], length) if length > ELEMENTS else POOL[dtype]
    inner = min(slices, 24)
    shape = {"inner": (slices, length), "outer": (length, slices), "middle": (slices // inner, length, inner)}[position]
    return flat[: np.prod(shape)].reshape(shape), int(position != "outer")


def along_lengths(call: Callable[..., Any], dtype: str, position: str) -> dict[int, float]:
    lengths = LENGTHS + LONGEST * (position == "inner" and dtype == "float32")
    return {
        n: nanoseconds(lambda x, axis=axis: call(x, axis), x)
        for n in lengths
        for x, axis in [sample(dtype, n, position)]
    }


def with_nans(length: int, share: float) -> np.ndarray:
    x = sample("float32", length)[0]
    return np.where(np.random.default_rng(0).random(x.shape, np.float32) < share, np.nan, x)


def main(picture: str | None) -> None:
    median, positions = tilefold.nanmedian_dim, ("inner", "middle", "outer")
    by_rows = partial(nanoseconds, partial(median, dim=1))
    panels: dict[str, dict[str, dict[Any, float]]] = {
        "nanmedian_dim, float32, by axis": {
            position: along_lengths(median, "float32", position) for position in positions
        },
        "nanmedian_dim, inner axis, by type": {dtype: along_lengths(median, dtype, "inner") for dtype in TYPES},
        "sum, float32, by axis": {position: along_lengths(tilefold.sum, "float32", position) for position in positions},
        "sum, inner axis, by type": {dtype: along_lengths(tilefold.sum, dtype, "inner") for dtype in TYPES},
        "nanmedian_dim, float32, by share of NaN": {
            f"{share:.1%}": {n: by_rows(with_nans(n, share)) for n in FEW_LENGTHS} for share in NAN_SHARES
        },
        "nanmedian_dim, float32, by pattern": {
            name: {n: by_rows(make(sample("float32", n)[0])) for n in FEW_LENGTHS} for name, make in PATTERNS.items()
        },
    }
    by_axis, by_type, *_, by_pattern = panels.values()
    worst = max((times[n] / by_pattern["random"][n], name, n) for name, times in by_pattern.items() for n in times)
    leads = [
        (seconds / ours[n], dtype, position, n)
        for dtype, position, ours in [
            *((t, "inner", by_type[t]) for t in TYPES if t != "bfloat16"),
            ("float32", "outer", by_axis["outer"]),
        ]
        for n in LENGTHS[:: 1 if dtype in ("int32", "float32", "int16") else 4]
        for x, axis in [sample(dtype, n, position)]
        for seconds in [nanoseconds(partial(np.sort, axis=axis), x)]
    ]
    print_head("measure", "worst", "where")
    print_row("a pattern's time over random data's", f"{worst[0]:.2f}", f"{worst[1]}, length {worst[2]}")
    print_row(
        "`np.sort`'s time over the median's", f"{min(leads)[0]:.2f}", "{1}, {2} axis, length {3}".format(*min(leads))
    )
    if picture is None:
        for title, lines in panels.items():
            print(
                title,
                *(f"{name:12} " + " ".join(f"{t:5.2f}" for t in times.values()) for name, times in lines.items()),
                sep="\n",
            )
    else:
        draw(panels, picture)


def draw(panels: dict[str, dict[str, dict[Any, float]]], picture: str) -> None:
    figure = Figure(figsize=(11, 11), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(3, 2).flat, panels.items(), strict=True):
        for name, times in lines.items():
            axes.loglog(list(times), list(times.values()), marker=".", label=name)
        axes.set(title=title, xlabel="slice length", ylabel="ns an element")
        axes.grid(alpha=0.3, which="both", axis="y")
        axes.legend(fontsize="small", ncols=2)
    figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    main(next(iter(sys.argv[1:]), None))
