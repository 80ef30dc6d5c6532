import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import strategies
import tilefold
from reference import BF16
from reference_order import check_mad, check_sigma_clipped, check_trimmed_mean

CLIPPING = st.fixed_dictionaries(
    {
        "sigma": st.sampled_from([3, 1.2, (0.4, 2.5)]),
        "maxiters": st.sampled_from([1, 5, None]),
        "center": st.sampled_from(["median", "mean"]),
        "spread": st.sampled_from(["std", "mad"]),
    }
)


def check_all(x, axes, where, proportion, **clipping):
    check_mad(tilefold.mad(x, axes, where=where), x, axes, where)
    check_trimmed_mean(tilefold.trimmed_mean(x, proportion, axes, where=where), x, axes, where, proportion)
    check_sigma_clipped(tilefold.sigma_clipped(x, axes, where=where, **clipping), x, axes, where, **clipping)


@pytest.mark.parametrize("dtype", ["?", "i2", "u8", BF16, "f4", "f8"], ids=str)
@given(data=st.data())
def test_any_layout_and_mask(dtype, data):
    x, axes = data.draw(strategies.arrays_and_axes(np.dtype(dtype), most=1200))
    x = x >> 11 if dtype == "u8" else x  # larger integers are refused
    where = data.draw(st.none() | strategies.masks(x.shape))
    check_all(x, axes, where, data.draw(st.sampled_from([0, 0.1, 0.499])), **data.draw(CLIPPING))


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "axis"), [((2, 4097), 1), ((5000, 2), 0)])
@pytest.mark.parametrize("pattern", ["random", "any bits", "few values", "extremes"])
@pytest.mark.parametrize(("dtype", "spread"), [(">f4", "mad"), ("f8", "std"), ("u1", "std")])
def test_slices_too_long_for_lanes(shape, axis, pattern, dtype, spread):
    x = samples.values(np.dtype(dtype).newbyteorder("="), shape, pattern, nan_share=0.1)
    x, where = samples.laid_out(x, "swapped" if ">" in dtype else "C"), np.random.default_rng(0).random(shape) < 0.8
    np.moveaxis(where, axis, -1)[0] &= pattern != "few values"
    check_all(np.flip(x), (axis,), where if axis else None, 0.2, sigma=2, spread=spread, maxiters=3)


@pytest.mark.slow
def test_a_slice_too_long_for_scratch():
    rng = np.random.default_rng(0)
    x, where = (100 + rng.standard_t(3, 300_001)).astype("f4"), rng.random(300_001) < 0.2
    check_all(x, (0,), where, 0.1, spread="mad", center="mean", maxiters=2)


@pytest.mark.parametrize("repeats", [1, 1000])
@pytest.mark.parametrize("side", [1, -1])
def test_the_last_bounds_take_back_what_earlier_ones_rejected(side, repeats):
    """The first pass keeps from 6.8 to 17.2, and the second from 10.7 to 18.3."""
    found = tilefold.sigma_clipped(side * np.tile([5.0, 6, 8, 12, 17, 17, 18], repeats), sigma=1, maxiters=2)
    assert (found.count, found.mean, found.median) == (4 * repeats, 16 * side, 17 * side)
