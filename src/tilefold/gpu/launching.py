"""Describe tensors to the kernels, and start those on the tensors' own device and its current stream."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, TypeAlias

import torch

from tilefold.dtypes import DType, is_bfloat16, is_float
from tilefold.gpu.kernels import numbers

Group: TypeAlias = tuple[tuple[int, ...], ...]  # the sizes of some axes, innermost first, then each tensor's strides

OPTIONS = {"enable_fp_fusion": False}  # the device rounds each operation as the interpreter does

_BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_LARGEST_NARROW = (1 << 31) - (1 << 24)  # leaves room for a last block's padding


def kind_of(dtype: DType) -> int:
    floats = numbers.BFLOAT if is_bfloat16(dtype) else numbers.FLOAT
    kind = floats if is_float(dtype) else {"b": numbers.BOOL, "i": numbers.SIGNED, "u": numbers.UNSIGNED}[dtype.kind]
    return int(kind.value)


def bits_of(tensor: torch.Tensor | None) -> torch.Tensor | None:
    return None if tensor is None else tensor.view(_BITS[tensor.element_size()])


def is_wide(*tensors: torch.Tensor | None) -> bool:
    """Whether an element's number or offset can pass 32 bits."""
    for tensor in tensors:
        if tensor is not None:
            reach = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
            if max(reach, tensor.numel()) > _LARGEST_NARROW:
                return True
    return False


def strides_of(tensor: torch.Tensor | None, rank: int) -> tuple[int, ...]:
    return (0,) * rank if tensor is None else tensor.stride()


def merged_axes(shape: Sequence[int], axes: Sequence[int], strides: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    """(size, each tensor's stride) for each axis, in the first tensor's memory order, with even neighbours joined."""
    merged: list[tuple[int, ...]] = []
    for axis in sorted(axes, key=lambda axis: (strides[0][axis] or math.inf, -axis)):
        steps = tuple(each[axis] for each in strides)
        if merged and steps == tuple(step * merged[-1][0] for step in merged[-1][1:]):
            merged[-1] = merged[-1][0] * shape[axis], *merged[-1][1:]
        elif shape[axis] != 1:
            merged.append((shape[axis], *steps))
    return merged


def as_group(axes: Sequence[tuple[int, ...]], tensors: int) -> Group:
    return tuple(zip(*(axes or [(1, *[0] * tensors)]), strict=True))


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def launch(kernel: Any, programs: int, device: torch.device, *arguments: object, **constants: object) -> None:
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
        kernel[(programs,)](*arguments, **constants, **OPTIONS)
