"""Hashes of the results of every statistic, in every scope. All processors and systems must give the same.

As a program it prints a line for each statistic and scope, so that `diff` can compare two machines.
"""

import hashlib
import math
import sys
from functools import cache, partial
from typing import NamedTuple

import numpy as np

import tilefold
from reference import BF16, FLOATS
from table import ENTRIES


class Case(NamedTuple):
    dtype: object
    shape: tuple[int, ...]
    axis: int | tuple[int, ...] | None
    step: int = 1  # along the last axis
    window: int = 7
    is_masked: bool = False


# Each is large enough to be shared among threads, and the planners choose another method for each.
CASES = {
    "slices": [
        Case("f8", (300_007,), 0),
        Case("f4", (19, 9001), 0),
        Case("f4", (31, 5003), 1, is_masked=True),
        Case("f2", (19, 9001), 0),
        Case("i2", (31, 5003), 1),
    ],
    "window": [Case("f8", (40_001,), 0, window=701), Case("f4", (301, 270), 0)],
    "groups": [Case("f8", (300_007,), 0), Case("f4", (301, 270), 0)],
}
# The last bits of a sum depend on the order of its terms, so the folds that round are tried on more layouts.
ROUNDING_FOLDS = ["sum", "l2norm", "prod", "var"]
LAYOUTS_OF_FOLDS = [
    Case(dtype, shape, axis, step)
    for shape, axis in [
        ((1_000_003,), None),
        ((2001, 517), 0),
        ((2001, 517), 1),
        ((300_007, 3), 0),
        ((300_007, 3), 1),
        ((50_001, 13), 1),
        ((13, 57, 31, 43), (0, 2)),
    ]
    for dtype in ("f4", "f8")
    for step in (1, 2)
]


@cache
def _words():
    """NumPy promises this stream for all versions and systems, as it does not for its distributions."""
    return np.random.PCG64(0).random_raw(1_100_000)


def _whole_numbers(shape, below):
    return (_words()[-math.prod(shape) :] % np.uint64(below)).astype("i8").reshape(shape)


@cache
def _values(dtype, shape):
    """Floats lie near 1, so that a long product stays finite."""
    words = _words()[: math.prod(shape)].reshape(shape)
    if np.dtype(dtype) not in FLOATS:
        return words.astype(dtype)
    return (1 + ((words >> np.uint64(11)) * 2.0**-53 - 0.5) / 16).astype(dtype)


def _results_of(entry):
    # A float64 result shows the differences that rounding to a narrower type would hide.
    shows_all_bits = entry.scope != "window" and entry.statistic.takes_dtype
    for case in CASES[entry.scope]:
        x = _values(case.dtype, case.shape)
        along = (x.shape[case.axis],)
        options = {"dtype": "f8"} if shows_all_bits and case.dtype in ("f4", "f8") else {}
        if case.is_masked:
            options["where"] = _whole_numbers(x.shape, 5) > 0
        labels = _whole_numbers(along, 13) - 1
        yield from entry(x, case.axis, window=case.window, labels=labels, weights=labels + 1.5, **options)
    if entry.scope == "slices" and entry.name in ROUNDING_FOLDS:
        for case in LAYOUTS_OF_FOLDS:
            x = _values(case.dtype, case.shape)[..., :: case.step]
            yield getattr(tilefold, entry.name)(x, case.axis, dtype="f8")


def _sums_of_tiles():
    for dtype in ("u1", "f2", BF16, "f4"):
        yield tilefold.partadd(_values(dtype, (400, 2600)), _values(dtype, (100, 1301)))


def _fused_medians():
    for dtype, shape, axis in [("f8", (9, 70_001), 0), ("f8", (15_001, 41), 1), ("f4", (100_003, 7), 1)]:
        x = np.where(_whole_numbers(shape, 7) > 0, _values(dtype, shape), np.nan)
        yield tilefold.nanmedian(x, axis)
        yield from tilefold.nanmedian_dim(x, axis)


def _keyed():
    for shape in [(9, 3, 1001), (40_001, 3, 1)]:
        x = _values("f8", shape)
        weights = _values("f4", shape[:1])
        yield tilefold.geomedian(x, 0, 1)
        yield from tilefold.medoid(x[:50], 0, 1)
        yield tilefold.std(x, 0, weights=weights)
        yield tilefold.quantile(x, [0.1, 0.5], 0, weights=weights)
        for name in ("mean", "median"):
            yield tilefold.moving(x, name, 50, 0, along=np.cumsum(_whole_numbers(shape[:1], 4)))


def _hash(results):
    digest = hashlib.sha256()
    for result in map(np.array, results()):
        if result.dtype in FLOATS:
            is_nan = result != result
            assert not is_nan.all(), "results that are all NaN would be alike whatever the kernels did"
            result[is_nan] = np.nan  # The sign and the payload of a computed NaN may differ.
        digest.update(f"{result.dtype.name} {result.shape}".encode())
        digest.update(result.tobytes())
    return digest.hexdigest()[:16]


FINGERPRINTS = {str(entry): partial(_hash, partial(_results_of, entry)) for entry in ENTRIES}
FINGERPRINTS["partadd"] = partial(_hash, _sums_of_tiles)
FINGERPRINTS["fused medians"] = partial(_hash, _fused_medians)
FINGERPRINTS["keys, spans and weights"] = partial(_hash, _keyed)


def lines():
    for name, fingerprint in FINGERPRINTS.items():
        yield f"{name}: {fingerprint()}"


if __name__ == "__main__":
    sys.stdout.reconfigure(newline="\n")
    for line in lines():
        print(line)
