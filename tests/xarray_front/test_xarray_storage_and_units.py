"""Markers of missing elements, packing and units, in every statistic of `tilefold.xarray`."""

import tracemalloc

import astropy.units as u
import dask
import numpy as np
import pint
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import tilefold.xarray as tx
from tilefold.stats import IN_EVERY_SCOPE, STATISTICS

pytestmark = pytest.mark.filterwarnings("ignore::xarray.SerializationWarning")

UNITS = pint.UnitRegistry()
TIME = np.datetime64("2021-03-01", "ns") + np.array([0, 1, 2, 48, 49, 50]) * np.timedelta64(1, "h")
NUMBERS = np.int16([[7, -99, -99], [-3, 4, -99], [12, -4, -99], [12, -99, -99], [-8, -99, -99], [30, 21, -99]])
WEIGHTS = xr.DataArray([1.0, 2, 3, 4, 5, 6], dims="time")
REQUIRED = {"q": 0.3, "k": 2, "proportion": 0.2}
STORAGES = [
    {"_FillValue": -99},
    {"missing_value": [-99.0, 12.0]},
    {"_FillValue": -99, "scale_factor": 0.5},
    {"_FillValue": -99, "scale_factor": 0.25, "add_offset": -2.0},
    {"_FillValue": -99, "scale_factor": -0.5, "add_offset": 3.0},
    {"_FillValue": -99, "_Unsigned": "true", "add_offset": 1.0},
    {"scale_factor": 2.0, "add_offset": 1.0},
]


def labelled(data, **attrs):
    return xr.DataArray(data, {"time": TIME}, ("time", "x"), "v", attrs)


def decoded(x):
    return xr.decode_cf(x.to_dataset())["v"]


def required_by(name):
    return {option.name: REQUIRED[option.name] for option in STATISTICS[name].all_options if option.is_required}


def call(kind, name, x, **options):
    """Return a list of the results."""
    options |= required_by(name)
    if kind == "moving":
        return [tx.moving(x, name, {"time": 3}, min_count=1, **options)]
    if kind == "grouped":
        return [tx.grouped(x, name, {"time": "D"}, **options)]
    if STATISTICS[name].takes_weights:
        options["weights"] = WEIGHTS
    found = getattr(tx, name)(x, dim="time", **options)
    return list(found) if isinstance(found, tuple) else [found]


def refuse_to_compute(*arguments, **keywords):
    raise AssertionError("a lazy input was computed")


CALLS = [
    *(("whole", name) for name in STATISTICS),
    *(("moving", name) for name in IN_EVERY_SCOPE),
    *(("grouped", name) for name in IN_EVERY_SCOPE),
]


@pytest.mark.parametrize(("kind", "name"), CALLS)
def test_the_decoded_result_is_the_statistic_of_the_decoded_input(kind, name):
    rng = np.random.default_rng(CALLS.index((kind, name)))
    for attrs in STORAGES:
        x = labelled(NUMBERS, **attrs)
        options = {"keep_attrs": rng.random() < 0.7}
        if rng.random() < 0.3 and not STATISTICS[name].fixed.get("skipna"):
            options["skipna"] = False
        if rng.random() < 0.3:
            options["where"] = labelled(NUMBERS > 0)
        is_lazy = rng.random() < 0.2
        with dask.config.set(scheduler=refuse_to_compute):
            results = call(kind, name, x.chunk(time=4) if is_lazy else x, **options)
        for found, expected in zip(results, call(kind, name, decoded(x).astype(float), **options), strict=True):
            assert (found.chunks is not None) == is_lazy
            assert found.dtype == found.compute().dtype
            assert not found.encoding
            assert_allclose(decoded(found), expected, rtol=1e-6, atol=1e-12, err_msg=f"{attrs} {options}")


@pytest.mark.parametrize("name", ["_FillValue", "missing_value", "nodata"])
@pytest.mark.parametrize("marker", [-99, -99.0, "-99", np.int64(-99), [np.nan, -99], np.float32([-99, 1e30])])
def test_a_marker_may_have_any_type(name, marker):
    x = labelled(NUMBERS, **{name: marker})
    assert_array_equal(tx.mean(x, "time")[1:], [7, np.nan])
    largest = tx.max(x, "time")
    assert_array_equal(largest.data, np.int16([30, 21, -99]), strict=True)
    assert tx.count(largest) == 2


