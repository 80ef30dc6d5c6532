"""Judge a statistic of float8 by that of the same numbers in float32, which other tests hold to the references."""

import ml_dtypes
import numpy as np

TYPES = [np.dtype(ml_dtypes.float8_e4m3fn), np.dtype(ml_dtypes.float8_e5m2)]
_MEDIANS_OF_ONE_ELEMENT = "median_dim", "nanmedian_dim", "median_filter", "medoid"
_ALWAYS_PICKED = "min", "max", "kthvalue", "topk", *_MEDIANS_OF_ONE_ELEMENT


def samples_of(dtype, shape, axis):
    """The first slice has every kind of bit pattern, the second is all NaN, and the others are finite."""
    rng = np.random.default_rng(8)
    x = rng.normal(0, 3, shape).astype(dtype)
    slices = np.moveaxis(x, axis, -1)
    slices[0] = rng.integers(0, 256, slices[0].shape, np.uint8).view(dtype)
    slices[0, ..., :3] = np.array([np.nan, ml_dtypes.finfo(dtype).max, -ml_dtypes.finfo(dtype).max]).astype(dtype)
    slices[1] = np.nan
    return x


def check(entry, dtype, shape, axis, window=5, **keywords):
    x = samples_of(dtype, shape, axis)
    positions = np.arange(shape[axis])
    along = {"window": window, "labels": positions * 7 % 11 % 3, "weights": positions % 3 + 1.0}
    found = entry(x, axis, **along, **keywords)
    expected = entry(x.astype(np.float32), axis, **along, **keywords)

    # In whole slices, the table asks the quantiles for the method "higher".
    picks_quantile = entry.scope == "slices" and entry.statistic.takes("method")
    is_picked = entry.name in _ALWAYS_PICKED or picks_quantile
    assert found[0].dtype == (dtype if is_picked else expected[0].dtype)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours.astype(np.float64), theirs, rtol=2e-7, atol=0 if is_picked else 1e-7)
