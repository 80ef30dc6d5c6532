"""What masks, `where=` and lists mean at the edges."""

import pickle
import tracemalloc
from collections import deque

import numpy as np
import pytest
from astropy.utils.masked import Masked

import samples
import tilefold
from reference import assert_same_bits
from tilefold.backends.array.plans import plan_for
from tilefold.core.call import request_for
from tilefold.core.operands import Operand
from tilefold.stats import named

MASKED = np.ma.masked_greater([1, 2, 3, 900, 901], 3)
INTEGERS, FIRST_ROW = np.arange(6).reshape(2, 3), np.array([[True], [False]])


def test_a_mask_is_never_dropped():
    class Wrapper:
        def __array__(self, dtype=None, copy=None):
            return MASKED

    forms = [MASKED, [MASKED, MASKED], ([[1, 2, 3, 2, 2]], [MASKED]), deque([MASKED]), [2, np.ma.masked], Wrapper()]
    for x in (*forms, Masked(MASKED.data, MASKED.mask)):
        assert tilefold.median(x) == tilefold.mean(x) == 2
        with pytest.raises(TypeError, match="masked"):
            tilefold.partadd(x, x)


@pytest.mark.parametrize(
    "call",
    [
        tilefold.max,
        tilefold.min,
        lambda x, axis, **options: tilefold.nanmedian_dim(x, axis, **options).values,
        lambda x, axis, **options: tilefold.quantile(x, 0.5, axis, method="nearest", **options),
    ],
)
def test_a_result_of_the_inputs_type_with_nothing_left(call):
    with pytest.raises(ValueError, match="nothing is left of 1 of 2 slices"):
        call(INTEGERS, 1, where=FIRST_ROW)
    assert np.isnan(call(INTEGERS.astype("f4"), 1, where=FIRST_ROW)).tolist() == [False, True]
    assert call(np.ma.array(INTEGERS), 1, where=FIRST_ROW).mask.tolist() == [False, True]
    assert call(np.ma.masked_all(3, int), 0) is np.ma.masked


def test_other_results_with_nothing_left():
    options = {"axis": 1, "where": FIRST_ROW}
    assert tilefold.max(INTEGERS, **options, initial=-7).tolist() == [2, -7]
    assert tilefold.sum(INTEGERS, **options).tolist() == [3, 0] and tilefold.prod(INTEGERS, **options).tolist() == [
        0,
        1,
    ]
    assert tilefold.mean(INTEGERS, **options, dtype="i4", fill_value=-1).tolist() == [1, -1]
    for call in (tilefold.mean, tilefold.median, lambda x, **options: tilefold.max(x, **options, dtype="f8") - 1):
        np.testing.assert_array_equal(call(INTEGERS, **options), [1, np.nan])
    assert tilefold.count(np.ma.masked_all(3)) == 0 and tilefold.count(np.zeros((2, 0)), 1).tolist() == [0, 0]
    assert tilefold.sum(np.ma.zeros((2, 0)), 1).mask.all() and tilefold.median(np.ma.zeros((2, 0)), 1).mask.all()
    assert np.isnan(tilefold.quantile(np.zeros((2, 0), int), [0.5], 1)).all()
    assert tilefold.quantile(INTEGERS, [], 1).shape == (0, 2)
    with pytest.raises(ValueError, match="nothing is left"):
        tilefold.quantile(np.zeros(0, int), 0.5, method="lower")


def test_out():
    out, masked_out = np.full(2, 9), np.ma.zeros(2, int)
    with pytest.raises(ValueError, match="nothing is left"):
        tilefold.max(INTEGERS, 1, where=FIRST_ROW, out=out)
    with pytest.raises(TypeError, match="must be a masked array"):
        tilefold.sum(np.ma.array(INTEGERS), 1, out=out)
    assert out.tolist() == [9, 9]
    assert tilefold.sum(INTEGERS, 1, where=FIRST_ROW, out=out) is out and out.tolist() == [3, 0]
    assert tilefold.sum(np.ma.array(INTEGERS), 1, where=FIRST_ROW, out=masked_out).tolist() == [3, None]
    x = np.arange(6.0).reshape(2, 3)
    assert tilefold.quantile(x, [0, 1], 0, out=x[::-1]).tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"where": np.ones(3)}, TypeError, "must be bool"),
        ({"where": np.ones(2, bool)}, ValueError, "does not broadcast"),
        ({"where": np.ones((2, 2, 3), bool)}, ValueError, "does not broadcast"),
        ({"q": 50}, ValueError, "from 0 to 1"),
        ({"q": [0.5, np.nan]}, ValueError, "from 0 to 1"),
        ({"q": "0.5"}, TypeError, "number"),
        ({"method": "cubic"}, ValueError, "linear, lower"),
    ],
)
def test_bad_arguments(options, error, words):
    with pytest.raises(error, match=words):
        tilefold.nanquantile(INTEGERS, **{"q": 0.5} | options)