@pytest.mark.parametrize("marker", [None, np.nan, "none", 0.5, 1e30, 2**16 - 99])
def test_a_marker_that_no_element_can_equal_hides_nothing(marker):
    assert tx.count(labelled(NUMBERS, nodata=marker)) == NUMBERS.size


@pytest.mark.parametrize("dtype", [">i2", ">f4", "f2"])
def test_types_as_files_store_them(dtype):
    x = labelled((NUMBERS * 100).astype(dtype), _FillValue=np.array(-9900, dtype), scale_factor=np.float32(0.5))
    plain = labelled(np.where(NUMBERS == -99, np.nan, NUMBERS * 50.0))
    for kind in ("whole", "moving", "grouped"):
        (found,) = call(kind, "var", x)
        assert found.dtype == np.float32
        assert_allclose(found, call(kind, "var", plain)[0], rtol=1e-6)


def test_a_wide_marker_of_narrow_floats():
    assert tx.mean(xr.DataArray(np.float32([1, 1e20, 3]), attrs={"missing_value": np.float64(1e20)})) == 2


def test_a_mean_that_equals_the_marker_is_not_missing():
    assert decoded(tx.mean(xr.DataArray(np.int16([-1, 0, 1]), name="v", attrs={"_FillValue": 0}))) == 0


def test_a_comparison_has_no_markers():
    assert tx.mean(xr.DataArray([True, False], attrs={"nodata": 0, "scale_factor": 0.1})) == 0.5


def test_unsigned_picks_keep_a_marker_of_their_type():
    x = xr.DataArray(np.int8([[-2, 5], [-1, -1]]), dims=("x", "t"), attrs={"_Unsigned": "true", "_FillValue": -1})
    largest = tx.max(x, "t")
    assert_array_equal(largest.data, np.uint8([254, 255]), strict=True)
    assert largest.attrs == {"_FillValue": 255}


def test_a_neutral_packing_leaves_integers_alone():
    assert tx.max(labelled(NUMBERS, scale_factor=1.0, add_offset=0.0)).dtype == np.int16


def test_options_of_a_packed_variable_are_unpacked_values():
    x = labelled(NUMBERS, _FillValue=-99, scale_factor=0.5, valid_range=[-50, 50], units="K")
    assert_array_equal(tx.max(x, "time", initial=11), [15, 11, 11])
    assert_array_equal(tx.mean(x, "time", fill_value=-1)[1:], [3.5, -1])
    assert_array_equal(decoded(tx.mean(x, "time", fill_value=-99))[1:], [3.5, np.nan])
    narrow = tx.mean(x, "time", dtype="f4")
    assert (narrow.dtype, narrow.attrs) == (np.float32, {"units": "K"})
    with pytest.raises(ValueError, match="would round it"):
        tx.mean(x, dtype="i2")
    with pytest.raises(ValueError, match="scale_factor is"):
        tx.mean(x.assign_attrs(scale_factor=[1, 2]))


@pytest.mark.parametrize(
    "weights",
    [
        xr.DataArray(np.int16([1, -9, 3]), attrs={"_FillValue": -9}),
        xr.DataArray(np.int16([0, -9, 4]), attrs={"nodata": -9, "scale_factor": 0.5, "add_offset": 1.0}),
        xr.DataArray([1, np.nan, 3] * u.m),
    ],
)
def test_a_missing_weight_makes_its_element_missing(weights):
    x = xr.DataArray([4.0, 100, 8])
    assert tx.average(x, weights) == 7
    assert tx.average(x, weights, skipna=False).isnull()


def test_a_missing_key_is_in_no_group():
    key = xr.DataArray(np.int16([1, -9, 1]), dims="t", name="zone", attrs={"_FillValue": -9})
    found = tx.grouped(xr.DataArray([4.0, 100, 8], dims="t"), "sum", key)
    assert found.to_series().to_dict() == {1: 12}


