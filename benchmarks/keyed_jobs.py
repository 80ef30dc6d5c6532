"""The jobs of examples/keyed/, from files to files, beside the usual tools, and their memory at ten times the size.

python benchmarks/keyed_jobs.py
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import geomad
import numpy as np
import psutil
import xarray as xr

from measuring import print_head, print_row

EXAMPLES = Path(__file__).parents[1] / "examples/keyed"
sys.path.insert(0, str(EXAMPLES))

import from_files  # noqa: E402
import geomedian_composite  # noqa: E402
import heat_waves  # noqa: E402
import regional_climate  # noqa: E402
from weather import daily_temperatures  # noqa: E402


def usual_thresholds(climate: xr.Dataset) -> xr.Dataset:
    windows = climate["tasmax"].rolling(time=5, center=True, min_periods=1).construct("window")
    return xr.Dataset({"threshold": windows.groupby("time.dayofyear").quantile([0.9, 0.95], ["time", "window"])})


def usual_summaries(climate: xr.Dataset) -> xr.Dataset:
    temperature = climate["tasmax"]
    area = np.cos(np.deg2rad(climate["lat"])).broadcast_like(climate["region"]).assign_coords(region=climate["region"])
    regional = (temperature * area).groupby("region").sum() / area.groupby("region").sum()
    seasonal = temperature.drop_vars("region").groupby(["time.year", "time.season"]).median()
    return xr.Dataset({"regional_mean": regional, "seasonal_median": seasonal})


def usual_composite(scenes: xr.Dataset) -> xr.Dataset:
    seen = scenes["reflectance"].astype(np.float32).where(scenes["clear"]).transpose("y", "x", "band", "time")
    centres = geomad.nangeomedian_pcm(np.ascontiguousarray(seen), num_threads=psutil.cpu_count())
    return xr.Dataset({"geomedian": (("y", "x", "band"), centres)}, {"band": scenes["band"]})


def _seconds_in_memory(job: from_files.Job, source: Path, target: Path) -> float:
    shutil.rmtree(target, ignore_errors=True)
    start = time.perf_counter()
    from_files.in_memory(job, source, target)
    return time.perf_counter() - start


def _on_a_cluster(script: str, source: Path, target: Path) -> tuple[float, int]:
    """Give the seconds of a new process, and the most bytes that it or any worker had resident."""
    shutil.rmtree(target, ignore_errors=True)
    start = time.perf_counter()
    process = psutil.Popen([sys.executable, script, source, target, "--cluster"], stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        try:
            peak = max(peak, *(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        except psutil.Error:
            continue
        time.sleep(0.05)
    assert process.wait() == 0
    return time.perf_counter() - start, peak


def _compare(module: object, ours: from_files.Job, usual: from_files.Job, make: Callable[[int], xr.Dataset]) -> None:
    script = str(vars(module)["__file__"])
    with TemporaryDirectory() as folder:
        source, large, own, other = (Path(folder, f"{name}.zarr") for name in ("source", "large", "own", "other"))
        from_files.save(make(1), source)
        seconds = min(_seconds_in_memory(ours, source, own) for _ in range(3))
        usual_seconds = _seconds_in_memory(usual, source, other)
        if usual_seconds < 20:  # Its first run may have compiled.
            usual_seconds = _seconds_in_memory(usual, source, other)
        found, expected = xr.open_zarr(own).load(), xr.open_zarr(other).load()
        for name, values in found.items():
            np.testing.assert_allclose(values, expected[name].transpose(*values.dims), rtol=1e-2, atol=1e-4)
        from_files.save(make(10), large)
        cluster_seconds, peak = _on_a_cluster(script, large, own)
        size = xr.open_zarr(source).nbytes >> 20
    cells = size, f"{seconds:.2f}", f"{usual_seconds / seconds:.1f}", f"{cluster_seconds:.1f}", peak >> 20
    print_row(Path(script).name, *map(str, cells))


def _climate(scale: int) -> xr.Dataset:
    return daily_temperatures(years=30, rows=40, columns=64 * scale)


def _scenes(scale: int) -> xr.Dataset:
    return geomedian_composite.made_up_scenes(rows=384, columns=512 * scale)


if __name__ == "__main__":
    print_head("job", "MiB", "seconds", "gain", "ten times the size on a cluster: seconds", "peak MiB of a process")
    _compare(heat_waves, heat_waves.thresholds, usual_thresholds, _climate)
    _compare(regional_climate, regional_climate.summaries, usual_summaries, _climate)
    _compare(geomedian_composite, geomedian_composite.composite, usual_composite, _scenes)