def test_a_masked_where_and_a_list_of_them():
    assert tilefold.sum([1, 2, 4], where=np.ma.array([True, True, False], mask=[False, True, False])) == 1
    frames = [np.full(100, i) for i in range(3)]
    assert tilefold.sum(frames, 0, where=[frame != 1 for frame in frames]).tolist() == [2] * 100


def test_frames_of_mixed_types_and_layouts(monkeypatch):
    monkeypatch.setattr("tilefold.backends.array.mixed_frames._COPIED_BYTES", 400)
    x = samples.values("f4", (4, 20, 9), nan_share=0.1)
    frames = [x[0], np.asfortranarray(x[1]), x[2].astype(">f4"), np.ma.masked_less(x[3].astype("f8"), 0)]
    stacked = np.ma.stack(frames)
    for call in (
        tilefold.max,
        tilefold.count,
        lambda x, axis, **more: tilefold.nanquantile(x, [0.2, 0.5], axis, **more),
    ):
        found, expected = (call(y, 0, keepdims=True, where=x[0] < 1) for y in (frames, stacked))
        assert type(found) is type(expected)
        np.testing.assert_array_equal(np.ma.filled(found, -5), np.ma.filled(expected, -5), strict=True)
    assert_same_bits(tilefold.nanmedian_dim(frames[:3], 0).indices, tilefold.nanmedian_dim(x[:3], 0).indices)


@pytest.mark.parametrize("call", [tilefold.mean, tilefold.nanmedian, lambda x, axis: tilefold.quantile(x, 0.2, axis)])
def test_frames_and_masks_are_not_copied(call):
    frames = [np.ma.masked_less(samples.values("u2", (200, 300), seed=i), 9000) for i in range(200)]
    call(frames, 0)
    tracemalloc.start()
    call(frames, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(frame.nbytes for frame in frames) / 8


def test_new_functions_can_be_pickled():
    assert pickle.loads(pickle.dumps([tilefold.count, tilefold.quantile])) == [tilefold.count, tilefold.quantile]


@pytest.mark.parametrize("odd", [">f4", "i2", "f8"])
def test_one_odd_frame_among_many(odd):
    x = np.arange(40 * 72, dtype="f4").reshape(40, 8, 9)
    frames = [np.asfortranarray(frame, odd) if number in (0, 7) else frame for number, frame in enumerate(x)]
    assert_same_bits(tilefold.sum(frames, 0), np.stack(frames).sum(0))


def test_plans_keep_no_long_table_of_frames():
    x = np.ones((3000, 64), "f4")
    tilefold.median(list(x), 0), tilefold.sum(list(x), 0)
    tracemalloc.start()
    for count in range(2990, 3000):
        tilefold.median(list(x[:count]), 0), tilefold.sum(list(x[:count]), 0)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 400_000


def test_frames_that_misstate_their_shape():
    class Lazy:
        shape = (100,)

        def __init__(self, size):
            self.size = size

        def __array__(self, dtype=None, copy=None):
            return np.ones(self.size)

    for sizes in ((100, 3), (3, 3)):
        with pytest.raises(ValueError, match=r"shape \(3,\)"):
            tilefold.sum(list(map(Lazy, sizes)), 0)


@pytest.mark.parametrize("other", [np.ones((9, 4), "f4"), np.ones((3, 4), "f2"), np.ones((4, 3), "f4").T])
def test_a_plan_runs_only_on_what_it_was_made_for(other):
    plan = plan_for(request_for(named("sum"), 0), Operand(np.ones((3, 4), "f4")))
    with pytest.raises(ValueError, match="a plan for an array of"):
        plan.write(other, np.empty(4, "f4"))
