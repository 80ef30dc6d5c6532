"""Inputs larger than the memory allowed for them. Writes 4 GiB of temporary files."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
import psutil
from astropy.io import fits
from distributed import Client, LocalCluster

import tilefold
from measuring import print_head, print_row


def _watch(process: subprocess.Popen) -> int:
    peak, watched = 0, psutil.Process(process.pid)
    while process.poll() is None:
        try:
            peak = max(peak, watched.memory_info().rss)
        except psutil.Error:
            break
        time.sleep(0.005)
    return peak


def _stack_of_files(dtype: str, command: str) -> None:
    frame = np.random.default_rng(0).integers(0, 60_000, (4096, 4096)).astype(dtype)
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.fits") for i in range((4 << 30) // frame.nbytes)]
        for i, path in enumerate(paths):
            fits.writeto(path, np.roll(frame, i))
        start, result = time.perf_counter(), Path(folder, "median.fits")
        process = subprocess.Popen([sys.executable, "-m", "tilefold", command, *paths, "-o", result])
        peak, seconds = _watch(process), time.perf_counter() - start
        assert process.wait() == 0 and fits.getdata(result)[0, len(paths) - 1] == np.median(frame[0, : len(paths)])
    print_row(f"`tilefold {command}` of {len(paths)} {dtype} FITS frames, 4 GiB", f"{seconds:.1f}", f"{peak >> 20}")


def _peak_resident() -> int:
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) << 10


def _one_slice_on_a_cluster() -> None:
    x = da.random.default_rng(0).standard_normal(1 << 29, dtype=np.float32, chunks=1 << 24)
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "768MiB", "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        start = time.perf_counter()
        median = tilefold.nanmedian(x).compute()
        seconds, peak = time.perf_counter() - start, max(client.run(_peak_resident).values())
        below, above = da.compute((x < median).sum(), (x > median).sum())
    assert max(below, above) <= x.size // 2
    print_row("a Dask median of one 2 GiB slice, on two workers of 768 MiB", f"{seconds:.1f}", f"{peak >> 20}")


def large() -> None:
    print_head("job", "seconds", "peak resident MiB of a process")
    _stack_of_files("float32", "nanmedian")
    _stack_of_files("uint16", "stack")
    # Dask's workers import the main module, which must not bring every peer library into their memory.
    subprocess.run([sys.executable, __file__], check=True)


if __name__ == "__main__":
    _one_slice_on_a_cluster()
