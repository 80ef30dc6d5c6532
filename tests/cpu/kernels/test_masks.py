import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import strategies
import tilefold
from reference import FLOATS, assert_same_bits, check_indices, check_quantiles, check_reduce, slices
from tilefold.cpu.select.plan import LONGEST_MEDIUM

SIZES = ["u1", "i2", "f4", "f8"]  # masks meet a type only through its size


@st.composite
def masked_inputs(draw, dtype):
    """An array, its axes, the array as passed, a `where`, and what those two leave visible."""
    x, axes = draw(strategies.arrays_and_axes(dtype))
    where, hidden = (
        draw(st.none() | strategies.masks(x.shape)),
        np.broadcast_to(draw(strategies.masks(x.shape)), x.shape),
    )
    if where is not None and x.dtype.kind == "f" and draw(st.booleans()):
        return x, axes, x, where, where
    return x, axes, np.ma.MaskedArray(x, hidden), where, ~hidden if where is None else where & ~hidden


@pytest.mark.parametrize("dtype", SIZES)
@given(data=st.data())
def test_reductions(dtype, data):
    x, axes, passed, where, visible = data.draw(masked_inputs(dtype))
    skipna, shown = data.draw(st.booleans()), np.broadcast_to(visible, x.shape)
    counts = tilefold.count(passed, axes, where=where, keepdims=True)
    assert_same_bits(np.ravel(counts), slices(shown & (x == x), axes).sum(1))
    for mode in ("sum", "mean", "max", "prod") if x.size < 3000 else ("sum", "mean", "max"):
        saturating = np.dtype(f"{x.dtype.kind}8") if mode in ("sum", "prod") and x.dtype.kind in "iu" else None
        result = tilefold.reduce(passed, mode, axes, dtype=saturating, where=where, skipna=skipna, keepdims=True)
        if passed is not x and x.ndim:
            np.testing.assert_array_equal(result.mask.ravel(), ~slices(shown & ((x == x) | (not skipna)), axes).any(1))
        if result is not np.ma.masked:
            check_reduce(x, mode, axes, skipna, saturating, visible, result=np.squeeze(np.asarray(result), axes))


@pytest.mark.parametrize("dtype", SIZES)
@given(data=st.data())
def test_selections(dtype, data):
    x, axes, passed, where, visible = data.draw(masked_inputs(dtype))
    skipna = data.draw(st.booleans())
    found = (tilefold.nanquantile if skipna else tilefold.quantile)(passed, [0.5, 0.8], axes, where=where)
    check_quantiles(found, x, [0.5, 0.8], axes, where=visible, skipna=skipna)
    median = (tilefold.nanmedian if skipna else tilefold.median)(passed, axes, where=where)
    np.testing.assert_array_equal(np.ma.filled(median, 7), np.ma.filled(found[0], 7))
    for dim in range(x.ndim):
        result = (tilefold.nanmedian_dim if skipna else tilefold.median_dim)(passed, dim, True, where=where)
        check_indices(result, x, dim, visible, skipna)


@pytest.mark.parametrize("shape", [(LONGEST_MEDIUM + 77, 3), (45_001, 19), (300, 1001), (40, 9001)], ids=str)
@pytest.mark.parametrize(("dtype", "layout"), [("f4", "C"), ("f4", "Fortran"), ("i2", "swapped")])
def test_large_arrays_with_two_masks(shape, dtype, layout):
    x, rng = samples.laid_out(samples.values(dtype, shape, "any bits"), layout), np.random.default_rng(1)
    where, hidden = rng.random((shape[0], 1)) < 0.7, rng.random(shape) < 0.2
    hidden[:, 0] = True
    hidden[:, 1] |= x[:, 1] != x[:, 1]
    passed, visible = np.ma.MaskedArray(x, hidden), where & ~hidden
    for skipna in (True, False):
        check_indices(
            (tilefold.nanmedian_dim if skipna else tilefold.median_dim)(passed, 0, where=where), x, 0, visible, skipna
        )
    for axes in ((0,), (0, 1)):
        check_quantiles(
            tilefold.nanquantile(passed, [0.01, 0.5], axes, where=where), x, [0.01, 0.5], axes, where=visible
        )
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(tilefold.count(passed, 0, where=where), (visible & (x == x)).sum(0))
    whole = samples.laid_out(rng.integers(-99, 99, shape).astype(dtype), layout)
    expected = np.sum(whole, 0, "f8", where=visible)[1:] / visible.sum(0)[1:]
    np.testing.assert_allclose(tilefold.mean(whole, 0, where=visible)[1:], expected, rtol=1e-7)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_count_of_every_float(dtype):
    x = samples.values(dtype, (70_001, 3), nan_share=0.3)
    with np.errstate(invalid="ignore"):
        for view, axis in ((x, 0), (x, 1), (x, None), (x.T.copy(), 1)):
            np.testing.assert_array_equal(tilefold.count(view, axis), (view == view).sum(axis))


@pytest.mark.parametrize("frames", [1, 7, 300])
@pytest.mark.parametrize("layout", ["C", "Fortran", "sliced", "reversed", "broadcast", "swapped"])
def test_a_list_of_frames(frames, layout):
    parts = [samples.laid_out(samples.values("f4", (41, 9), "few values", 0.1, i), layout) for i in range(frames)]
    stacked = np.stack(parts)
    assert_same_bits(tilefold.nanmedian_dim(parts, 0).indices, tilefold.nanmedian_dim(stacked, 0).indices)
    assert_same_bits(tilefold.sum(parts, 0, skipna=True), np.nansum(stacked, 0))
    masked = [np.ma.masked_less(part, 0) if i % 3 else part for i, part in enumerate(parts)]
    where = np.arange(9) > 0
    check_quantiles(
        tilefold.nanquantile(masked, 0.3, 0, where=where),
        stacked,
        0.3,
        (0,),
        where=where & np.stack([~np.ma.getmaskarray(m) for m in masked]),
    )


@given(data=st.data())
def test_frames_with_strides_of_every_sign(data):
    shape, rng = (data.draw(st.integers(1, 40)), 9, 11), np.random.default_rng(data.draw(strategies.SEEDS))

    def backwards(x):
        """The same values, running backwards along some axes."""
        axes = tuple(axis for axis in range(x.ndim) if data.draw(st.booleans()))
        return np.flip(np.flip(x, axes).copy(), axes)

    x, hidden = backwards(rng.integers(0, 99, shape).astype("f4")), backwards(rng.random(shape) < 0.3)
    where = backwards(rng.random([size if data.draw(st.booleans()) else 1 for size in shape]) < 0.7)
    frames, visible = [np.ma.MaskedArray(*pair) for pair in zip(x, hidden, strict=True)], where & ~hidden
    given_where = list(where) if data.draw(st.booleans()) else where
    np.testing.assert_array_equal(tilefold.count(frames, 0, where=given_where), visible.sum(0))
    for mode in ("mean", "max"):
        result = tilefold.reduce(frames, mode, 0, where=given_where)
        np.testing.assert_array_equal(result.mask, ~visible.any(0))
        check_reduce(x, mode, (0,), where=visible, result=result)
    check_indices(tilefold.nanmedian_dim(frames, 0, where=given_where), x, 0, visible)
