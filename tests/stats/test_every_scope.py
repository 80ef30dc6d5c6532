"""Every statistic with one result, in windows and in groups, on every front, against the exact reference."""

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import samples
import tilefold
import tilefold.xarray
from reference_windows import PADDING, windows_of
from table import RULES, scoped_options_of
from tilefold.core.scopes import Groups, Window
from tilefold.core.statistic import Scale
from tilefold.stats import IN_EVERY_SCOPE, STATISTICS

# Windows and groups run along the first axis. There are so few results that the references check each one.
SHAPE = (15, 2)
CHUNKS = ((4, 1, 6, 4), (1, 1))
DIMS = ("time", "x")
WINDOW = 5
LABELS = np.array([2, 0, 0, -1, 1, 2, 2, 0, 1, 2, -1, 0, 2, 1, 2])

X = samples.values("f4", SHAPE, nan_share=0.1)
VISIBLE = np.random.default_rng(1).random(SHAPE) < 0.8
VISIBLE[5:12, 0] = False  # This leaves nothing of three windows.
VISIBLE[LABELS == 1, 0] = False  # This leaves nothing of a group.


def on_array(x, visible, function, *arguments, **options):
    return getattr(tilefold, function)(x, *arguments, axis=0, where=visible, **options)


def on_masked_array(x, visible, function, *arguments, **options):
    return getattr(tilefold, function)(np.ma.MaskedArray(x, ~visible), *arguments, axis=0, **options)


def computed(lazy):
    assert isinstance(lazy, da.Array)
    found = lazy.compute(scheduler="synchronous")
    assert (lazy.shape, lazy.dtype) == (found.shape, found.dtype)
    return found


def on_dask(x, visible, *arguments, **options):
    return computed(on_array(da.from_array(x, CHUNKS), visible, *arguments, **options))


def on_masked_dask(x, visible, function, *arguments, **options):
    lazy = da.from_array(np.ma.MaskedArray(x, ~visible), CHUNKS, asarray=False)
    return computed(getattr(tilefold, function)(lazy, *arguments, axis=0, **options))


def labelled_result(x, visible, function, name, extent, **options):
    """`extent` is the window's size, or the labels."""
    if function == "moving":
        extent = {"time": extent}
    else:
        extent = xr.DataArray(np.where(extent < 0, np.nan, extent), dims="time", name="label")
    where = xr.DataArray(visible, dims=DIMS)
    found = getattr(tilefold.xarray, function)(xr.DataArray(x, dims=DIMS), name, extent, where=where, **options)
    assert found.dims == ("time" if function == "moving" else "label", "x")
    return found.data


def on_xarray(x, *arguments, **options):
    return labelled_result(x, *arguments, **options)


def on_lazy_xarray(x, *arguments, **options):
    return computed(labelled_result(da.from_array(x, CHUNKS), *arguments, **options))


MASKING_FRONTS = [on_masked_array, on_masked_dask]
every_front = pytest.mark.parametrize("front", [on_array, on_dask, on_xarray, on_lazy_xarray, *MASKING_FRONTS])
every_name = pytest.mark.parametrize("name", IN_EVERY_SCOPE)


def gives_index(statistic):
    return statistic.outputs[0].scale is Scale.INDEX


def check_mask(found, front, statistic, is_empty):
    """A masked input gives a result that is masked where nothing was left, unless it is a count."""
    is_masked = front in MASKING_FRONTS and statistic.outputs[0].scale is not Scale.COUNT
    assert np.ma.isMaskedArray(found) == is_masked
    np.testing.assert_array_equal(np.ma.getmaskarray(found), is_empty & is_masked)


def check_slices(found, statistic, slices, visible, options):
    """Each slice lies along the last axis."""
    skipping = {"skipna": True} if statistic.takes("skipna") else {}
    RULES[statistic.name](found, slices, slices.ndim - 1, visible, **options, **skipping)


def moving_positions(x, visible, name, size, center, edges):
    """Gives the first extreme of each window, as an index along the first axis, or -1 if nothing is left."""
    windows, shown, _ = windows_of(x, visible & ~np.isnan(x), (size, 1), center, edges)
    positions = windows_of(np.indices(x.shape)[0], None, (size, 1), center, edges)[0]
    expected = np.full(x.shape, -1)
    for at in np.ndindex(x.shape):
        if shown[at].any():
            expected[at] = positions[at][shown[at]][getattr(np, name)(windows[at][shown[at]])]
    return expected


def test_no_statistic_with_one_result_is_left_out():
    eligible = [name for name, one in STATISTICS.items() if len(one.outputs) == 1 and not one.takes_weights]
    assert set(IN_EVERY_SCOPE) == {name.removeprefix("nan") for name in eligible}


@every_name
@every_front
def test_in_windows(name, front):
    statistic = IN_EVERY_SCOPE[name]
    options = scoped_options_of(statistic, Window)
    found = front(X, VISIBLE, "moving", name, WINDOW, center=True, min_count=1, **options)

    windows, visible, _ = windows_of(X, VISIBLE, (WINDOW, 1), True, "shrink")
    windows, visible = windows[..., 0], visible[..., 0]
    is_empty = ~(visible & ~np.isnan(windows)).any(-1)
    assert is_empty.any()
    check_mask(found, front, statistic, is_empty)
    found = np.ma.getdata(found)
    if gives_index(statistic):
        np.testing.assert_array_equal(found, moving_positions(X, VISIBLE, name, WINDOW, True, "shrink"), strict=True)
    else:
        check_slices(found[~is_empty], statistic, windows[~is_empty], visible[~is_empty], options)
        np.testing.assert_array_equal(found[is_empty], 0 if name == "count" else np.nan)


@every_name
@every_front
def test_in_groups(name, front):
    statistic = IN_EVERY_SCOPE[name]
    options = scoped_options_of(statistic, Groups)
    found = front(X, VISIBLE, "grouped", name, LABELS, **options)

    # For each group and column, a slice of the whole column in which only the members are visible.
    visible = VISIBLE.T & (np.arange(3).reshape(-1, 1, 1) == LABELS)
    slices = np.broadcast_to(X.T, visible.shape)
    is_empty = ~(visible & ~np.isnan(slices)).any(-1)
    assert is_empty.any()
    check_mask(found, front, statistic, is_empty)
    check_slices(np.ma.getdata(found), statistic, slices, visible, options)


@pytest.mark.parametrize("name", [name for name, statistic in IN_EVERY_SCOPE.items() if gives_index(statistic)])
@pytest.mark.parametrize("edges", PADDING)
@pytest.mark.parametrize("front", [on_dask, on_masked_dask, on_lazy_xarray])
def test_an_index_counts_across_chunks(name, edges, front):
    x = X.copy()
    x[:, 1] = samples.values("f4", len(x), "few values", nan_share=0.1)  # Only this column has ties.
    # The windows are shorter than most chunks, longer than any, and longer than the axis.
    for size, center in [(2, True), (3, False), (4, True), (7, False), (13, True), (20, False)]:
        found = front(x, VISIBLE, "moving", name, size, center=center, edges=edges, min_count=1)
        expected = moving_positions(x, VISIBLE, name, size, center, edges)
        np.testing.assert_array_equal(np.ma.filled(found, -1), expected, f"{size=}, {center=}", strict=True)
