"""Slices of which nothing was left, and handing results over."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tilefold.dtypes import Array, DType, bfloat16, is_bfloat16, is_float
from tilefold.ops import arguments


def masked_where(empty: Array, result: Array) -> Any:
    filler = bfloat16().type(np.nan) if is_bfloat16(result.dtype) else None  # NumPy's default for it cannot be used
    return np.ma.MaskedArray(result, np.array(np.broadcast_to(empty, result.shape)), fill_value=filler)


def check_representable(empty: Array, source: DType, result: DType, remedy: str) -> None:
    """An element of an integer array has no NaN to stand for nothing."""
    if not is_float(source) and not is_float(result) and empty.any():
        raise ValueError(
            f"nothing is left of {np.count_nonzero(empty)} of {empty.size} slices, and {result} has no NaN;"
            f" use {remedy}a masked NumPy array as input, for a masked result"
        )


def check_outs(outs: Mapping[str, Any], shape: tuple[int, ...], dtypes: Sequence[DType], masked: bool = False) -> None:
    for (name, out), dtype in zip(outs.items(), dtypes, strict=True):
        if masked and not (np.ma.isMaskedArray(out) and not out.hardmask):
            raise TypeError(f"the result is masked, so {name} must be a masked array, with a soft mask")
        if not masked:
            arguments.strides_of(out, name)
        arguments.check_out(out, shape, dtype, name)
    if len(outs) == 2 and np.shares_memory(*outs.values()):
        raise ValueError("out's values and indices share memory; each needs its own")


def hand_over(results: Sequence[Any], outs: Mapping[str, Any]) -> list[Any]:
    """Copy to the caller's arrays, if any. Otherwise a result with no axes becomes a scalar."""
    if all(out is None for out in outs.values()):
        return [result if result.shape else result[()] for result in results]
    check_outs(outs, results[0].shape, [result.dtype for result in results], np.ma.isMaskedArray(results[0]))
    for out, result in zip(outs.values(), results, strict=True):
        out[...] = result
    return list(outs.values())
