"""Every statistic of float8, at sizes that take the engine's different paths."""

import numpy as np
import pytest

import float8
from table import ENTRIES

# A shape, an axis and a window.
CASES = [((21, 4), 0, 5), ((3, 700), 1, 31), ((3, 70_000), 1, 3), ((9, 300_000), 0, 3)]


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("dtype", float8.TYPES, ids=str)
@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_statistics_agree_with_float32(entry, dtype, case):
    float8.check(entry, dtype, *case)


@pytest.mark.parametrize("entry", [entry for entry in ENTRIES if entry.name != "median_filter"], ids=str)
def test_masks(entry):
    where = np.random.default_rng(0).random((90, 4)) < 0.7
    float8.check(entry, float8.TYPES[0], where.shape, 0, where=where)
