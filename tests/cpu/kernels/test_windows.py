"""Moving windows and groups, against the plain statistic of each window or group."""

import math
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import strategies
import tilefold
from reference import BF16, FLOATS, as_python, check_quantiles, check_reduce, native, result_type
from reference_order import check_absmax, check_mad, check_position, check_trimmed_mean
from reference_windows import PADDING, windows_of
from tilefold.stats import IN_EVERY_SCOPE

OPTIONS = {"var": {"ddof": 1}, "quantile": {"q": 0.3}, "mad": {"scale": 2}, "trimmed_mean": {"proportion": 0.2}}
POSITIONS = ["argmax", "argmin"]
IN_WINDOWS = [name for name in IN_EVERY_SCOPE if name not in POSITIONS]


def check(name, found, x, axes, where, dtype=None):
    options = OPTIONS.get(name, {})
    if name == "count":
        np.testing.assert_array_equal(found, tilefold.count(x, axes, where=where), strict=True)
    elif name in ("median", "quantile"):
        check_quantiles(found, x, options.get("q", 0.5), axes, where=where)
    elif name in ("mad", "trimmed_mean"):
        {"mad": check_mad, "trimmed_mean": check_trimmed_mean}[name](found, x, axes, where, **options)
    elif name == "absmax":
        exact = tilefold.absmax(x, axes, where=where, skipna=True)
        check_absmax(exact, x, axes, where, skipna=True)
        np.testing.assert_array_equal(found, exact.astype(dtype or exact.dtype), strict=True)
    else:
        check_reduce(x, name, axes, True, dtype, where, found, **options)


def check_moving(x, name, sizes, center=False, edges="shrink", where=None):
    options = {"center": center, "edges": edges, "where": where, "min_count": 0, **OPTIONS.get(name, {})}
    found = tilefold.moving(x, name, sizes, tuple(range(x.ndim)), **options)
    windows, visible, axes = windows_of(x, where, sizes, center, edges)
    check(name, found, windows, axes, visible, result_type("mean", native(x).dtype))


@st.composite
def windowed(draw, dtype):
    x = draw(strategies.arrays(np.dtype(dtype), draw(strategies.shapes(1, 1500))[:3]))
    sizes = [draw(st.sampled_from([1, 2, 3, 8] + [41] * (x.ndim == 1))) for _ in x.shape]
    return x, sizes, draw(st.sampled_from(list(PADDING))), draw(st.none() | strategies.masks(x.shape))


@pytest.mark.parametrize("dtype", ["u1", "i8", BF16, "f4", "f8"], ids=str)
@given(data=st.data())
def test_moving(dtype, data):
    (x, sizes, edges, where), name = data.draw(windowed(dtype)), data.draw(st.sampled_from(IN_WINDOWS))
    if dtype == "i8" and name in ("min", "max", "median", "quantile", "mad", "trimmed_mean", "absmax"):
        x = x >> 11  # these refuse larger integers
    check_moving(x, name, sizes, data.draw(st.booleans()), edges, where)


@pytest.mark.parametrize("dtype", ["i8", "f4"])
@given(data=st.data())
def test_moving_positions_count_along_the_axis(dtype, data):
    x, sizes, edges, where = data.draw(windowed(dtype))
    axis, name, center = data.draw(st.tuples(st.integers(0, x.ndim - 1), st.sampled_from(POSITIONS), st.booleans()))
    least = data.draw(st.integers(0, sizes[axis]))
    found = tilefold.moving(x, name, sizes[axis], axis, center=center, edges=edges, where=where, min_count=least)

    sizes = [size if other == axis else 1 for other, size in enumerate(sizes)]
    windows, visible, _ = windows_of(x, where, sizes, center, edges)
    positions = windows_of(np.indices(x.shape)[axis], None, sizes, center, edges)[0]
    windows, visible, positions = (part.reshape(*x.shape, -1) for part in (windows, visible, positions))
    within = getattr(tilefold, name)(windows, -1, where=visible, skipna=True, keepdims=True)
    has_enough = (visible & (windows == windows)).sum(-1) >= max(least, 1)
    expected = np.where(has_enough, np.take_along_axis(positions, within, -1)[..., 0], -1)
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("name", IN_WINDOWS)
@pytest.mark.parametrize(
    ("shape", "sizes"), [((5001,), [1400]), ((300, 70), [7, 1]), ((40, 90), [3, 4]), ((9, 150), [2, 19])]
)
def test_wide_windows_and_lanes_side_by_side(name, shape, sizes):
    check_moving(samples.values("f4", shape, nan_share=0.2), name, sizes, center=True)


