"""pandas's windows by time, and after `groupby`. pandas finds each window's rows and lays out the result."""

import math
from functools import partial
from typing import Any

import numpy as np

from tilefold.api.scoped import compute_in_scope
from tilefold.core.scopes import Spans
from tilefold.core.spans import window_over
from tilefold.core.statistic import Statistic
from tilefold.dtypes import F64, I32, Array
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import arrays


def rolled(rolling: Any, statistic: Statistic, numeric_only: object, options: dict[str, object]) -> Any:
    name = statistic.name.removeprefix("nan")
    return rolling._apply(partial(_of_column, statistic, options), name=name, numeric_only=numeric_only)


def _of_column(
    statistic: Statistic, options: dict[str, object], values: Array, starts: Array, stops: Array, min_count: int
) -> Any:
    """pandas has made the values float64, with NaN for the infinities."""
    if len(starts) != len(values) or values.dtype != F64:
        raise Declined("an unknown kind of window")
    rows = np.arange(len(values))
    if (starts > rows).any() or (stops <= rows).any() or starts[0] < 0 or stops[-1] > len(values):
        raise Declined("a window without its own row")
    if (starts[1:] < starts[:-1]).any() or (stops[1:] < stops[:-1]).any():
        raise Declined("a window that moves backwards")
    arrays.check_within(values, math.ldexp(arrays.largest_of(F64), -1))
    spans = Spans(backs=(rows - starts).astype(I32), aheads=(stops - 1 - rows).astype(I32), order=None)
    del rows
    return compute_in_scope(statistic, values, 0, window_over(spans, 0, 1, min_count), None, options)
