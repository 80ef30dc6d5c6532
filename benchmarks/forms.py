"""The cost of masks, byte order and lists beside the plain call."""

import numpy as np

import tilefold
from cases import random_array
from measuring import fastest_times, print_head, print_row


def _forms(x: np.ndarray, axis: int) -> dict[str, float]:
    shown = np.random.default_rng(0).random(x.shape, np.float32) < 0.7
    masked, swapped, frames = np.ma.MaskedArray(x, ~shown), x.astype(x.dtype.newbyteorder()), [*map(np.copy, x[:256])]
    calls = {
        "plain": lambda: tilefold.nanmedian(x, axis),
        "where": lambda: tilefold.nanmedian(x, axis, where=shown),
        "masked": lambda: tilefold.nanmedian(masked, axis),
        "big-endian": lambda: tilefold.nanmedian(swapped, axis),
    }
    if axis == 0 and len(frames) == len(x):
        calls["list"] = lambda: tilefold.nanmedian(frames, 0)
    return fastest_times(calls)


def forms() -> None:
    names = "where", "masked", "big-endian", "list"
    print_head("nanmedian", "plain, ms", *names)
    for dtype, shape, axis in [
        ("float32", (64, 512, 512), 0),
        ("uint16", (73, 4, 300, 301), 0),
        ("float32", (3001, 4001), 1),
        ("float32", (3001, 4001), 0),
        ("float32", (12_000_001,), 0),
    ]:
        times = _forms(random_array(dtype, shape), axis)
        ratios = (f"{times[name] / times['plain']:.2f}" if name in times else "" for name in names)
        print_row(f"{dtype} {shape} {axis}", f"{times['plain'] * 1e3:.1f}", *ratios)