def test_error_does_not_grow_with_the_window():
    """A wide window merges a total for each element, and the roundings of a constant all lean one way."""
    width = 20_000
    true = Fraction(0.1) * width
    sums = tilefold.moving(np.full(3 * width, 0.1), "sum", width)[width:]
    for total in (sums.min(), sums.max()):
        assert abs(Fraction(total) - true) <= true / 2**44 + Fraction(math.ulp(total))


@pytest.mark.parametrize("dtype", ["?", "u2", "i8", "f4"])
@given(data=st.data())
def test_median_filter(dtype, data):
    x, sizes, edges, where = data.draw(windowed(dtype))
    found, (windows, visible, axes) = (
        tilefold.median_filter(x, sizes, edges=edges, where=where, fill_value=1),
        windows_of(x, where, sizes, True, edges),
    )
    upper = tilefold.nanquantile(windows, 0.5, axes, method="higher", where=visible, fill_value=1)
    np.testing.assert_array_equal(found, upper, strict=True)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1"])
@pytest.mark.parametrize(
    ("shape", "sizes"),
    [((131, 263), [11, 12]), ((3, 5), [255, 255]), ((2, 30, 40, 3), [1, 9, 40, 1]), ((3, 9), [5, 256])],
)
def test_wide_filters_of_bytes(dtype, shape, sizes):
    patterns = {"reflect": "random", "mirror": "few values", "nearest": "sorted", "wrap": "random"}
    for edges, pattern in patterns.items():
        x = samples.values(dtype, shape, pattern)
        x = np.asfortranarray(x)[::-1] if edges == "wrap" else x
        windows = windows_of(x, None, sizes, True, edges)[0].reshape(*shape, -1)
        middle = math.prod(sizes) // 2
        expected = np.partition(windows, middle)[..., middle]
        np.testing.assert_array_equal(tilefold.median_filter(x, sizes, edges=edges), expected, strict=True)


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@given(data=st.data())
def test_grouped(dtype, data):
    x = data.draw(strategies.arrays(np.dtype(dtype), data.draw(strategies.shapes(1, 3000))))
    axis, groups = data.draw(st.integers(0, x.ndim - 1)), data.draw(st.sampled_from([1, 3, 9]))
    name = data.draw(st.sampled_from([*IN_WINDOWS, "argmax"]))
    labels = np.random.default_rng(data.draw(strategies.SEEDS)).integers(-1, groups, x.shape[axis], "i1")
    where, dtype = (
        data.draw(st.none() | strategies.masks(x.shape)),
        "f8" if name in ("min", "max") and np.dtype(dtype) not in FLOATS else None,
    )
    if name == "prod" and x.dtype.kind == "i":
        dtype = np.dtype("i8")  # which saturates
    options = OPTIONS.get(name, {}) | ({"dtype": dtype} if dtype else {})
    found = tilefold.grouped(x, name, labels, axis, groups=groups, where=where, **options)
    for group, own in enumerate(np.moveaxis(found, axis, 0)):
        visible = (labels == group).reshape(-1, *[1] * (x.ndim - 1 - axis)) & (True if where is None else where)
        if name == "argmax":
            check_position(own, x, (axis,), visible, largest=True, skipna=True)
        else:
            check(name, own, x, (axis,), visible, dtype)


def test_known_answers():
    def moved(*arguments, **options):
        return [None if math.isnan(value) else value for value in as_python(tilefold.moving(*arguments, **options))]

    assert moved([1, 9, 2, math.nan, 4], "Median", 3, min_count=2) == [None, 5, 2, 5.5, 3]
    assert moved([1e18, 1, 2, 3], "sum", 2)[2:] == [3, 5] and moved([math.inf, 1, 3], "mean", 2) == [None, math.inf, 2]
    assert moved([1e308, 1e308, 1], "mean", 2)[1] == 1e308 and moved([3e200, -3e200], "std", 2)[1] == 3e200
    assert moved([1, 2, 3], "sum", 10**12, min_count=1) == [1, 3, 6]
    assert tilefold.grouped([1e308, 1e308], "mean", [0, 0]) == 1e308
    assert tilefold.median_filter(np.uint8([1, 90, 3, 4]), 3).tolist() == [1, 3, 4, 4]
    np.testing.assert_array_equal(tilefold.grouped([1.0, 8, 3, 5], "median", [0, 2, 0, -1]), [2, math.nan, 8])


