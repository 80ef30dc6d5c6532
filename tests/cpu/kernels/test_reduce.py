import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import strategies
import tilefold
from reference import BF16, FLOATS, MODES, TYPES, assert_same_bits, check_reduce


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@given(data=st.data())
def test_matches_the_exact_result(dtype, data):
    x, axes = data.draw(strategies.arrays_and_axes(dtype, most=3000))
    skipna = data.draw(st.booleans())
    for mode in MODES:
        check_reduce(x, mode, axes, skipna)


@pytest.mark.parametrize(
    ("source", "mode", "result"),
    [
        ("i8", "sum", "i8"),
        ("i8", "sum", "f4"),
        ("u8", "mean", "u8"),
        ("i8", "mean", "i8"),
        ("i8", "asum", "u8"),
        ("i8", "sumsquare", "u8"),
        ("u4", "sumsquare", "i8"),
        ("i2", "prod", "i8"),
        ("u1", "prod", "f4"),
        ("i1", "sum", "i1"),
        ("i2", "l2norm", "i4"),
        ("i4", "min", "u1"),
        ("f4", "sum", "i2"),
        ("f2", "mean", "f8"),
        ("f8", "max", "?"),
    ],
)
@given(data=st.data())
def test_dtype_converts_the_true_result_once(source, mode, result, data):
    x, axes = data.draw(strategies.arrays_and_axes(source, most=1000))
    check_reduce(x, mode, axes, dtype=np.dtype(result))


LARGE = [
    ((700_001,), (0,)),
    ((3, 250_003), (1,)),
    ((9001, 77), (0,)),
    ((9001, 77), (1,)),
    ((1301, 601), (0,)),
    ((200_003, 3), (0,)),
    ((200_003, 3), (1,)),
    ((3, 50_021, 5), (1,)),
    ((5, 130_001), (0,)),
    ((31, 17, 23, 29), (0, 2, 3)),
    ((31, 17, 23, 69), (0, 2)),
    ((40_001, 5, 3), (0, 2)),
    ((40_001, 3, 5), (1,)),
]


@pytest.mark.parametrize("layout", samples.LAYOUTS)
@pytest.mark.parametrize(("shape", "axes"), LARGE, ids=str)
def test_every_element_counts_once_in_a_large_array(shape, axes, layout):
    for dtype, mode in (("i1", "sum"), ("i4", "sum"), ("i2", "max")):
        x = samples.laid_out(samples.values(dtype, shape), layout)
        assert_same_bits(np.asarray(tilefold.reduce(x, mode, axes)), np.asarray(getattr(np, mode)(x, axes)))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_narrow_accumulators_do_not_overflow(dtype):
    for value in (np.iinfo(dtype).min, np.iinfo(dtype).max):
        x = np.full((9000, 130), value, dtype)
        for axis, count in ((0, 9000), (None, x.size)):
            assert np.all(tilefold.mean(x, axis) == pytest.approx(value, rel=2**-52))
            totals = np.ravel(tilefold.sumsquare(x, axis, dtype="u8")).tolist()
            assert set(totals) == {min(count * value**2, 2**64 - 1)}


@pytest.mark.parametrize(("shape", "axis"), [((4_000_000,), 0), ((1_000_000, 3), 0), ((30_000, 130), 0)])
def test_error_does_not_grow_with_length(shape, axis):
    true = Fraction(0.1) * shape[axis]
    for total in np.ravel(tilefold.sum(np.full(shape, 0.1), axis)).tolist():
        assert abs(Fraction(total) - true) <= true / 2**44 + Fraction(math.ulp(total))


@pytest.mark.parametrize("mode", ["sum", "mean", "asum", "sumsquare", "l2norm"])
@pytest.mark.parametrize(
    "scale", [2.0**-1060, 2.0**-540, 2.0**-500, 2.0**-452, 2.0**450, 2.0**511, 2.0**900, 2.0**1021]
)
def test_float64_near_the_ends_of_its_range(mode, scale):
    x = samples.values("f8", (70, 50)) * scale
    x[:, 0], x[0] = 0, 1
    for axes in ((0,), (1,), (0, 1)):
        check_reduce(x[1:], mode, axes)
        check_reduce(x, mode, axes)


@pytest.mark.parametrize("exponent", [-1070, -300, -129, -128, 127, 128, 300, 1000])
def test_a_float64_product_of_factors_of_any_size(exponent):
    x = (1 + np.abs(samples.values("f8", (70, 40))) / 8) * 2.0 ** np.repeat([exponent, -max(exponent, -1000)], 20)
    for view, axis in ((x, 1), (x[:1], 1), (x.T.copy(), 0)):
        check_reduce(view, "prod", (axis,))


def test_an_overflowing_slice_leaves_the_others_unchanged():
    x = samples.values("f8", (300, 900))
    before = tilefold.l2norm(x, 1)
    x[0] *= 1e300
    assert_same_bits(tilefold.l2norm(x, 1)[1:], before[1:])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_long_product_keeps_its_exponent(dtype):
    x = np.concatenate([np.full(40_000, 2.0**14), np.full(40_000, 2.0**-14), [3]]).astype(dtype)
    assert tilefold.prod(x) == 3
    assert (tilefold.prod(np.tile(x[:, None], 20), 0) == 3).all()


@pytest.mark.parametrize("dtype", [np.dtype("f2"), BF16], ids=str)
def test_every_16_bit_float_widens_and_rounds_exactly(dtype):
    every = np.arange(2**16, dtype="u2").view(dtype)
    with np.errstate(invalid="ignore"):
        wide = every.astype("f8")
    np.testing.assert_array_equal(tilefold.max(every, (), dtype="f8"), wide)

    finite = np.arange(np.array(np.inf, dtype).view("u2"))
    step = np.diff(wide[finite], append=2 * wide[finite[-1]] - wide[finite[-2]])
    tie = wide[finite] + step / 2
    for x, expected in [
        (np.nextafter(tie, 0), finite),
        (tie, finite + finite % 2),
        (np.nextafter(tie, np.inf), finite + 1),
    ]:
        np.testing.assert_array_equal(tilefold.max(x, (), dtype=dtype).view("u2"), expected)
        np.testing.assert_array_equal(tilefold.max(-x, (), dtype=dtype).view("u2"), expected + 0x8000)


def test_an_integer_rounds_once_to_a_narrow_float():
    just_past_a_tie = np.array([2**62, 2**38, 1], "i8")
    assert tilefold.sum(just_past_a_tie, dtype="f4") == 2.0**62 + 2.0**39
    assert tilefold.sum(-just_past_a_tie, dtype="f4") == -(2.0**62 + 2.0**39)
    assert tilefold.sum(just_past_a_tie[:2], dtype="f4") == 2.0**62


def test_a_float_saturates_into_an_integer():
    x = np.array([np.nan, -np.inf, -(2.0**63), -2.5, -0.5, 0.5, 1.5, 2.0**63 - 1024, 2.0**63, 2.0**64, np.inf])
    for dtype in ("i1", "i8", "u8"):
        check_reduce(x, "max", (), dtype=np.dtype(dtype))
