"""The edge cases that the semantics page promises, with their answers written out."""

from math import inf, nan

import numpy as np
import pytest

import tilefold as tf
from reference import FLOATS, assert_same_bits, check_reduce
from right_answers import CASES, a
from tilefold import mean, median_dim, nanmedian, nanmedian_dim, prod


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