@pytest.mark.parametrize(("dtype", "nan_share"), [("f4", 0), ("f4", 0.6), ("u1", 0), ("f8", 0.001)])
@pytest.mark.parametrize(("shape", "sizes"), [((2055,), [4]), ((4, 130), [3, 3]), ((6, 1030), [2, 1])])
def test_tiny_windows_along_a_contiguous_axis(dtype, nan_share, shape, sizes):
    x = samples.values(dtype, shape, nan_share=nan_share)
    for edges, center in [("shrink", False), ("wrap", True), ("mirror", True)]:
        windows, visible, axes = windows_of(x, None, sizes, center, edges)
        found = tilefold.moving(x, "median", sizes, range(x.ndim), center=center, edges=edges, min_count=1)
        np.testing.assert_array_equal(found, tilefold.nanmedian(windows, axes, where=visible), strict=True)
    upper = tilefold.nanquantile(windows, 0.5, axes, method="higher")
    np.testing.assert_array_equal(tilefold.median_filter(x, sizes, edges="mirror"), upper, strict=True)


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(40_001,), (37, 1001), (35, 70)])
def test_contiguous_series_are_transposed(dtype, shape):
    x, sizes = samples.values(dtype, shape, nan_share=0.1), [1] * (len(shape) - 1) + [30]
    windows, visible, axes = windows_of(x, None, sizes, True, "shrink")
    for name, plain in [
        ("max", tilefold.max(windows, axes, where=visible, skipna=True)),
        ("median", tilefold.nanmedian(windows, axes, where=visible)),
    ]:
        np.testing.assert_array_equal(tilefold.moving(x, name, 30, center=True, min_count=1), plain)


@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", "f8"])
@pytest.mark.parametrize("name", ["sum", "mean", "var", "max", "l2norm"])
def test_one_series_is_folded_by_label(dtype, name):
    x = samples.laid_out(samples.values(dtype, (140_001,), nan_share=0.1), "swapped")[::-1]
    x = (x >> 16).astype(x.dtype) if (name, dtype) == ("sum", "i8") else x  # a larger sum is refused
    labels = np.random.default_rng(0).integers(-1, 40, x.size)
    found = tilefold.grouped(x, name, labels, **OPTIONS.get(name, {}))
    for group in (0, 39):
        check(name, found[group], x[labels == group], (0,), None)


@pytest.mark.parametrize(("length", "groups"), [(300_007, 7), (2_200_003, 20_011)])
@pytest.mark.parametrize("labels_type", ["i2", "u8"])
def test_a_contiguous_series_in_few_groups_or_many(length, groups, labels_type, threads):
    rng = np.random.default_rng(groups)
    x = np.where(rng.random(length) < 0.1, np.nan, rng.integers(-999, 999, length)).astype("f4")
    labels = rng.integers(-(labels_type == "i2"), groups, length).astype(labels_type)
    is_used = (labels >= 0) & ~np.isnan(x)
    sums, counts = (np.bincount(labels[is_used].astype(int), weights) for weights in (x[is_used], None))
    np.testing.assert_array_equal(tilefold.grouped(x, "sum", labels, dtype="f8"), sums, strict=True)
    np.testing.assert_array_equal(tilefold.grouped(x, "count", labels), counts, strict=True)
    spreads = tilefold.grouped(x, "std", labels, dtype="f8")
    check("std", spreads[-1], x[labels == groups - 1], (0,), None, "f8")
    threads(1)
    np.testing.assert_array_equal(tilefold.grouped(x, "std", labels, dtype="f8"), spreads)


@pytest.mark.parametrize("name", ["median", "quantile"])
def test_ranks_in_a_large_box(name):
    x = samples.values("f4", (20, 70), nan_share=0.3)
    check_moving(x, name, [12, 11], center=True, where=samples.values(bool, x.shape, seed=1))


@pytest.mark.parametrize("name", ["mean", "median", "argmax"])
@pytest.mark.parametrize("labels", [np.arange(30) % 7, np.arange(30) // 5, 4 - np.arange(30) // 6, np.arange(30)])
def test_evenly_spaced_groups(name, labels):
    x = samples.values("f4", (30, 5), nan_share=0.1)[::-1]
    plain = tilefold.nanmedian if name == "median" else partial(getattr(tilefold, name), skipna=True)
    found = tilefold.grouped(x, name, labels, 0)
    for group, own in enumerate(found):
        where = (labels == group)[:, None]
        np.testing.assert_array_equal(own, plain(x, 0, where=where))


def test_groups_that_come_in_runs_along_the_inner_axis():
    x = samples.values("i2", (5, 1000))
    labels = np.arange(1000) // 37 % 4
    expected = [x[:, labels == group].sum(axis=1) for group in range(4)]
    np.testing.assert_array_equal(tilefold.grouped(x, "sum", labels).T, expected)
