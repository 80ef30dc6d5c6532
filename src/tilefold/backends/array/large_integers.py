"""Refuse 64-bit integers where a computation in float64 would round away what matters about them."""

import numpy as np

from tilefold.backends.array.folding import FoldPlan
from tilefold.backends.array.ranking import RankPlan
from tilefold.core.call import Request, request_for, resolve
from tilefold.core.operands import Operand
from tilefold.dtypes import LARGEST_EXACT, Array, DType
from tilefold.stats import medians, reductions


def can_be_rounded(dtype: DType) -> bool:
    return dtype.kind in "iu" and dtype.itemsize == 8


def rounding_error(name: str) -> ValueError:
    return ValueError(
        f"{name} computes in float64, which would round these integers beyond 2**53;"
        " subtract an offset first, as in x - x.min(), or convert them to floats if the rounding does not matter"
    )


def _computed(kind: type[FoldPlan | RankPlan], request: Request, operand: Operand) -> Array:
    call = resolve(request, operand.data.shape, operand.data.dtype)
    return kind(call, operand.layout, operand.mask_layouts).compute(operand._replace(is_masked=False), request)[0]


def holds_large(operand: Operand, axes: tuple[int, ...] | None = None) -> Array:
    """Tell the slices with a visible element that float64 may not hold."""
    return np.asarray(_computed(FoldPlan, request_for(reductions.ABSMAX, axes), operand) > LARGEST_EXACT)


def is_far_from_zero(centres: Array) -> Array:
    """Tell the medians near which rounding changes distances. From any other, a large element is only an outlier."""
    return np.asarray(np.abs(centres) > LARGEST_EXACT / 2)


def check_slices(name: str, operand: Operand, axes: tuple[int, ...]) -> None:
    """Raise if a robust statistic of one of the slices would suffer."""
    has_large = holds_large(operand, axes)
    if has_large.any():
        centres = _computed(RankPlan, request_for(medians.NANMEDIAN, axes), operand)
        if (has_large & is_far_from_zero(centres)).any():
            raise rounding_error(name)
