import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import strategies
import tilefold
from reference import BF16
from reference_order import check_absmax, check_average, check_places, check_position, check_topk

TYPES = ["?", "u1", "i2", "u4", "i8", BF16, "f4", "f8"]
LONG = [((300_001,), 0), ((3, 9001), 1), ((70_001, 5), 0), ((700, 70), 0), ((40, 1000), 1)]


def masks_for(x):
    return st.none() | strategies.masks(x.shape)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@given(data=st.data())
def test_argmax_argmin_and_absmax(dtype, data):
    x = data.draw(strategies.arrays(np.dtype(dtype), data.draw(strategies.shapes(most=5000))))
    axis, where = data.draw(st.sampled_from([None, *range(x.ndim)])), data.draw(masks_for(x))
    axes, largest, skipna = (
        tuple(range(x.ndim)) if axis is None else (axis,),
        *data.draw(st.tuples(*[st.booleans()] * 2)),
    )
    found = (tilefold.argmax if largest else tilefold.argmin)(x, axis, where=where, skipna=skipna)
    check_position(found, x, axes, where, largest, skipna)
    check_absmax(tilefold.absmax(x, axis, where=where, skipna=skipna), x, axes, where, skipna)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f8"])
@given(data=st.data())
def test_average(dtype, data):
    x, axes = data.draw(strategies.arrays_and_axes(np.dtype(dtype), most=2000))
    pattern, where, skipna = data.draw(strategies.masks(x.shape)), data.draw(masks_for(x)), data.draw(st.booleans())
    weights = abs(samples.values(data.draw(st.sampled_from(["u1", "f4"])), pattern.shape))
    weights = samples.laid_out(np.asarray(weights), data.draw(st.sampled_from(samples.LAYOUTS)))
    check_average(tilefold.average(x, weights, axes, where=where, skipna=skipna), x, axes, where, weights, skipna)


@pytest.mark.parametrize("size", [1e308, 1.0, 1e-300])
@pytest.mark.parametrize("weight", [1e308, 1e30, 1e-30, 5e-324])
def test_average_at_the_ends_of_the_range(size, weight):
    x, weights = np.array([size, size / 2, size / 4]), np.full(3, weight)
    check_average(tilefold.average(x, weights), x, (0,), None, weights)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@given(data=st.data())
def test_kthvalue_and_topk(dtype, data):
    x = data.draw(strategies.arrays(np.dtype(dtype), data.draw(strategies.shapes(1, 5000))))
    dim, where, largest = data.draw(st.integers(0, x.ndim - 1)), data.draw(masks_for(x)), data.draw(st.booleans())
    k = min(x.shape[dim], data.draw(st.sampled_from([1, 3, 17, 100, 5000])))
    options = {"where": where, "fill_value": None if np.dtype(dtype).kind in "fV" else 0}
    check_places(tilefold.kthvalue(x, k, dim, **options), x, dim, where, [k - 1])
    check_topk(tilefold.topk(x, k, dim, largest=largest, **options), x, dim, where, k, largest)


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "dim"), LONG)
@pytest.mark.parametrize(("dtype", "pattern"), [("f4", "random"), ("f4", "few values"), ("i8", "sorted")])
def test_long_slices(shape, dim, dtype, pattern):
    x, length = samples.values(dtype, shape, pattern, nan_share=0.05), shape[dim]
    for where, k in [(None, length - 2), (np.random.default_rng(0).random(shape) < 0.7, length // 3)]:
        check_places(tilefold.kthvalue(x, k, dim, where=where), x, dim, where, [k - 1])
        check_topk(tilefold.topk(x, k, dim, where=where), x, dim, where, k)
        check_position(tilefold.argmax(x, dim, where=where, skipna=True), x, (dim,), where, True, True)


@pytest.mark.parametrize("length", [18, 63, 64, 65, 200, 4097])
@pytest.mark.parametrize("largest", [False, True])
def test_topk_of_wide_keys_that_differ_only_in_their_last_bits(length, largest):
    rng = np.random.default_rng(length)
    x = rng.choice([-(2**63), -(2**40), 0, 2**63 - 9], (3, length)) + rng.integers(0, 9, (3, length))
    for data in (x, x.view("u8"), x.view("f8")):
        for k in (17, length):
            check_topk(tilefold.topk(data, k, 1, largest=largest), data, 1, None, k, largest)


@pytest.mark.parametrize("pattern", samples.PATTERNS)
def test_topk_of_much_of_a_slice(pattern):
    x = samples.values("f4", (3, 2001), pattern, nan_share=0.01)
    for k in (17, 200, 900, 1990):
        check_topk(tilefold.topk(x, k), x, 1, None, k)
