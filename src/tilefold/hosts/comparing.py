"""Tell how an answer of tilefold differs from its host's, beyond rounding."""

from typing import Any, NamedTuple

import numpy as np

from tilefold.dtypes import Array
from tilefold.hosts.catalog import Rounding

_ROUNDINGS_OF_A_MIDPOINT = 8
# A host's sum may lose digits as it goes. This power of the type's precision leaves it a third of them.
_PRECISION_OF_A_SUM = 2 / 3
# Where terms cancel, as in the spread of equal values, this many of their float64 roundings may be left.
_ROUNDINGS_OF_TERMS = 256


class Tolerance(NamedTuple):
    rounding: Rounding
    is_of_float32: bool  # whether the input is, since some hosts then give float32's digits in a float64
    largest: float  # the input's largest finite magnitude


def difference(ours: Any, theirs: Any, tolerance: Tolerance, compares_types: bool = True) -> str | None:
    """Describe the first difference, or give None if there is none."""
    if compares_types and type(ours) is not type(theirs):
        return f"the result is a {type(ours).__name__}, and the host's a {type(theirs).__name__}"
    if (problem := _in_labels(ours, theirs)) is not None:
        return problem
    if isinstance(theirs, tuple):
        pairs = list(zip(ours, theirs, strict=True))
    elif hasattr(theirs, "data_vars"):
        pairs = [(ours[name].variable, theirs[name].variable) for name in theirs.data_vars]
    else:
        return _in_arrays(ours, theirs, tolerance, compares_types)
    return next(filter(None, (difference(*pair, tolerance, compares_types) for pair in pairs)), None)


def _in_labels(ours: Any, theirs: Any) -> str | None:
    library = type(theirs).__module__.partition(".")[0]
    if library == "xarray":
        is_same = _frame_of(ours).identical(_frame_of(theirs))
    elif library == "pandas":
        is_same = all(mine.identical(other) for mine, other in zip(ours.axes, theirs.axes, strict=True))
        is_same &= ours.ndim > 1 or ours.name == theirs.name
    elif library == "astropy":
        is_same = ours.unit == theirs.unit
    else:
        is_same = True
    return None if is_same else "the labels differ"


def _frame_of(labelled: Any) -> Any:
    """Give an xarray object's names, dimensions, coordinates and attributes, with zeros for its data."""
    if hasattr(labelled, "data_vars"):
        zeros = {name: np.broadcast_to(0, array.shape) for name, array in labelled.data_vars.items()}
        return labelled.copy(deep=False, data=zeros)
    return labelled.copy(deep=False, data=np.broadcast_to(0, labelled.shape))


def _in_arrays(ours: Any, theirs: Any, tolerance: Tolerance, compares_types: bool) -> str | None:
    mine = np.asarray(ours)
    other = np.asarray(theirs)
    if mine.shape != other.shape:
        return f"the result has shape {mine.shape}, and the host's {other.shape}"
    if compares_types and mine.dtype != other.dtype:
        return f"the result has type {mine.dtype}, and the host's {other.dtype}"
    is_wrong = _differs(mine, other, tolerance)
    if np.ma.isMaskedArray(theirs):
        hidden = np.ma.getmaskarray(theirs)
        if count := np.count_nonzero(np.ma.getmaskarray(ours) != hidden):
            return f"the masks differ at {count} of {hidden.size} elements"
        is_wrong &= ~hidden
    if not is_wrong.any():
        return None
    first = tuple(map(int, np.unravel_index(np.argmax(is_wrong), is_wrong.shape)))
    values = f"tilefold has {mine[first]!s}, and the host {other[first]!s}"
    return f"{np.count_nonzero(is_wrong)} of {is_wrong.size} values differ; at {first} {values}" if first else values


def _differs(ours: Array, theirs: Array, tolerance: Tolerance) -> Array:
    rounding = tolerance.rounding
    is_same = (ours == theirs) | ((ours != ours) & (theirs != theirs))
    if rounding is Rounding.NONE or ours.dtype.kind != "f" or is_same.all():
        return np.asarray(~is_same)
    precision = float(np.finfo(np.float32 if tolerance.is_of_float32 else ours.dtype).eps)
    share = precision * _ROUNDINGS_OF_A_MIDPOINT if rounding is Rounding.ONCE else precision**_PRECISION_OF_A_SUM
    with np.errstate(all="ignore"):
        magnitudes = np.abs(theirs, dtype=np.float64)
        finite = magnitudes[np.isfinite(magnitudes)]
        # A result near 0 has the rounding of the larger numbers that it was made from.
        typical = np.median(finite) if finite.size else 0.0
        distances = np.abs(np.subtract(ours, theirs, dtype=np.float64))
        allowed = share * (magnitudes + typical)
        if rounding is Rounding.ACCUMULATED:
            allowed += _ROUNDINGS_OF_TERMS * np.finfo(np.float64).eps * tolerance.largest
        is_close = np.isfinite(distances) & (distances <= allowed)
    return np.asarray(~(is_same | is_close))
