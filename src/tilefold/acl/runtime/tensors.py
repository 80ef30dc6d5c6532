"""Tensor descriptors."""

import ctypes
import math
from typing import NamedTuple

import numpy as np

from tilefold.acl.medians import Described
from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.allocations import DEVICE
from tilefold.acl.runtime.handles import Handles
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.status import Cause, Refusal
from tilefold.dtypes import BOOL, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Array, bfloat16

_TYPES = {
    0: F32,
    1: F16,
    2: I8,
    3: I32,
    4: U8,
    6: I16,
    7: U16,
    8: U32,
    9: I64,
    10: U64,
    11: F64,
    12: BOOL,
    27: bfloat16(),
}
# Types that descriptors accept and the operators refuse, with the least size of one value in bytes.
_OTHER_TYPES = {
    13: ("ACL_STRING", 1),
    16: ("ACL_COMPLEX64", 8),
    17: ("ACL_COMPLEX128", 16),
    29: ("ACL_INT4", 1),
    30: ("ACL_UINT1", 1),
    33: ("ACL_COMPLEX32", 4),
}
# Formats that are treated as ND: the strides alone give the layout.
_PLAIN_FORMATS = {2: "ND", 35: "NC", 47: "NCL", 0: "NCHW", 1: "NHWC", 16: "HWCN", 30: "NCDHW", 27: "NDHWC"}
_MAX_DESCRIPTOR_RANK = 64
_Allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements, as is the offset
    offset: int
    data_type: int
    format: int
    data: int

    def described(self, name: str) -> Described:
        if self.data_type not in _TYPES:
            label = _OTHER_TYPES[self.data_type][0] if self.data_type in _OTHER_TYPES else self.data_type
            raise Refusal(f"{name} has data type {label}, which no median supports")
        if self.format not in _PLAIN_FORMATS:
            raise Refusal(f"{name} has format {self.format}; it must be one of {', '.join(_PLAIN_FORMATS.values())}")
        return Described(self.shape, _TYPES[self.data_type])

    def array(self, name: str) -> Array:
        """A view of the device's memory."""
        dtype = _TYPES[self.data_type]
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        start, block = DEVICE.find(f"{name}'s data", self.data)
        if self.data % dtype.itemsize:
            raise Refusal(f"{name}'s data is {self.data:#x}, which is not aligned to its type's {dtype.itemsize} bytes")
        first = self.data - start + self.offset * dtype.itemsize
        strides = [stride * dtype.itemsize * (size > 1) for size, stride in zip(self.shape, self.strides, strict=True)]
        reaches = [(size - 1) * stride for size, stride in zip(self.shape, strides, strict=True)]
        low = first + sum(reach for reach in reaches if reach < 0)
        high = first + sum(reach for reach in reaches if reach > 0) + dtype.itemsize
        if low < 0 or high > block.size:
            raise Refusal(
                f"{name} (shape {self.shape}, strides {self.strides}, offset {self.offset}) runs past its allocation:"
                f" it spans bytes {low} to {high} of {block.size}"
            )
        return np.ndarray(self.shape, dtype, block, first, strides)


TENSORS: Handles[Tensor] = Handles("aclTensor")


def element_size(data_type: int) -> int:
    if data_type in _TYPES:
        return _TYPES[data_type].itemsize
    if data_type in _OTHER_TYPES:
        return _OTHER_TYPES[data_type][1]
    raise Refusal(f"dataType is {ctypes.c_int(data_type).value}, which is not a defined aclDataType")


def _read_int64s(name: str, address: int, count: int) -> tuple[int, ...]:
    if count > _MAX_DESCRIPTOR_RANK:
        raise Refusal(f"{name}Num is {count}, which is more dimensions than any tensor has")
    return tuple(pointers.at(name, address, ctypes.c_int64 * count)) if count else ()


def aclCreateTensor(
    caller: Caller,
    tensor: int,
    dims: int,
    rank: int,
    data_type: int,
    strides: int,
    offset: int,
    layout: int,
    storage_dims: int,
    storage_rank: int,
    data: int,
) -> None:
    shape = _read_int64s("viewDims", dims, rank)
    if storage_dims:
        _read_int64s("storageDims", storage_dims, storage_rank)
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) >> 59:
        raise Refusal(f"viewDims is {shape}; no size may be negative, and their product must fit a size_t")
    steps = _read_int64s("strides", strides, rank) if strides else tuple(math.prod(shape[i + 1 :]) for i in range(rank))
    described = Tensor(shape, steps, pointers.signed(offset), data_type, layout, data)
    pointers.at("tensor", tensor).value = TENSORS.add(described)


def aclGetViewShape(caller: Caller, tensor: int, dims: int, rank: int, allocate: int) -> None:
    shape = TENSORS.get("tensor", tensor).shape
    TENSORS.warn_if_destroyed_with_list("aclGetViewShape", "tensor", tensor)
    dims_out, rank_out = pointers.at("viewDims", dims), pointers.at("viewDimsNum", rank)
    address = _Allocate(allocate)(8 * max(len(shape), 1))
    if not address:
        raise Refusal("out of memory", Cause.NO_MEMORY)
    (ctypes.c_int64 * len(shape)).from_address(address)[:] = list(shape)
    dims_out.value, rank_out.value = address, len(shape)
