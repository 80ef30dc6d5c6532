"""Integers with nulls among them, from pandas, polars or Arrow. A null acts as NaN does, yet no integer is rounded."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tilefold.core import nullable
from tilefold.core.arrays import foreign_parts
from tilefold.core.call import Request, resolve
from tilefold.core.results import check_something_is_left, masked_where
from tilefold.dtypes import F64, Array, DType, is_float


def _has_na(x: object) -> bool:
    return nullable.is_nullable(x) and np.ma.isMaskedArray(nullable.as_exact_array(x))


def holds_na(x: object) -> bool:
    return not sys.modules.keys().isdisjoint(nullable.LIBRARIES) and any(map(_has_na, foreign_parts(x)))


def with_nan(x: Any) -> Any:
    if not holds_na(x):
        return x
    return np.ma.filled(nullable.as_exact_array(x).astype(F64), math.nan) if _has_na(x) else list(map(with_nan, x))


def exactly_with_nan(x: object, name: str) -> object:
    for part in filter(_has_na, foreign_parts(x)):
        exact = nullable.as_exact_array(part).compressed()  # type: ignore[attr-defined]
        if exact.size and not -(2**53) <= int(exact.min()) <= int(exact.max()) <= 2**53:
            raise ValueError(f"{name} would round integers beyond 2**53 to make room for NA; pass a masked array")
    return with_nan(x)


def compute(run: Callable[[object, DType | None], list[Array]], x: object, request: Request) -> list[Array]:
    """Runs twice: with NA masked, for exact values, and with NA as NaN, to see which results are missing."""
    dtype = request.dtype
    values, *indices = run(x, dtype)
    rough, *rough_indices = run(with_nan(x), None)
    if dtype is not None and request.options["skipna"] and not np.ma.isMaskedArray(rough):
        call = resolve(request._replace(axis=None), (1,), F64)
        check_something_is_left(call, np.ma.getmaskarray(values), "no dtype=")
    values, missing = np.ma.getdata(values), np.isnan(np.ma.getdata(rough))
    indices = [np.where(missing, *pair) for pair in zip(rough_indices, indices, strict=True)]
    is_unrepresentable = dtype is None and not is_float(values.dtype) and missing.any()
    if is_unrepresentable and values.size == 1:
        return [rough, *rough_indices]
    values = np.where(missing, values.dtype.type(math.nan if is_float(values.dtype) else 0), values)
    if is_unrepresentable or np.ma.isMaskedArray(rough):
        hidden = np.ma.getmaskarray(rough) | (missing & is_unrepresentable)
        return [masked_where(hidden, result) for result in (values, *indices)]
    return [values, *indices]
