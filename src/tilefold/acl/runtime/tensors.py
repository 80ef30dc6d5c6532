"""Tensor descriptors."""

import ctypes
import math
from typing import NamedTuple

import numpy as np

from tilefold.acl.declaration import TensorSpec
from tilefold.acl.runtime import call_sites, pointers
from tilefold.acl.runtime.allocations import DEVICE
from tilefold.acl.runtime.data_types import dtype_of
from tilefold.acl.runtime.handles import Handles
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.status import Cause, Fault, Refusal
from tilefold.dtypes import Array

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
    overrun: str | None = None  # says how the view reaches past its declared storage, which is a fault once it is used

    def spec(self, name: str) -> TensorSpec:
        dtype = dtype_of(name, self.data_type)
        if self.format not in _PLAIN_FORMATS:
            raise Refusal(f"{name} has format {self.format}; it must be one of {', '.join(_PLAIN_FORMATS.values())}")
        return TensorSpec(self.shape, dtype)

    @property
    def layout(self) -> str:
        return f"shape {self.shape}, strides {self.strides}, offset {self.offset}"

    def span(self) -> tuple[int, int]:
        """Return the lowest element that the view reaches from its data pointer, and one past the highest."""
        reaches = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        low = self.offset + sum(reach for reach in reaches if reach < 0)
        high = self.offset + sum(reach for reach in reaches if reach > 0) + 1
        return low, high

    def array(self, name: str) -> Array:
        """A view of the device's memory."""
        dtype = dtype_of(name, self.data_type)
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        start, block = DEVICE.find(f"{name}'s data", self.data)
        if self.data % dtype.itemsize:
            raise Fault(f"{name}'s data is {self.data:#x}, which is not aligned to its type's {dtype.itemsize} bytes")
        low, high = (self.data - start + element * dtype.itemsize for element in self.span())
        if low < 0 or high > block.size:
            raise Fault(
                f"{name} ({self.layout}) runs past its allocation: it spans bytes {low} to {high} of {block.size}"
            )
        first = self.data - start + self.offset * dtype.itemsize
        strides = [stride * dtype.itemsize * (size > 1) for size, stride in zip(self.shape, self.strides, strict=True)]
        return np.ndarray(self.shape, dtype, block, first, strides)


TENSORS: Handles[Tensor] = Handles("aclTensor")


def _overrun_of(tensor: Tensor, storage: tuple[int, ...]) -> str | None:
    """A storage shape that is null, or has no dimensions, declares nothing."""
    if not storage or 0 in tensor.shape:
        return None
    low, high = tensor.span()
    if low >= 0 and high <= math.prod(storage):
        return None
    return (
        f"({tensor.layout}, created{call_sites.current()}) reaches past its storage shape {storage}:"
        f" it spans elements {low} to {high} of {math.prod(storage)}; strides and offsets count elements, not bytes"
    )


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
    storage = _read_int64s("storageDims", storage_dims, storage_rank) if storage_dims else ()
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) >> 59:
        raise Refusal(f"viewDims is {shape}; no size may be negative, and their product must fit a size_t")
    steps = _read_int64s("strides", strides, rank) if strides else tuple(math.prod(shape[i + 1 :]) for i in range(rank))
    described = Tensor(shape, steps, pointers.signed(offset), data_type, layout, data)
    pointers.at("tensor", tensor).value = TENSORS.add(described._replace(overrun=_overrun_of(described, storage)))


def aclGetViewShape(caller: Caller, tensor: int, dims: int, rank: int, allocate: int) -> None:
    shape = TENSORS.get("tensor", tensor).shape
    TENSORS.warn_if_destroyed_with_list("aclGetViewShape", "tensor", tensor)
    dims_out, rank_out = pointers.at("viewDims", dims), pointers.at("viewDimsNum", rank)
    address = _Allocate(allocate)(8 * max(len(shape), 1))
    if not address:
        raise Refusal("out of memory", Cause.NO_MEMORY)
    (ctypes.c_int64 * len(shape)).from_address(address)[:] = list(shape)
    dims_out.value, rank_out.value = address, len(shape)
