"""Scalars, arrays and lists. Each keeps a copy of the values that it was created from."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.allocations import HOST
from tilefold.acl.runtime.data_types import dtype_of, element_size
from tilefold.acl.runtime.findings import warn
from tilefold.acl.runtime.handles import Handles
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.runtime.tensors import TENSORS, Tensor
from tilefold.dtypes import BOOL, F32, I64, U64, Array, DType


class Scalar(NamedTuple):
    data_type: int
    content: bytes

    def number(self, name: str) -> object:
        """Return the value as a Python bool, int or float."""
        return np.frombuffer(self.content, dtype_of(name, self.data_type)).item()


SCALARS: Handles[Scalar] = Handles("aclScalar")
INT_ARRAYS: Handles[tuple[float, ...]] = Handles("aclIntArray")
FLOAT_ARRAYS: Handles[tuple[float, ...]] = Handles("aclFloatArray")
BOOL_ARRAYS: Handles[tuple[float, ...]] = Handles("aclBoolArray")
TENSOR_LISTS: Handles[list[int]] = Handles("aclTensorList")


def _create_scalar(caller: Caller, scalar: int, value: int, data_type: int) -> None:
    content = HOST.read("value", value, element_size(data_type))
    pointers.at("scalar", scalar).value = SCALARS.add(Scalar(data_type, content))


def _read_values(address: int, size: int, dtype: DType) -> Array:
    return np.frombuffer(HOST.read("values", address, size * dtype.itemsize) if size else b"", dtype)


def _create_array(
    arrays: Handles[tuple[float, ...]], dtype: DType, caller: Caller, array: int, values: int, size: int
) -> None:
    numbers = tuple(_read_values(values, size, dtype).tolist())
    pointers.at("array", array).value = arrays.add(numbers)


def _destroy_array(arrays: Handles[tuple[float, ...]], caller: Caller, array: int) -> None:
    if array:
        arrays.remove("array", array)


class _ListType(NamedTuple):
    """aclScalarList or aclTensorList, with the descriptors that such a list owns."""

    kind: str
    members: Handles[Tensor] | Handles[Scalar]
    lists: Handles[list[int]]

    def create_list(self, caller: Caller, out: int, values: int, size: int) -> None:
        handles = _read_values(values, size, U64).tolist()
        for index, handle in enumerate(handles):
            if handle:  # null stands for an optional argument that was left out
                self.members.get(f"values[{index}]", handle)
        pointers.at("list", out).value = self.lists.add(handles)

    def destroy_list(self, caller: Caller, handle: int) -> None:
        members = self.lists.remove("list", handle) if handle else []
        for member in filter(None, members):
            if member not in self.members.live or member in self.members.destroyed_with_list:
                warn(f"aclDestroy{self.kind}List", "a list destroys its members, and one was already destroyed")
            else:
                self.members.destroyed_with_list.add(member)

    def destroy_member(self, caller: Caller, handle: int) -> None:
        if handle:  # null is accepted, as by free(), since clean-up code often passes it
            self.members.warn_if_destroyed_with_list(f"aclDestroy{self.kind}", self.kind.lower(), handle)
            self.members.remove(self.kind.lower(), handle)


def handlers() -> dict[str, Callable[..., None]]:
    found: dict[str, Callable[..., None]] = {"aclCreateScalar": _create_scalar}
    for kind, arrays, dtype in (
        ("IntArray", INT_ARRAYS, I64),
        ("FloatArray", FLOAT_ARRAYS, F32),
        ("BoolArray", BOOL_ARRAYS, BOOL),
    ):
        found[f"aclCreate{kind}"] = partial(_create_array, arrays, dtype)
        found[f"aclDestroy{kind}"] = partial(_destroy_array, arrays)
    for list_type in (
        _ListType("Scalar", SCALARS, Handles("aclScalarList")),
        _ListType("Tensor", TENSORS, TENSOR_LISTS),
    ):
        kind = list_type.kind
        found[f"aclCreate{kind}List"] = list_type.create_list
        found[f"aclDestroy{kind}List"] = list_type.destroy_list
        found[f"aclDestroy{kind}"] = list_type.destroy_member
    return found
