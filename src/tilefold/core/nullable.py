"""Columns of numbers that can be null, which NumPy would read as objects or round through floats.

They come from pandas, polars and Arrow, alone or in tables.
"""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tilefold.dtypes import BOOL, Array, DType, is_float, is_supported

LIBRARIES = "pandas", "polars", "pyarrow"


class _Column(NamedTuple):
    dtype: DType
    read: Callable[[DType, object], Array]  # gives the elements in a type, with a value in place of each null
    find_nulls: Callable[[], object]


def _of_pandas(x: Any) -> list[_Column]:
    pandas = sys.modules["pandas"]
    if isinstance(x, pandas.DataFrame):
        types = set(x.dtypes)
    elif isinstance(x, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
        types = {x.dtype}
    else:
        return []
    if not any(hasattr(dtype, "numpy_dtype") for dtype in types):
        return []

    def described(column: Any) -> _Column:
        dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
        return _Column(dtype, lambda wanted, filler: column.to_numpy(wanted, na_value=filler), column.isna)

    return [described(column) for _, column in x.items()] if x.ndim == 2 else [described(x)]


def _with_fill_null(column: Any) -> _Column:
    """Describe a column of polars or Arrow, which have the same words for this."""
    dtype = np.asarray(column[:0]).dtype

    def read(wanted: DType, filler: object) -> Array:
        values = np.asarray(column.fill_null(dtype.type(0).item())).astype(wanted)
        values[np.asarray(column.is_null())] = filler
        return values

    return _Column(dtype, read, column.is_null)


def _of_polars(x: Any) -> list[_Column]:
    polars = sys.modules["polars"]
    if not isinstance(x, polars.Series | polars.DataFrame):
        return []
    columns = x.get_columns() if isinstance(x, polars.DataFrame) else [x]
    are_numbers = all(one.dtype.is_integer() or one.dtype.is_float() or one.dtype == polars.Boolean for one in columns)
    has_nulls = any(column.null_count() for column in columns)
    return list(map(_with_fill_null, columns)) if are_numbers and has_nulls else []


def _of_arrow(x: Any) -> list[_Column]:
    arrow = sys.modules["pyarrow"]
    if not isinstance(x, arrow.Array | arrow.ChunkedArray | arrow.Table | arrow.RecordBatch):
        return []
    columns = x.columns if isinstance(x, arrow.Table | arrow.RecordBatch) else [x]
    kinds = arrow.types.is_integer, arrow.types.is_floating, arrow.types.is_boolean
    are_numbers = all(any(is_kind(column.type) for is_kind in kinds) for column in columns)
    has_nulls = any(column.null_count for column in columns)
    return list(map(_with_fill_null, columns)) if are_numbers and has_nulls else []


def _columns(x: object) -> list[_Column]:
    """Give none unless `x` is one of those libraries' and can have nulls."""
    for library, columns_of in zip(LIBRARIES, (_of_pandas, _of_polars, _of_arrow), strict=True):
        if sys.modules.get(library) is not None and (columns := columns_of(x)):
            return columns
    return []


def is_nullable(x: object) -> bool:
    """Tell whether `x` holds only numbers, of which some may be null."""
    columns = _columns(x)
    return bool(columns) and all(is_supported(column.dtype) for column in columns)


def as_exact_array(x: object) -> Array:
    """Read a nullable `x`. A null becomes NaN among floats. Among integers or bools it makes this a masked array."""
    columns = _columns(x)
    is_table = len(getattr(x, "shape", ())) == 2

    def joined(parts: list[Array]) -> Array:
        return np.stack(parts).T if is_table else parts[0]

    dtype = np.result_type(*{column.dtype for column in columns})
    if is_float(dtype):
        return joined([column.read(dtype, math.nan) for column in columns])
    data = joined([column.read(dtype, dtype.type(0)) for column in columns])
    nulls = joined([np.asarray(column.find_nulls(), BOOL) for column in columns])
    return np.ma.MaskedArray(data, nulls) if nulls.any() else data
