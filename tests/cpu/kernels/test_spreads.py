import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import strategies
import tilefold
from reference import SPREADS, TYPES, assert_same_bits, check_reduce

SHAPES = [((70_001,), (0,)), ((5, 9001), (1,)), ((9001, 20), (0,)), ((40_000, 3), (0,)), ((300, 5), (1,))]


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@given(data=st.data())
def test_any_layout_and_mask(dtype, data):
    x, axes = data.draw(strategies.arrays_and_axes(dtype, most=5000))
    where = data.draw(st.none() | strategies.masks(x.shape))
    mode, ddof = data.draw(st.sampled_from(SPREADS)), data.draw(st.sampled_from([0, 1, 1.5, 4]))
    check_reduce(x, mode, axes, skipna=data.draw(st.booleans()), where=where, ddof=ddof)


def test_answers_that_a_textbook_formula_loses():
    assert tilefold.var(1e9 + np.array([1.0, 2, 3, 4])) == 1.25
    assert tilefold.var(2**62 + np.array([1, 3])) == 1
    assert tilefold.std([3e200, -3e200]) == 3e200
    assert tilefold.std([1.7e308, -1.7e308]) == 1.7e308
    assert tilefold.std([3e-200, -3e-200]) == 3e-200
    assert tilefold.var([3e200, -3e200]) == np.inf


@pytest.mark.parametrize(("shape", "axes"), SHAPES)
@pytest.mark.parametrize(("dtype", "level"), [("f8", 0.1), ("f8", 1e300), ("f8", 1e-300), ("i8", 2**62 + 333)])
def test_one_element_apart_from_a_constant(shape, axes, dtype, level):
    x = np.full(shape, level, dtype)
    assert not tilefold.var(x, axes).any()
    for first in (level + 1 if dtype == "i8" else np.nextafter(level, np.inf), -level):
        np.moveaxis(x, axes[0], 0)[0] = first
        check_reduce(x, "std", axes)


@pytest.mark.parametrize(("shape", "axes"), SHAPES)
def test_a_large_mean(shape, axes):
    noise = samples.values("f8", shape)
    check_reduce(1e15 + noise, "var", axes)
    check_reduce((1e6 + noise).astype("f4"), "var", axes, dtype="f8")
    check_reduce(np.uint64(2**64 - 1) - abs(3 * noise).astype("u8"), "var", axes)


def test_a_huge_slice_leaves_the_others_bits_alone():
    x = samples.values("f8", (9, 3000))
    before = tilefold.std(x, 1)
    x[0] *= 1e300
    assert_same_bits(tilefold.std(x, 1)[1:], before[1:])


def test_too_few_elements_or_an_infinity_give_nan():
    assert np.isnan(tilefold.var(np.ones((0, 2)), 0)).all()
    assert np.isnan(tilefold.var([1.0, 2], ddof=2))
    assert np.isnan(tilefold.var([np.nan], ddof=-1, skipna=True))
    assert np.isnan(tilefold.std([1.0, np.inf], skipna=True))


@pytest.mark.parametrize(("ddof", "error"), [("1", TypeError), (None, TypeError), (np.nan, ValueError)])
def test_a_bad_ddof_is_named(ddof, error):
    with pytest.raises(error, match="ddof"):
        tilefold.var([1.0, 2], ddof=ddof)


@pytest.mark.parametrize("dtype", ["i8", "u1", "f4", "f8"])
@given(data=st.data())
def test_skewness_and_kurtosis(dtype, data):
    x, axes = data.draw(strategies.arrays_and_axes(np.dtype(dtype), most=600))
    mode = data.draw(st.sampled_from(["skew", "kurtosis"]))
    check_reduce(x, mode, axes, skipna=True, dtype=np.dtype("f8"), bias=data.draw(st.booleans()))


@pytest.mark.parametrize("mode", ["skew", "kurtosis"])
def test_a_shape_does_not_depend_on_the_level_or_the_scale(mode):
    whole = np.random.default_rng(0).integers(0, 30, 20_001) ** 3
    function = getattr(tilefold, mode)
    expected = function(whole)
    check_reduce(whole, mode, (0,), result=expected)
    for x in (whole + 2**62, whole + 1e15, whole * 2.0**1008, whole * 2.0**-1000):
        assert function(x) == pytest.approx(expected, rel=1e-12)
        assert tilefold.moving(x, mode, len(x))[-1] == pytest.approx(expected, rel=1e-12)
