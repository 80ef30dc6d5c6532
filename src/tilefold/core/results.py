"""Deal with the slices of which nothing was left, and hand the results over to the caller."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tilefold.core.arrays import is_masked
from tilefold.core.call import Call
from tilefold.core.elements import element_bits
from tilefold.core.memory import overlaps_itself
from tilefold.core.scopes import Groups
from tilefold.core.statistic import Scale
from tilefold.dtypes import Array, DType, is_extension, is_float, unsigned

Outs: TypeAlias = Sequence[Any] | None  # the caller's arrays, one for each result


def masked_where(empty: Array, result: Array) -> Array:
    filler = result.dtype.type(np.nan) if is_extension(result.dtype) else None  # NumPy's default cannot be used
    return np.ma.MaskedArray(result, np.array(np.broadcast_to(empty, result.shape)), fill_value=filler)


def value_of_nothing(call: Call, output: int = 0) -> float:
    """Give one output's value for an empty slice. In a type with no NaN, 0 stands in for that."""
    value = call.statistic.outputs[output].of_nothing
    return 0 if math.isnan(value) and not is_float(call.dtypes[output]) else value


def overflow_error(call: Call) -> OverflowError:
    return OverflowError(
        f"the {call.statistic} of these {call.source} values does not fit {call.dtypes[0]};"
        ' pass dtype="f8" for the nearest float, or an integer dtype= to saturate'
    )


def check_something_is_left(call: Call, empty: Array, last_remedy: str) -> None:
    """Refuse empty slices if their result has no value. The error ends with `last_remedy`."""
    if not (call.lacks_value_of_nothing and empty.any()):
        return
    remedies = []
    if call.statistic.takes_dtype:
        remedies.append("a float dtype=")
    if call.statistic.takes("fill_value"):
        remedies.append("fill_value=")
    remedies.append(last_remedy)
    if isinstance(call.scope, Groups):
        cause = f"group {np.argwhere(empty)[0][call.axes[0]]} is empty"
    else:
        cause = f"nothing is left of {np.count_nonzero(empty)} of {empty.size} slices"
    raise ValueError(f"{cause}, and {call.dtypes[0]} has no NaN; use {', or '.join(remedies)}")


def mark_empty(call: Call, found: list[Array], empty: Array, has_own_mask: bool) -> list[Array]:
    """Fill, mask or refuse the results that `empty` marks. They are masked if the input was a masked array."""
    if call.fill_value is not None:
        # Its bits are copied, so that NumPy does not round it in its own way.
        word = unsigned(found[0].itemsize)
        bits = element_bits(call.fill_value, call.dtypes[0], "fill_value")
        np.copyto(found[0].view(word), word.type(bits), where=empty)
    if not has_own_mask:
        check_something_is_left(call, empty, "a masked NumPy array as input, for a masked result")
        return found
    pairs = zip(call.statistic.outputs, found, strict=True)
    return [result if output.scale is Scale.COUNT else masked_where(empty, result) for output, result in pairs]


def strides_of(out: object, name: str = "out") -> tuple[int, ...]:
    """Give the strides of a caller's `out`, which must be a plain array."""
    if not isinstance(out, np.ndarray) or is_masked(out):
        found = "a masked one" if is_masked(out) else type(out).__name__
        raise TypeError(f"{name} must be a plain NumPy array, not {found}")
    return out.strides


def check_out(out: Array, shape: tuple[int, ...], dtype: DType, name: str = "out") -> None:
    if out.dtype != dtype:
        raise TypeError(f"{name} has type {out.dtype}, but the result has type {dtype}")
    if out.shape != shape:
        raise ValueError(f"{name} has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise ValueError(f"{name} is read-only; it must be writeable")
    if overlaps_itself(out):
        raise ValueError(
            f"{name} is broadcast or overlaps itself (strides {out.strides}); each result needs its own element"
        )


def out_name(outs: Sequence[object], number: int) -> str:
    return "out" if len(outs) == 1 else f"out[{number}]"


def check_outs(outs: Sequence[Any], shape: tuple[int, ...], dtypes: Sequence[DType], masked: bool = False) -> None:
    for number, (out, dtype) in enumerate(zip(outs, dtypes, strict=True)):
        name = out_name(outs, number)
        if masked and not (np.ma.isMaskedArray(out) and not out.hardmask):
            raise TypeError(f"the result is masked, so {name} must be a masked array, with a soft mask")
        if not masked:
            strides_of(out, name)
        check_out(out, shape, dtype, name)
    if len(outs) == 2 and np.shares_memory(*outs):
        raise ValueError("out's values and indices share memory; each needs its own")


def hand_over(results: Sequence[Array], outs: Outs) -> list[Array]:
    """Copy to the caller's arrays, if any. Otherwise a result with no axes becomes a scalar."""
    if outs is None:
        return [result if result.shape else result[()] for result in results]
    check_outs(outs, results[0].shape, [result.dtype for result in results], np.ma.isMaskedArray(results[0]))
    for out, result in zip(outs, results, strict=True):
        out[...] = result
    return list(outs)
