"""`median` and `quantile` after pandas's `rolling`."""

import math
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.window.rolling import Rolling

from tilefold.core.statistic import Statistic
from tilefold.dtypes import F64, Array
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import arrays, pandas_spans, windows
from tilefold.stats.medians import NANMEDIAN, NANQUANTILE

_INTERPOLATIONS = "linear", "lower", "higher", "midpoint", "nearest"
_ELEMENTS_AT_ONCE = 1 << 18  # Columns of several types are copied to one, about this much at a time.


def _is_plain(rolling: Any) -> bool:
    """Tell whether the window is a number of rows that runs down the whole table."""
    has_rows = type(rolling.window) is int or isinstance(rolling.window, np.integer)
    return type(rolling) is Rolling and has_rows and rolling.on is None


def _check_options(rolling: Any) -> None:
    for name, plain in [("step", None), ("method", "single"), ("axis", 0)]:
        if vars(rolling).get(name, plain) is not plain and str(getattr(rolling, name)) != str(plain):
            raise Declined(f"{name}=")
    if rolling.closed not in (None, "right"):
        raise Declined("closed=")
    if _is_plain(rolling) and rolling.window < 1:
        raise Declined("an empty window")


def _roll_columns(rolling: Any, out: Array, columns: Array, statistic: Statistic, options: dict[str, object]) -> None:
    size = int(rolling.window)
    min_count = size if rolling.min_periods is None else int(rolling.min_periods)
    window = windows.box(columns.ndim, {0: size}, {0: size // 2 if rolling.center else size - 1}, min_count)
    where = None
    if columns.dtype.kind == "f" and arrays.largest_magnitude_of_valid(columns) > arrays.largest_of(F64) / 2:
        where = np.isfinite(columns)  # pandas takes an infinity for a missing value.
        arrays.check_within(columns, math.ldexp(arrays.largest_of(F64), -1), where)
    windows.slide_into(out, columns, statistic, window, where, **options)


def _rolled(rolling: Any, statistic: Statistic, numeric_only: object, **options: object) -> Any:
    kind = type(rolling)
    is_grouped = kind.__module__.startswith("pandas.") and kind.__name__.lower() == "rollinggroupby"  # 3.1 respells it.
    if kind is not Rolling and not is_grouped:
        raise Declined(f"a window of class {kind.__name__}")
    _check_options(rolling)
    if not _is_plain(rolling):
        return pandas_spans.rolled(rolling, statistic, numeric_only, options)
    table = rolling._selected_obj
    if type(table) not in (pd.Series, pd.DataFrame):
        raise Declined(f"input of class {type(table).__name__}")
    for dtype in [table.dtype] if table.ndim == 1 else set(table.dtypes):
        if not isinstance(dtype, np.dtype) or dtype not in arrays.SERVED_TYPES:
            raise Declined(f"a column of type {dtype}")
    if table.empty:
        raise Declined("no elements")

    values = np.empty(table.shape, F64, order="F")
    if table.ndim == 1:
        _roll_columns(rolling, values, table.to_numpy(), statistic, options)
        return pd.Series(values, index=table.index, name=table.name, copy=False)
    at_once = max(1, _ELEMENTS_AT_ONCE // len(table))
    for first in range(0, table.shape[1], at_once):
        some = slice(first, first + at_once)
        _roll_columns(rolling, values[:, some], table.iloc[:, some].to_numpy(), statistic, options)
    return pd.DataFrame(values, index=table.index, columns=table.columns, copy=False)


def rolling_median(self: Any, numeric_only: object, engine: object, engine_kwargs: object) -> Any:
    if engine is not None or engine_kwargs is not None or pd.get_option("compute.use_numba"):
        raise Declined("engine=")
    return _rolled(self, NANMEDIAN, numeric_only)


def rolling_quantile(self: Any, q: object, interpolation: object, numeric_only: object) -> Any:
    if interpolation not in _INTERPOLATIONS:
        raise Declined("an unknown interpolation=")
    return _rolled(self, NANQUANTILE, numeric_only, q=arrays.as_real(q, "q"), method=interpolation)
