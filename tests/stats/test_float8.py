"""float8 as an input. `make stress` takes every statistic through more of the engine's paths."""

import dask.array as da
import numpy as np
import pytest
import torch
import xarray as xr

import float8
import tilefold
import tilefold.testing
import tilefold.xarray
from table import ENTRIES

E4M3, E5M2 = float8.TYPES
SOME = "mean", "max", "nanmedian"


@pytest.mark.parametrize("entry", [one for one in ENTRIES if one.scope == "slices" or one.name in SOME], ids=str)
def test_statistics_agree_with_float32(entry):
    float8.check(entry, E4M3, (21, 4), 0)


@pytest.mark.parametrize("dtype", float8.TYPES, ids=str)
def test_every_bit_pattern_keeps_its_value(dtype):
    x = np.arange(256, dtype=np.uint8).view(dtype)[:, None]
    for statistic, result_type in (tilefold.sum, np.float32), (tilefold.max, dtype), (tilefold.nanmedian, np.float32):
        found = statistic(x, 1)
        assert found.dtype == result_type
        np.testing.assert_array_equal(found.astype(float), x[:, 0].astype(float))


def test_tensors_dask_and_xarray():
    x = np.array([[1, 448, -0.5], [np.nan, 2, 3]]).astype(E4M3)
    tensor = torch.from_numpy(x.view(np.uint8)).view(torch.float8_e4m3fn)
    largest = tilefold.max(tensor, 1, skipna=True)
    assert largest.dtype == torch.float8_e4m3fn
    assert largest.float().tolist() == [448, 3]
    assert tilefold.sum(tensor, 1, skipna=True).tolist() == [448.5, 5]
    assert tilefold.sum(da.from_array(x, 2), 1, skipna=True).compute().tolist() == [448.5, 5]
    assert tilefold.nanmedian(da.from_array(x, 2)).compute() == 2
    assert tilefold.xarray.sum(xr.DataArray(x, dims=("a", "b")), "b").values.tolist() == [448.5, 5]


def test_compare_counts_steps_of_float8():
    actual = np.array([1, 1.25, 448]).astype(E4M3)
    expected = np.array([1, 1, 448], "f4")
    tilefold.testing.assert_close(actual, expected, ulps=2)
    with pytest.raises(AssertionError):
        tilefold.testing.assert_close(actual, expected, ulps=1)
    with pytest.raises(AssertionError):
        tilefold.testing.assert_close(actual, expected)


def test_float8_is_refused_where_it_cannot_hold_the_answer():
    x = np.ones((2, 2), E4M3)
    with pytest.raises(TypeError, match="only a type of inputs"):
        tilefold.sum(x, dtype=E5M2)
    with pytest.raises(TypeError, match="partadd does not take"):
        tilefold.partadd(x, x)
    with pytest.raises(ValueError, match="does not fit"):
        tilefold.max(x, fill_value=np.inf)
    with pytest.raises(ValueError, match="does not fit"):
        tilefold.max(x, initial=1000)
