"""Refuse weights that cannot be a number of repeats."""

import numpy as np

from tilefold.core.operands import Operand
from tilefold.dtypes import Array

_HEAVIEST = 1e280  # No sum of such weights overflows.


def distinct_part(broadcast: Array) -> Array:
    """View one position along each axis that an array is broadcast over."""
    return broadcast[tuple(slice(None if stride else 1) for stride in broadcast.strides)]


def check_repeats(operand: Operand) -> None:
    """The weight of a hidden element may be anything."""
    assert operand.weights is not None
    weights = np.asarray(distinct_part(operand.weights))
    if not weights.size or (weights.min() >= 0 and float(weights.max()) <= _HEAVIEST):
        return
    numbers = weights.astype(float)
    is_bad = np.broadcast_to(~((numbers >= 0) & (numbers <= _HEAVIEST)), operand.data.shape)
    everything = (slice(None),) * is_bad.ndim
    for mask in operand.masks:
        is_bad = is_bad & (mask.truths[everything] != mask.hides)
    if is_bad.any():
        raise ValueError(
            f"weights has {operand.weights[is_bad][0]}; they count as repeats, so each must be from 0 to {_HEAVIEST}."
            " Give an element the weight 0 to leave it out"
        )
