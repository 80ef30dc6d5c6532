"""The caller's arrays: NumPy views of them, and which of them share memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from tilefold.core.arrays import as_array
from tilefold.core.foreign import is_tensor, view_of_tensor
from tilefold.core.memory import address_of, overlaps
from tilefold.dtypes import Array


def view_of(value: Any) -> Array | None:
    """A NumPy view of an array or a PyTorch tensor; None for anything else. TypeError if there can be none."""
    if isinstance(value, np.ndarray):
        return as_array(value, "it")
    if not is_tensor(value):
        return None
    view = view_of_tensor(value, "it")
    if value.requires_grad:  # a store would go behind autograd's back
        view.flags.writeable = False
    return view


def aliased_groups(arrays: Sequence[Array]) -> list[list[int]]:
    """The arrays' numbers, with those that share memory together."""
    groups: list[list[int]] = []
    for number, array in enumerate(arrays):
        joined = [group for group in groups if any(overlaps(arrays[other], array) for other in group)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(other for group in joined for other in group), number])
    return groups


def private_copies(arrays: Sequence[Array]) -> list[Array]:
    """Copies that overlap each other as the originals do."""
    copies = list(arrays)
    for group in aliased_groups(arrays):
        bounds = [byte_bounds(arrays[number]) for number in group]
        low, high = min(low for low, _ in bounds), max(high for _, high in bounds)
        memory = np.empty(high - low, np.uint8)
        for number in group:
            original = arrays[number]
            if original.size:
                copy = np.ndarray(original.shape, original.dtype, memory, address_of(original) - low, original.strides)
                copy[...] = original
                copies[number] = copy
    return copies
