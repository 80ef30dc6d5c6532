"""pandas's nullable types, which NumPy would read as objects or round through floats."""

import math
import sys
from typing import Any

import numpy as np

from tilefold.dtypes import BOOL, Array, is_float, is_supported


def _column_types(x: object) -> list[Any]:
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return []
    if isinstance(x, pandas.DataFrame):
        return list(set(x.dtypes))
    return [x.dtype] if isinstance(x, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray) else []


def _element_type(dtype: object) -> Any:
    return getattr(dtype, "numpy_dtype", dtype)


def is_nullable(x: object) -> bool:
    """Whether `x` holds only numbers, and has a type that can mark them as NA."""
    types = _column_types(x)
    return any(hasattr(dtype, "numpy_dtype") for dtype in types) and all(map(is_supported, map(_element_type, types)))


def as_exact_array(x: Any) -> Array:
    """NA becomes NaN among floats. Among integers or bools it makes this a masked array."""
    dtype = np.result_type(*map(_element_type, _column_types(x)))
    columns = [column for _, column in x.items()] if x.ndim == 2 else [x]
    filler = math.nan if is_float(dtype) else dtype.type(0)
    parts = [column.to_numpy(dtype, na_value=filler) for column in columns]
    data: Array = np.stack(parts).T if x.ndim == 2 else parts[0]
    missing = np.asarray(x.isna(), BOOL)
    return np.ma.MaskedArray(data, missing) if not is_float(dtype) and missing.any() else data
