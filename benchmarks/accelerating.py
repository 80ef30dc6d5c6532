"""What `accelerate` gains and costs: whole scripts, declined calls, memory, and the sizes at which it starts.

python benchmarks/accelerating.py [PICTURE.png]        # the picture shows the whole scripts
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import astropy.stats
import bottleneck
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from scipy import ndimage, stats

import tilefold
from measuring import fastest_times, print_head, print_row

SCRIPTS = sorted((Path(__file__).parents[1] / "examples/unchanged").glob("*.py"))
SHORT_SCRIPT = "import numpy as np; print(np.nanmedian(np.ones((100, 1000)), axis=0).sum())"
ACCELERATE = ["-m", "tilefold", "accelerate"]


class Runs(NamedTuple):
    """The seconds that a script takes in a new process."""

    alone: float
    cold: float  # accelerated, with no kernel in the cache
    warm: float


def _run(words: list[str], cache: str) -> tuple[float, str]:
    start = time.perf_counter()
    environment = os.environ | {"TILEFOLD_CACHE_DIR": cache}
    done = subprocess.run([sys.executable, *words], env=environment, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


def _runs_of(script: Path, rounds: int) -> Runs:
    times = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            seconds, outputs = zip(
                *(_run([*way, str(script)], cache) for way in ([], ACCELERATE, ACCELERATE)), strict=True
            )
        assert len(set(outputs)) == 1, outputs
        times.append(seconds)
    return Runs(*np.min(times, axis=0))


def whole_scripts() -> dict[str, Runs]:
    runs = {script.name: _runs_of(script, rounds=1) for script in SCRIPTS}
    with tempfile.TemporaryDirectory() as folder:
        short = Path(folder, "short.py")
        short.write_text(SHORT_SCRIPT)
        rows = runs | {"one small median": _runs_of(short, rounds=15)}
    print_head("script", "`python`, s", "accelerated, s", "gain", "first run, s")
    for name, one in rows.items():
        print_row(name, f"{one.alone:.2f}", f"{one.warm:.2f}", f"{one.alone / one.warm:.1f}", f"{one.cold:.2f}")
    return runs


def draw(runs: dict[str, Runs], path: str) -> None:
    figure = Figure((8, 2.8), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(runs))
    for offset, field, label, color in [
        (-0.27, "alone", "python", "#999999"),
        (0, "cold", "tilefold accelerate, first run", "#9ecae1"),
        (0.27, "warm", "tilefold accelerate", "#2171b5"),
    ]:
        bars = axes.barh(
            places + offset, [getattr(one, field) for one in runs.values()], 0.26, label=label, color=color
        )
        axes.bar_label(bars, fmt="%.1f s", padding=3, fontsize=9)
    axes.set_yticks(places, list(runs))
    axes.set_xlabel("seconds, from start to exit")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def _calls(x: Any) -> dict[str, Callable[[], object]]:
    """Give a call of each kind. Each looks its function up when it runs, as a script does."""
    labelled = xr.DataArray(x, dims=["time", "x"])
    table = pd.DataFrame(x.T)
    return {
        "numpy.nanmax": lambda: np.nanmax(x, axis=0),
        "bottleneck.nanmean": lambda: bottleneck.nanmean(x, axis=0),
        "numpy.nanstd": lambda: np.nanstd(x, axis=0),
        "numpy.median": lambda: np.median(x, axis=0),
        "scipy.stats.trim_mean": lambda: stats.trim_mean(x, 0.1),
        "scipy.ndimage.median_filter": lambda: ndimage.median_filter(x, 3),
        "bottleneck.move_median": lambda: bottleneck.move_median(x, 9),
        "astropy.stats.sigma_clip": lambda: astropy.stats.sigma_clip(x, axis=0),
        "xarray.DataArray.std": lambda: labelled.std("time"),
        "pandas.Rolling.median": lambda: table.rolling(9).median(),
    }


def _served(call: Callable[[], object]) -> tuple[float, int]:
    with tilefold.accelerate(min_size=0) as speedup:
        measures = _seconds_and_bytes(call)
    assert speedup.served, speedup.report()
    return measures


def _seconds_and_bytes(call: Callable[[], object]) -> tuple[float, int]:
    """NumPy reports its arrays to tracemalloc, and the engine's buffers are such arrays."""
    seconds = fastest_times({"call": call})["call"]
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak


def served_calls() -> None:
    """The costs in `hosts/catalog.py` and the limits in `hosts/thresholds.py` come from this table."""
    rng = np.random.default_rng(0)
    small, large = (_calls(rng.standard_normal((20, columns), np.float32)) for columns in (20, 200_000))
    print_head("call", "host, ns an element", "gain", "least time when served, µs", "peak MB: host", "served")
    for name, call in large.items():
        hosts_seconds, hosts_bytes = _seconds_and_bytes(call)
        seconds, peak = _served(call)
        least, _ = _served(small[name])
        figures = (
            hosts_seconds * 1e9 / (20 * 200_000),
            hosts_seconds / seconds,
            least * 1e6,
            hosts_bytes / 1e6,
            peak / 1e6,
        )
        print_row(f"`{name}`", *(f"{figure:.1f}" for figure in figures))


def declined_calls() -> None:
    x = np.ones(10)
    cases = {
        "`bottleneck.nanmax`, too small": (None, lambda: bottleneck.nanmax(x)),
        "`numpy.nanmax`, too small": (None, lambda: np.nanmax(x)),
        "`numpy.nanmax` of a list, too small": (None, lambda: np.nanmax([1.0, 2.0])),
        "`numpy.nanmax`, for its `initial=`": (0, lambda: np.nanmax(x, initial=0)),
    }
    print_head("declined call", "µs more")
    for label, (min_size, call) in cases.items():
        before = after = np.inf
        for _ in range(30):
            before = min(before, timeit.timeit(call, number=500))
            with tilefold.accelerate(min_size):
                after = min(after, timeit.timeit(call, number=500))
        print_row(label, f"{(after - before) / 500 * 1e6:.1f}")


if __name__ == "__main__":
    declined_calls()
    served_calls()
    measured = whole_scripts()
    if len(sys.argv) > 1:
        draw(measured, sys.argv[1])
