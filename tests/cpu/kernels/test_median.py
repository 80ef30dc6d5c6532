import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import strategies
from plans import forget_plans
from reference import TYPES, check_median, check_median_dim
from tilefold.cpu.select import long_plan
from tilefold.cpu.select.plan import LONGEST_MEDIUM

LONG = LONGEST_MEDIUM + 1001


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@given(data=st.data())
def test_matches_a_stable_sort(dtype, data):
    x, axes = data.draw(strategies.arrays_and_axes(dtype))
    for skipna in (True, False):
        check_median(x, axes, skipna)
        for dim in range(x.ndim):
            check_median_dim(x, dim, skipna)


@pytest.mark.parametrize(("source", "result"), [("i8", "i8"), ("u8", "f4"), ("i2", "i1"), ("f4", "f8"), ("f8", "f2")])
@given(data=st.data())
def test_dtype_converts_the_mean_of_the_middles_once(source, result, data):
    check_median(*data.draw(strategies.arrays_and_axes(source, most=500)), dtype=np.dtype(result))


def test_every_short_length():
    for length in range(1, 262):
        x = samples.values("f4", (length, 70), "random" if length % 3 else "few values", nan_share=0.2, seed=length)
        check_median_dim(x, 0)
        check_median_dim(x.T.copy(), 1)


@pytest.mark.parametrize("pattern", samples.PATTERNS)
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_medium_and_long_slices(dtype, pattern):
    for length in (40_000, LONG):
        x = samples.values(dtype, (length,), pattern, nan_share=0.1)
        check_median_dim(x, 0)
        check_median(x, (0,))


@pytest.mark.parametrize("nan_share", [0, 1e-5, 0.99, 0.99999, 1])
@pytest.mark.parametrize("skipna", [True, False])
def test_long_slices_with_any_share_of_nan(nan_share, skipna):
    x = samples.values("f4", (2, LONG + 1), nan_share=nan_share)
    check_median_dim(x, 1, skipna)
    check_median(x, (1,), skipna)


@pytest.mark.parametrize("layout", samples.LAYOUTS)
@pytest.mark.parametrize(
    "shape", [(LONG, 3), (45_001, 19), (2001, 301), (21, 9001), (9001, 21), (67, 41, 131)], ids=str
)
def test_large_arrays_in_any_layout(shape, layout):
    x = samples.laid_out(samples.values("f4", shape, nan_share=0.1), layout)
    check_median_dim(x, 0)
    check_median_dim(x, x.ndim - 1)
    check_median(x, tuple(range(x.ndim)))


def test_more_long_slices_than_one_batch():
    check_median_dim(samples.values("i1", (150, LONG)), 1)


@pytest.fixture
def spread(monkeypatch):
    """Set how far a long slice's bracket reaches."""
    forget_plans()
    yield lambda value: monkeypatch.setattr(long_plan, "SPREAD", value)
    forget_plans()


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8", "u8"])
def test_a_misleading_sample_falls_back_to_bisection(dtype, spread, monkeypatch):
    spread(0)
    bisect, calls = long_plan.LongSelection._bisect, []
    monkeypatch.setattr(long_plan.LongSelection, "_bisect", lambda *arguments: calls.append(bisect(*arguments)))
    x = samples.values(dtype, (8, LONG + 1), nan_share=0.1)
    check_median_dim(x, 1)
    check_median(x, (1,))
    assert calls


def test_too_many_candidates_fall_back_to_bisection(spread, monkeypatch):
    monkeypatch.setattr(long_plan, "_capacity", lambda length, sample_size: sample_size)
    check_median_dim(samples.values("f4", (3, LONG)), 1)
