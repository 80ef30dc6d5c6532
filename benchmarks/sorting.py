"""The fastest way to quantiles with NumPy: its vectorised sort, on blocks that fit the cache, on all threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import tilefold

_WORKERS = ThreadPoolExecutor(tilefold.get_num_threads())
_BLOCK_ELEMENTS = 120_000


def on_sorted_blocks(use: Callable[[np.ndarray], np.ndarray], x: np.ndarray, axis: int) -> np.ndarray:
    """`use` gets sorted slices as rows, and gives a result for each on its last axis."""
    slices = np.moveaxis(x, axis, -1)
    rows = slices.reshape(-1, x.shape[axis])

    def one(block: np.ndarray) -> np.ndarray:
        own = block.astype("f4" if block.dtype.kind == "V" else block.dtype, order="C")  # bfloat16 has no fast sort
        own.sort()
        return use(own)

    blocks = np.array_split(rows, min(len(rows), -(-rows.size // _BLOCK_ELEMENTS)))
    found = np.concatenate(list(_WORKERS.map(one, blocks)), axis=-1)
    return found.reshape(found.shape[:-1] + slices.shape[:-1])


def quantiles_by_sorting(x: np.ndarray, q: float | np.ndarray, axis: int) -> np.ndarray:
    def interpolated(rows: np.ndarray) -> np.ndarray:
        valid = np.full(len(rows), rows.shape[1]) if rows.dtype.kind in "iu" else np.count_nonzero(rows == rows, axis=1)
        weights, ranks = np.modf(np.asarray(q)[..., None] * (valid - 1).clip(0))
        places = ranks.astype(int) + np.arange(0, rows.size, rows.shape[1])
        lower, upper = (rows.take(at).astype("f8") for at in (places, places + (weights > 0)))
        return lower + weights * (upper - lower)

    return on_sorted_blocks(interpolated, x, axis)
