"""Integers with nulls among them, from pandas, polars or Arrow. A null acts as NaN does, yet no integer is rounded."""

import math
import sys
from collections.abc import Callable, Iterable
from typing import cast

import numpy as np

from tilefold.core import nullable
from tilefold.core.arrays import foreign_parts
from tilefold.core.call import Request, resolve
from tilefold.core.results import check_something_is_left, masked_where
from tilefold.dtypes import F64, LARGEST_EXACT, Array, DType, is_float


def _has_na(x: object) -> bool:
    return nullable.is_nullable(x) and np.ma.isMaskedArray(nullable.as_exact_array(x))


def holds_na(x: object) -> bool:
    """Tell whether `x` is, or is a list that holds, a column of integers or bools with a null."""
    return not sys.modules.keys().isdisjoint(nullable.LIBRARIES) and any(map(_has_na, foreign_parts(x)))


def with_nan(x: object) -> object:
    """Convert each column that has a null to float64, with NaN for the nulls. That may round its integers."""
    if not holds_na(x):
        return x
    if _has_na(x):
        return np.ma.filled(nullable.as_exact_array(x).astype(F64), math.nan)
    return [with_nan(item) for item in cast(Iterable[object], x)]


def exactly_with_nan(x: object, name: str) -> object:
    """Do what `with_nan` does, but refuse to round. `name` says in the error who would have."""
    for part in filter(_has_na, foreign_parts(x)):
        exact = np.ma.compressed(nullable.as_exact_array(part))
        if exact.size and max(-int(exact.min()), int(exact.max())) > LARGEST_EXACT:
            raise ValueError(f"{name} would round integers beyond 2**53 to make room for NA; pass a masked array")
    return with_nan(x)


def compute(run: Callable[[object, DType | None], list[Array]], x: object, request: Request) -> list[Array]:
    """Call `run` twice: with NA masked, for exact values, and with NA as NaN, to see which results are missing."""
    dtype = request.dtype
    exact, *exact_indices = run(x, dtype)
    rough, *rough_indices = run(with_nan(x), None)
    has_own_mask = np.ma.isMaskedArray(rough)
    if dtype is not None and request.options["skipna"] and not has_own_mask:
        call = resolve(request._replace(axis=None), (1,), F64)
        check_something_is_left(call, np.ma.getmaskarray(exact), "no dtype=")

    values = np.ma.getdata(exact)
    missing = np.isnan(np.ma.getdata(rough))
    indices = [np.where(missing, *pair) for pair in zip(rough_indices, exact_indices, strict=True)]
    # An integer cannot be NaN. A lone missing result becomes a float, and among several it is masked.
    lacks_nan = dtype is None and not is_float(values.dtype) and missing.any()
    if lacks_nan and values.size == 1:
        return [rough, *rough_indices]
    values = np.where(missing, values.dtype.type(math.nan if is_float(values.dtype) else 0), values)
    if lacks_nan or has_own_mask:
        hidden = np.ma.getmaskarray(rough) | (missing & lacks_nan)
        return [masked_where(hidden, result) for result in (values, *indices)]
    return [values, *indices]
