"""The edge cases that the semantics page promises, with their answers written out."""

from math import inf, nan

import numpy as np
import pytest

import tilefold as tf
from reference import BF16, FLOATS, assert_same_bits, check_reduce
from tilefold import asum, l2norm, mean, median_dim, nanmedian, nanmedian_dim, prod, sumsquare


def a(values, dtype="f8"):
    return np.array(values, dtype)


CASES = [
    (lambda: sumsquare([[1, 2], [3, 4]]), a(30, "i8")),
    (lambda: mean(a([[0, 1], [1, 2]], "i4")), a(1.0)),
    (lambda: tf.sum(a([2e9] * 3, "i4")), a(6_000_000_000, "i8")),
    (lambda: asum(a([-128, -128, 1], "i1")), a(257, "i8")),
    (lambda: sumsquare(a([300, -400], "i2")), a(250_000, "i8")),
    (lambda: tf.sum(a([2**53, 1, 1, 1], "i8")), a(2**53 + 3, "i8")),
    (lambda: tf.max(a([2**53 + 1, 5], "i8")), a(2**53 + 1, "i8")),
    (lambda: mean(np.full((400_000, 2), 287.3, "f4"), axis=0), a([287.3] * 2, "f4")),
    (lambda: tf.sum(np.ones(600, BF16)), a(600, BF16)),
    (lambda: tf.sum(np.ones((2500, 2), "f2"), axis=0), a([2500] * 2, "f2")),
    (lambda: l2norm(a([300, 400], "f2")), a(500, "f2")),
    (lambda: l2norm(a([3 * 2.0**-100, 4 * 2.0**-100], "f4")), a(5 * 2.0**-100, "f4")),
    (lambda: l2norm([3 * 2.0**700, 4 * 2.0**700]), a(5 * 2.0**700)),
    (lambda: l2norm([3 * 2.0**-1070, 4 * 2.0**-1070]), a(5 * 2.0**-1070)),
    (lambda: sumsquare([2.0**-540] * 1024), a(2.0**-1070)),
    (lambda: tf.sum([2.0**1023] * 33 + [-(2.0**1023)] * 32), a(2.0**1023)),
    (lambda: mean([2.0**1023] * 5), a(2.0**1023)),
    (lambda: prod(a([1e30, 1e30, 0], "f4")), a(0, "f4")),
    (lambda: prod(a([512, 512, 1 / 512], "f2")), a(512, "f2")),
    (lambda: prod(a([2] * 64, "i1"), dtype="i1"), a(127, "i1")),
    (lambda: prod(a([2] * 64, "i1")), a(0, "i8")),
    (lambda: sumsquare(a([2e9] * 3, "i4"), dtype="f4"), a(1.2e19, "f4")),
    (lambda: tf.sum(a([2**63 - 1, 1], "i8")), a(-(2**63), "i8")),
    (lambda: tf.sum(a([2**63 - 1, 1], "i8"), dtype="i8"), a(2**63 - 1, "i8")),
    (lambda: mean(a([2**62 + 1, 2**62 + 2], "i8"), dtype="i8"), a(2**62 + 2, "i8")),
    (lambda: tf.sum([inf, 1]), a(inf)),
    (lambda: tf.max([-inf] * 3), a(-inf)),
    (lambda: tf.max([-3.0, -2.0]), a(-2.0)),
    (lambda: tf.max([0.0, -0.0]), a(0.0)),
    (lambda: tf.max([-0.0, 0.0]), a(0.0)),
    (lambda: tf.min([0.0, -0.0]), a(-0.0)),
    (lambda: tf.min([-0.0, 0.0]), a(-0.0)),
    (lambda: tf.max([1.0, 2.0], initial=7), a(7.0)),
    (lambda: tf.max([nan, nan], skipna=True, initial=-4), a(-4.0)),
    (lambda: tf.min(np.empty((2, 0), "i2"), 1, initial=9), a([9, 9], "i2")),
    (lambda: tf.sum([nan, nan], skipna=True), a(0.0)),
    (lambda: prod([nan, nan], skipna=True), a(1.0)),
    (lambda: sumsquare([[-3, 4]], axis=()), a([[9, 16]], "i8")),
    (lambda: nanmedian([8, nan, 1, 4, 2]), a(3.0)),
    (lambda: nanmedian([-inf, -inf, 2]), a(-inf)),
    (lambda: nanmedian([1.7e308, 1.7e308]), a(1.7e308)),
    (lambda: nanmedian(a([3e38, 3e38], "f4")), a(3e38, "f4")),
    (lambda: nanmedian(a([2e9, 2e9 + 2], "i4")), a(2_000_000_001.0)),
    (lambda: tf.sum(a([0, 1, 2, 255], "u1").view(bool)), a(3, "i8")),
]


@pytest.mark.parametrize(("call", "expected"), CASES)
def test_answer(call, expected):
    assert_same_bits(np.asarray(call()), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda: tf.sum([inf, -inf]),
        lambda: prod([inf, 0.0]),
        lambda: tf.max([nan, nan], skipna=True),
        lambda: tf.min([nan, nan], skipna=True),
        lambda: mean([nan, nan], skipna=True),
        lambda: nanmedian([nan, nan]),
        lambda: tf.median([1, nan, 2]),
    ],
)
def test_answer_is_nan(call):
    assert np.isnan(call())


@pytest.mark.parametrize("factors", [[1e300, 1e300, 1e-300], [1e-160, 1e-160, 1e160, 1e160]])
def test_a_product_survives_leaving_the_range(factors):
    check_reduce(a(factors), "prod", (0,))
    check_reduce(np.tile(a(factors)[:, None], 300), "prod", (0,))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("extreme", [tf.max, tf.min])
def test_a_nan_at_any_position_decides_an_extreme(extreme, dtype):
    x = np.where(np.eye(131), np.tile([nan, -nan], 66)[:131], 2).astype(dtype)
    for axis in (0, 1):
        assert np.isnan(extreme(x, axis).astype("f4")).all()
        assert (extreme(x, axis, skipna=True) == 2).all()


@pytest.mark.parametrize(
    ("call", "x", "value", "index"),
    [
        (nanmedian_dim, [8, nan, 1, 4, 2], 2.0, 4),
        (nanmedian_dim, [5, 2, 5, nan, 5, 9, 5], 5.0, 2),
        (nanmedian_dim, [0.0, -0.0, 0.0], -0.0, 1),
        (nanmedian_dim, [nan, nan, nan], nan, 0),
        (nanmedian_dim, 4.5, 4.5, 0),
        (nanmedian_dim, [-nan, 1, inf, inf], inf, 2),
        (median_dim, [3, 1, nan, 0, nan], nan, 2),
    ],
)
def test_median_and_index(call, x, value, index):
    result = call(x)
    assert_same_bits(result.values, a(value))
    assert_same_bits(result.indices, a(index, "i8"))
