"""Keys and windows of groups along times that have a zone or a gap, or are out of order."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.groupers import SeasonGrouper

import tilefold.xarray as tx

# In UTC the first three are still in February.
TIMES = pd.date_range("2021-02-28 22:00", periods=4, freq="h", tz="Europe/Berlin")
ZONED = xr.DataArray([1.0, 2, 4, 8], {"time": TIMES})


def test_the_parts_of_a_date_are_those_of_its_zone():
    assert tx.grouped(ZONED, "sum", "time.month").to_series().to_dict() == {2: 3, 3: 12}
    assert tx.grouped(ZONED, "sum", {"time": SeasonGrouper(["DJF", "MAM"])}).values.tolist() == [3, 12]
    assert tx.moving(ZONED, "sum", {"time": "1D"}, within="time.month").values.tolist() == [1, 3, 4, 12]


@pytest.mark.filterwarnings("error")
def test_a_gap_in_a_resampling_draws_no_warning():
    x = xr.DataArray(np.int16([1, 8]), {"time": pd.to_datetime(["2021-03-01", "2021-03-03"])})
    np.testing.assert_array_equal(tx.grouped(x, "sum", {"time": "D"}), [1, np.nan, 8])


def test_a_window_in_groups_refuses_times_out_of_order():
    x = xr.DataArray(np.arange(4.0), {"time": pd.date_range("2021", periods=4)})
    with pytest.raises(ValueError, match="'time' goes backwards"):
        tx.grouped(x[[0, 2, 1, 3]], "max", "time.dayofyear", window={"time": 3})
