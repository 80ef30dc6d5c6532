"""`tilefold demo`: clean up a stack of noisy frames with all three operators."""

import timeit
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import typer
from rich.console import Console
from rich.table import Table

import tilefold
from tilefold.dtypes import Array

FRAMES, HEIGHT, WIDTH = 25, 512, 768


class Stage(NamedTuple):
    title: str
    ours: Callable[[], Any]
    numpy: Callable[[], Any]
    agrees: bool


def _observe() -> tuple[Array, Array]:
    """A scene, and frames of it with noise, dead pixels (NaN) and outliers."""
    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    scene = (100 + 40 * np.sin(rows / 40) * np.cos(columns / 60)).astype(np.float32)
    frames = scene + 3 * rng.standard_normal((FRAMES, HEIGHT, WIDTH), np.float32)
    luck = rng.random(frames.shape, np.float32)
    frames[luck < 0.05] = np.nan
    frames[luck > 0.98] += 5000
    return scene, frames


def _median_step(frames: Array) -> Stage:
    values, indices = tilefold.nanmedian_dim(frames, 0)
    lower_middle = (np.count_nonzero(~np.isnan(frames), axis=0, keepdims=True) - 1) // 2
    expected = np.take_along_axis(np.argsort(frames, axis=0, kind="stable"), lower_middle, 0)
    agrees = np.array_equal(indices, expected[0]) and np.array_equal(values, np.take_along_axis(frames, expected, 0)[0])
    return Stage("nanmedian_dim", lambda: tilefold.nanmedian_dim(frames, 0), lambda: np.nanmedian(frames, 0), agrees)


def _mean_step(frames: Array) -> Stage:
    def ours() -> Any:
        return tilefold.reduce(frames, "mean", 0, skipna=True)

    agrees = np.allclose(ours(), np.nanmean(frames, 0, np.float64), rtol=2**-23, atol=0)
    return Stage("reduce (mean)", ours, lambda: np.nanmean(frames, 0), agrees)


def _partadd_step(frames: Array) -> Stage:
    correction = np.full((FRAMES, HEIGHT // 2, WIDTH // 2), -1.5, np.float32)

    def with_numpy() -> Array:
        corrected = frames.copy()
        corrected[:, : HEIGHT // 2, : WIDTH // 2] += correction
        return corrected

    agrees = np.array_equal(tilefold.partadd(frames, correction), with_numpy(), equal_nan=True)
    return Stage("partadd", lambda: tilefold.partadd(frames, correction), with_numpy, agrees)


def demo() -> None:
    """Stack generated noisy frames, check all three operators against NumPy, and time both."""
    console = Console(highlight=False)
    console.print(f"{FRAMES} frames of {HEIGHT}x{WIDTH} float32, with noise, 5% dead pixels and 2% outliers.")
    console.print(f"Threads: {tilefold.get_num_threads()}. The first run compiles kernels for some seconds.")
    scene, frames = _observe()
    table = Table("operator", "tilefold", "NumPy", "speed-up", "check")
    with warnings.catch_warnings(action="ignore"):
        steps = [plan(frames) for plan in (_median_step, _mean_step, _partadd_step)]
        for step in steps:
            ours, theirs = (min(timeit.repeat(call, number=1, repeat=3)) * 1e3 for call in (step.ours, step.numpy))
            verdict = "matches NumPy" if step.agrees else "DIFFERS"
            table.add_row(step.title, f"{ours:.1f} ms", f"{theirs:.1f} ms", f"{theirs / ours:.1f}x", verdict)
    console.print(table)
    for name, stacked in (("mean", tilefold.mean(frames, 0, skipna=True)), ("median", tilefold.nanmedian(frames, 0))):
        console.print(f"RMS error of the {name} frame: {tilefold.l2norm(stacked - scene) / scene.size**0.5:.2f}")
    if not all(step.agrees for step in steps):
        raise typer.Exit(1)
