import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import strategies
import tilefold
from reference import BF16, METHODS, assert_same_bits, check_median, check_quantiles
from tilefold.cpu.select.plan import LONGEST_MEDIUM

Q = st.sampled_from([0, 0.1, 0.25, 0.5, 1]) | st.floats(0, 1)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        ("?", None),
        ("u2", None),
        ("i8", None),
        (BF16, None),
        ("f4", None),
        ("f8", None),
        ("u8", "u8"),
        ("i8", "f4"),
        ("f4", "i2"),
    ],
    ids=str,
)
@given(data=st.data())
def test_matches_exact_arithmetic(dtype, result, data):
    x, axes = data.draw(strategies.arrays_and_axes(dtype, most=3000))
    q, method, skipna = data.draw(
        st.tuples(Q | st.lists(Q, min_size=1, max_size=4), st.sampled_from(METHODS), st.booleans())
    )
    fill = 0 if result == "i2" else None  # a slice may have only NaN
    found = (tilefold.nanquantile if skipna else tilefold.quantile)(
        x, q, axes, method=method, dtype=result, fill_value=fill
    )
    check_quantiles(found, x, q, axes, method, skipna=skipna, dtype=result and np.dtype(result))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(64, 70), (1001, 5), (LONGEST_MEDIUM + 10, 2)], ids=str)
def test_float64_has_numpys_values(shape, method):
    x, q = samples.values("f8", shape), [[0, 1e-6, 0.1], [0.37, 0.999, 1]]
    x[::7, 1] = np.nan
    expected = np.nanquantile(x, q, 0, method=method, keepdims=True)
    np.testing.assert_allclose(tilefold.nanquantile(x, q, 0, method=method, keepdims=True), expected, rtol=1e-15)


def test_infinities_and_extremes():
    inf = np.inf
    assert tilefold.nanquantile([-inf, -inf, 2], [0, 0.5, 0.75, 1]).tolist() == [-inf, -inf, -inf, 2]
    assert tilefold.quantile([-1e308, 1e308], 0.75) == pytest.approx(5e307)
    assert_same_bits(tilefold.quantile(np.array([2**63 - 9, 2**63 - 1]), [0.25], dtype="i8"), np.array([2**63 - 7]))


@pytest.mark.parametrize("dtype", ["f2", BF16, "f4", ">f4"], ids=str)
def test_a_narrow_q_is_its_shortest_decimal(dtype):
    x, tenths = np.arange(11), np.arange(11) / 10
    for method in ("lower", "higher"):
        expected = np.quantile(x, tenths, method=method).tolist()
        assert tilefold.quantile(x, tenths.astype(dtype), method=method).tolist() == expected
        assert tilefold.quantile(x, [*tenths.astype(dtype), 1.0], method=method).tolist() == [*expected, 10]


def test_more_quantiles_than_one_task_takes():
    x, q = samples.values("f8", (30, 7)), np.linspace(0, 1, 600).reshape(2, 300)
    np.testing.assert_allclose(tilefold.quantile(x, q, 0), np.quantile(x, q, 0), rtol=1e-15)


@pytest.mark.parametrize(
    ("pair", "dtype", "result"),
    [
        ([2 + 2**-10, 2**-80], "f4", "f2"),
        ([2 + 3 * 2**-10, -(2**-80)], "f4", "f2"),
        ([-2 - 2**-23, -(2**-80)], "f8", "f4"),
        ([2 + 2**-7, 2**-200], "f8", BF16),
        ([1, 2**-80], "f4", "i2"),
        ([3, -(2**-80)], "f4", "i2"),
        ([2**60 + 2**36, 2**60 + 2**36 + 1], "i8", "f4"),
        ([5e-324, 0], "f8", "?"),
    ],
    ids=str,
)
def test_a_median_is_rounded_once(pair, dtype, result):
    check_median(np.array(pair, dtype), (0,), dtype=np.dtype(result))


# Sorted in lanes, dealt into buckets in one piece, and counted by bucket in parts.
MANY_SHAPES = [((33, 70), 0), ((40, 3000), 1), ((2, 20_001), 1), ((30_000, 3), 0), ((300_001,), 0), ((270_000, 2), 0)]


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "axis"), MANY_SHAPES)
@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "u1", "i2", "i8"])
def test_many_quantiles_share_their_work(dtype, shape, axis):
    rng = np.random.default_rng(1)
    q = np.array([1, 0, *rng.random(20), 0.5, 0.5])
    for number, pattern in enumerate(["random", "any bits", "few values", "extremes"]):
        x = samples.values(dtype, shape, pattern, 0.1 * (number < 2), number)
        x, where = (
            samples.laid_out(x, "swapped" if number % 2 else "C"),
            rng.random(shape) < 0.8 if number % 3 else None,
        )
        method, skipna = ("linear", "higher", "weibull", "midpoint")[number], number != 1
        found = (tilefold.nanquantile if skipna else tilefold.quantile)(x, q, axis, method=method, where=where)
        check_quantiles(found, x, q, (axis,), method, where, skipna)


@pytest.mark.parametrize("method", ["linear", "lower"])
def test_buckets_too_full_to_keep_at_once(method, monkeypatch):
    monkeypatch.setattr("tilefold.cpu.select.long_bucket_plan._LEAST_KEPT_BYTES", 0)
    rng, q = np.random.default_rng(0), np.linspace(0, 1, 41)
    x = np.where(rng.random(300_007) < 0.4, 0, rng.integers(-30, 30, 300_007)).astype(">f4")
    x[::5] = 1e-20 * rng.random(len(x[::5]))
    check_quantiles(tilefold.quantile(x, q, method=method), x, q, (0,), method)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_agrees_with_numpy(method):
    q = np.array([*np.linspace(0, 1, 41), 1 / 3, 0.999])
    for shape in [(50, 1), (50, 2), (50, 10), (50, 41), (1, 20_000)]:
        x = samples.values("f8", shape)
        np.testing.assert_allclose(
            tilefold.quantile(x, q, 1, method=method), np.quantile(x, q, 1, method=method), rtol=0, atol=1e-15
        )
