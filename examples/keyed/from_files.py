"""Run one of this folder's jobs from a Zarr store to another, in memory or on a local Dask cluster.

They need tilefold's `dask` and `xarray` extras, `zarr`, and for a cluster `distributed`.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import xarray as xr

Job = Callable[[xr.Dataset], xr.Dataset]


def save(dataset: xr.Dataset, path: Path) -> None:
    # Zarr needs even chunks, and a result's are as uneven as the months are.
    evenly = {dim: max(sizes) for dim, sizes in dataset.unify_chunks().chunks.items()}
    (dataset.chunk(evenly) if evenly else dataset).drop_encoding().to_zarr(path, zarr_format=2)


def in_memory(job: Job, source: Path, target: Path) -> None:
    save(job(xr.open_zarr(source, chunks=None).load()), target)


def on_a_cluster(job: Job, source: Path, target: Path) -> None:
    from distributed import Client, LocalCluster

    with LocalCluster(host="127.0.0.1", threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster):
        save(job(xr.open_zarr(source)), target)


def main(job: Job, make_input: Callable[[], xr.Dataset]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("source", nargs="?", type=Path, help="a Zarr store; by default a small one is made")
    parser.add_argument("target", nargs="?", type=Path, help="a new Zarr store for the result")
    parser.add_argument("--cluster", action="store_true", help="work a chunk at a time, on a process for each core")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = given.source or Path(folder, "input.zarr")
        target = given.target or Path(folder, "result.zarr")
        if given.source is None:
            save(make_input(), source)
        (on_a_cluster if given.cluster else in_memory)(job, source, target)
        print(xr.open_zarr(target))