def test_a_variable_that_passes_through_can_still_be_decoded():
    data = xr.Dataset({"a": ("t", [1.0]), "v": ("x", np.int16([4, -9]), {"_FillValue": -9, "scale_factor": 0.5})})
    xr.testing.assert_identical(tx.mean(data, "t")["v"], data["v"])
    assert_array_equal(tx.mean(data, "t", keep_attrs=False)["v"], [2, np.nan])


@pytest.mark.parametrize("name", ["mean", "sum", "std", "max"])
def test_packed_numbers_are_read_in_place(name):
    attrs = {"_FillValue": -99, "scale_factor": 0.5, "add_offset": 1.0}
    x = xr.DataArray(np.ones((2000, 1000), "i2"), dims=("time", "x"), attrs=attrs)
    getattr(tx, name)(x, "time")
    tracemalloc.start()
    getattr(tx, name)(x, "time")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes


def test_a_product_has_a_unit_only_if_every_window_or_group_has_as_many_factors():
    x = labelled((np.abs(NUMBERS) + 1) * u.km)
    assert tx.moving(x, "prod", {"time": 3}).data.unit == u.km**3
    for kind in ("moving", "grouped"):
        with pytest.raises(ValueError, match="as many factors"):
            call(kind, "prod", x)


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind, name in CALLS if name != "prod" or kind == "whole"])
def test_a_unit_scales_as_its_result_does(kind, name):
    """Doubling the input shows the power of the unit that each result must have."""
    numbers = np.abs(NUMBERS) + np.arange(6.0)[:, None] ** 2
    options = {"skipna": False} if name == "prod" else {}
    bare = call(kind, name, labelled(numbers), **options)
    doubled = call(kind, name, labelled(2 * numbers), **options)
    lazy = labelled(numbers).chunk(time=4).data
    for quantity in (numbers * u.km, UNITS.Quantity(numbers, "km"), UNITS.Quantity(lazy, "km")):
        with dask.config.set(scheduler=refuse_to_compute):
            results = call(kind, name, labelled(quantity), **options)
        for found, plain, twice in zip(results, bare, doubled, strict=True):
            power = round(np.log2(np.nansum(twice) / np.nansum(plain)))
            data = found.compute().data
            if power == 0:
                assert type(data) is np.ndarray
            elif isinstance(quantity, u.Quantity):
                assert data.unit == u.km**power
            else:
                assert data.units == UNITS.km**power
            assert_allclose(getattr(data, "magnitude", getattr(data, "value", data)), plain)


def test_chunks_that_are_quantities():
    lazy = dask.array.from_array([1.0, 3, 8] * u.km, chunks=2, asarray=False)
    assert tx.var(xr.DataArray(lazy), ddof=1).compute().data == 13 * u.km**2


def test_a_unit_whose_zero_is_arbitrary():
    celsius = xr.DataArray(UNITS.Quantity(np.array([10.0, 14]), "degC"))
    assert tx.mean(celsius).data == UNITS.Quantity(12, "degC")
    assert tx.std(celsius).data.units == UNITS.delta_degC
    assert tx.var(celsius).data.units == UNITS.delta_degC**2
    magnitudes = xr.DataArray([10.0, 14] * u.ABmag)
    assert tx.median(magnitudes).data == 12 * u.ABmag
    assert tx.std(magnitudes).data == 2 * u.mag
    for x in (celsius, magnitudes):
        with pytest.raises(ValueError, match="zero is arbitrary"):
            tx.sum(x)


def test_a_product_needs_equal_counts():
    x = xr.DataArray([[2, np.nan, 3], [1, 2, 3]] * u.m, dims=("x", "t"))
    assert tx.prod(x[0]).data == 6 * u.m**2
    with pytest.raises(ValueError, match="as many factors"):
        tx.prod(x, "t")


def test_an_option_is_converted_to_the_unit():
    x = xr.DataArray([1.0, 2] * u.km)
    assert tx.max(x, initial=3000 * u.m).data == 3 * u.km
    assert tx.max(x, initial=3 * u.km).data == 3 * u.km
    with pytest.raises(ValueError, match="initial has the unit"):
        tx.max(xr.DataArray([1.0]), initial=3 * u.km)
