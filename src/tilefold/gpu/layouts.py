"""Describe tensors to the kernels: their types, and their axes in groups."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from tilefold.dtypes import DType, is_bfloat16, is_float
from tilefold.gpu.kernels import numbers
from tilefold.gpu.launching import Known

Axis: TypeAlias = tuple[int, ...]  # its size, then each tensor's stride
Group: TypeAlias = tuple[tuple[int, ...], ...]  # the sizes of some axes, innermost first, then each tensor's strides

_LARGEST_NARROW = (1 << 31) - (1 << 24)  # leaves room for a last block's padding


class TensorStrides(NamedTuple):
    """Strides count elements. A result's are 0 along the reduced axes, and so are all those of a missing mask."""

    shape: tuple[int, ...]
    x: tuple[int, ...]
    where: tuple[int, ...]
    results: tuple[tuple[int, ...], ...]
    has_mask: bool
    is_aligned: bool  # whether x and the mask start at multiples of 16 bytes

    @property
    def is_wide(self) -> bool:
        return is_wide(self.shape, self.x, self.where, *self.results)

    def kept(self, axes: Sequence[int]) -> list[Axis]:
        others = [axis for axis in range(len(self.shape)) if axis not in axes]
        return merged_axes(self.shape, others, (self.x, self.where, *self.results))


def kind_of(dtype: DType) -> int:
    floats = numbers.BFLOAT if is_bfloat16(dtype) else numbers.FLOAT
    kind = floats if is_float(dtype) else {"b": numbers.BOOL, "i": numbers.SIGNED, "u": numbers.UNSIGNED}[dtype.kind]
    return int(kind.value)


def is_wide(shape: Sequence[int], *strides: Sequence[int]) -> bool:
    """Whether an element's number or offset can pass 32 bits."""
    reaches = [sum((size - 1) * stride for size, stride in zip(shape, each, strict=True)) for each in strides]
    return max(math.prod(shape), *reaches) > _LARGEST_NARROW


def c_order_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def merged_axes(shape: Sequence[int], axes: Sequence[int], strides: Sequence[Sequence[int]]) -> list[Axis]:
    """In the first tensor's memory order, with even neighbours joined."""
    merged: list[Axis] = []
    for axis in sorted(axes, key=lambda axis: (strides[0][axis] or math.inf, -axis)):
        steps = tuple(each[axis] for each in strides)
        if merged and steps == tuple(step * merged[-1][0] for step in merged[-1][1:]):
            merged[-1] = merged[-1][0] * shape[axis], *merged[-1][1:]
        elif shape[axis] != 1:
            merged.append((shape[axis], *steps))
    return merged


def size_of(axes: Sequence[Axis]) -> int:
    return math.prod(axis[0] for axis in axes)


def lies_across(kept: Sequence[Axis], reduced: Sequence[Axis]) -> bool:
    """Whether neighbouring slices are nearer in memory than a slice's own elements are."""
    return bool(kept) and 0 < kept[0][1] < ((reduced[0][1] if reduced else 0) or math.inf)


def allows_vectors(fastest: Sequence[Axis], others: Sequence[Axis], inputs: int = 2) -> bool:
    """Whether the first `inputs` tensors, if they are aligned, fall into whole runs of 16 elements."""
    if not fastest or fastest[0][0] % 16 or fastest[0][1] != 1:
        return False
    strides = [stride for axis in (*fastest[1:], *others) for stride in axis[1 : 1 + inputs]]
    return all(stride % 16 == 0 for stride in (*strides, *(one for one in fastest[0][1 : 1 + inputs] if one != 1)))


def fastest_of_tile(across: bool, in_vectors: bool) -> int | None:
    """See `addressing.tile_of`."""
    return None if in_vectors else int(not across)


def as_group(
    axes: Sequence[Axis], tensors: int, is_fastest: bool = False, in_vectors: bool = False, inputs: int = 2
) -> Group:
    """The compiler learns only whether the inputs can be loaded as vectors, and which axis runs along memory."""
    marked = [list(axis) for axis in axes or [(1, *[0] * tensors)]]
    for axis in marked:
        is_first = is_fastest and axis is marked[0]
        axis[0] = Known(axis[0]) if is_first and in_vectors else axis[0]
        axis[1 : 1 + inputs] = (Known(s) if in_vectors or (is_first and s == 1) else s for s in axis[1 : 1 + inputs])
    return tuple(zip(*marked, strict=True))


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()
