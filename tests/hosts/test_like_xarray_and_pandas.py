"""Random calls of xarray and pandas give the same under `accelerate` as without it."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from twins import CALLS, SEEDS, Dice, Twins

# xarray's result types and orders of dimensions depend on these. numbagg compiles for half a minute.
HELPERS = [
    pytest.param({}, id="alone"),
    pytest.param({"use_bottleneck": True, "use_flox": True}, id="bottleneck, flox"),
    pytest.param({"use_bottleneck": True, "use_flox": True, "use_numbagg": True}, id="all", marks=pytest.mark.hosts),
    pytest.param({"use_numbagg": True}, id="numbagg", marks=pytest.mark.hosts),
]
FEW_CALLS = CALLS // 2


@pytest.fixture(params=HELPERS)
def helpers(request):
    with xr.set_options(**dict.fromkeys(["use_bottleneck", "use_flox", "use_numbagg"], False) | request.param):
        yield request.param


def labelled(dice, helpers, types=("f4", "f4", "f8", "i4"), infinities=0.05):
    days = pd.date_range("2001-01-20", periods=24, freq="5D")
    if dice.sometimes(0.3):
        days = days.where(np.arange(24) < 12, days + pd.Timedelta("70D"))  # Some months are then empty.
    sizes = {"time": 24, "y": 4, "x": 2}
    # Dask takes numbagg whatever xarray's options say, and so do flox's spreads.
    is_lazy = dice.sometimes(0.25) and "use_numbagg" in helpers

    def array(name):
        dims = [str(dim) for dim in dice.rng.permutation(dice.pick(["time", "y", "x"], ["time", "y"], ["time"]))]
        values = dice.array(tuple(sizes[dim] for dim in dims), types, infinities=0 if is_lazy else infinities)
        return xr.DataArray(values, dims=dims, name=name, attrs={"units": "K"})

    x = array("heat")
    if dice.sometimes(0.35):
        x = xr.Dataset({"heat": x, "rain": array("rain")}, attrs={"title": "weather"})
        others = dice.options(0.25, height=[("y", np.arange(4.0))], crs=[0], site=[("time", list("ab") * 12)])
        x = x.assign(others)
    x = x.assign_coords(time=("time", days, {"axis": "T"}), run=3, shift=("time", np.arange(24) % 3, {"is": "key"}))
    if "y" in x.dims:
        x = x.assign_coords(y=[1.0, 2, 3, 4], row=("y", list("abcd")))
    return x.chunk({"y": 2} if "y" in x.dims else -1) if is_lazy else x


def statistic_options(dice, statistic):
    options = dice.options(0.25, skipna=[True, False], keep_attrs=[True, False])
    if statistic == "quantile":
        return options | {"q": dice.pick(0.3, [0.1, 0.9], [0.5])} | dice.options(0.3, method=["lower", "hazen"])
    return options if statistic == "median" else options | dice.options(ddof=[1])


STATISTICS = pytest.mark.parametrize("statistic", ["median", "quantile", "std", "var"])


@SEEDS
@STATISTICS
def test_whole_dimensions(statistic, helpers, seed):
    dice = Dice(statistic, helpers, seed)
    twins = Twins("xarray", rtol=3e-6)
    for _ in range(FEW_CALLS):
        options = statistic_options(dice, statistic) | dice.options(0.8, dim=["time", "time", ["y", "time"], ..., "z"])
        twins.compare(lambda x, **options: getattr(x, statistic)(**options), labelled(dice, helpers), **options)
    twins.assert_served(0.4)


GROUPINGS = {
    "months": lambda x: x.groupby("time.month"),
    "seasons": lambda x: x.groupby("time.season"),
    "a coordinate": lambda x: x.groupby("shift"),
    "bins": lambda x: x.groupby_bins("shift", [0, 1, 2, 3]),
    "resampled": lambda x: x.resample(time="MS"),
    "quarters": lambda x: x.resample(time="QE", label="left"),
    "two keys": lambda x: x.groupby(["shift", "time.season"]),
}


@SEEDS
@STATISTICS
def test_groups(statistic, helpers, seed):
    if statistic in ("std", "var") and helpers.get("use_flox") and "use_numbagg" not in helpers:
        pytest.skip("flox takes numbagg for these, so the case with all helpers has them")
    dice = Dice(statistic, helpers, seed)
    twins = Twins("xarray.Data", rtol=3e-6)
    for _ in range(FEW_CALLS):
        options = statistic_options(dice, statistic) | dice.options(0.2, dim=["time", "time", ...])
        by = dice.pick(*GROUPINGS)
        twins.compare(
            lambda x, by, **options: getattr(GROUPINGS[by](x), statistic)(**options),
            labelled(dice, helpers),
            by,
            **options,
        )
    twins.assert_served(0.3)


@SEEDS
@pytest.mark.parametrize("statistic", ["median", "std", "var"])
def test_rolling(statistic, helpers, seed):
    dice = Dice(statistic, helpers, seed)
    twins = Twins("Rolling", rtol=3e-6)
    for _ in range(FEW_CALLS):
        # bottleneck's running sums of squares lose nearly all of float32's digits at an outlier.
        x = labelled(dice, helpers, ("f4", "f8", "i4") if statistic == "median" else ("f8", "i4"))
        window = {"time": dice.pick(2, 3, 6, 30)} | dice.options(0.2, y=[2, 3])
        window |= dice.options(0.5, center=[True, True, {"time": True}], min_periods=[1, 2])
        options = dice.options(0.3, keep_attrs=[False], **({} if statistic == "median" else {"ddof": [1]}))
        twins.compare(
            lambda x, window, **options: getattr(x.rolling(**window), statistic)(**options), x, window, **options
        )
    twins.assert_served(0.25)


@SEEDS
@pytest.mark.parametrize("statistic", ["median", "std", "var"])
def test_coarsen(statistic, helpers, seed):
    dice = Dice(statistic, helpers, seed)
    twins = Twins("Coarsen", rtol=3e-6)
    for _ in range(FEW_CALLS):
        x = labelled(dice, helpers).drop_vars(["row", "site"], errors="ignore")
        window = {"time": dice.pick(2, 4, 5)} | dice.options(0.3, y=[2]) | dice.options(0.7, boundary=["trim", "pad"])
        options = dice.options(0.15, keep_attrs=[False], skipna=[False])
        twins.compare(
            lambda x, window, **options: getattr(x.coarsen(**window), statistic)(**options), x, window, **options
        )
    twins.assert_served(0.3)


def table_for(dice):
    rows = dice.whole(1, 40)
    index = dice.pick(None, pd.date_range("2001", periods=rows, name="day"), pd.Index(np.arange(rows) // 2))
    columns = {name: dice.array((rows,), ("f4", "f8", "f8", "i4"), infinities=0.15) for name in "abc"}
    table = pd.DataFrame(columns, index=index).rename_axis(columns="sensor")
    table.attrs["site"] = "roof"
    return dice.pick(table, table, table["a"], table["b"], table.assign(d="text"), table.assign(e=pd.array([1] * rows)))


@SEEDS
@pytest.mark.parametrize("statistic", ["median", "quantile"])
def test_pandas(statistic, seed):
    dice = Dice(statistic, seed)
    twins = Twins(f"pandas.Rolling.{statistic}", rtol=1e-14)
    for _ in range(2 * CALLS):
        window = {"window": dice.pick(1, 2, 3, 4, 7, 50, "3D", "36h")} | dice.options(
            center=[True], min_periods=[0, 1, 2]
        )
        window |= dice.options(0.08, closed=["left", "right", "both"], step=[2], on=["a"])
        options = dice.options(0.1, numeric_only=[True])
        if statistic == "quantile":
            options["q"] = dice.pick(0, 0.25, 0.5, 0.9, 1.0, 1.5)
            options |= dice.options(interpolation=["lower", "higher", "nearest", "midpoint"])
        picked = dice.pick(None, None, None, None, "b", ["c", "a"])

        groups = dice.pick(None, None, 3)

        def rolled(table, window, picked, groups, **options):
            rolling = (table.groupby(np.arange(len(table)) % groups) if groups else table).rolling(**window)
            return getattr(rolling if picked is None else rolling[picked], statistic)(**options)

        twins.compare(rolled, table_for(dice), window, picked, groups, **options)
    twins.assert_served(0.25)
