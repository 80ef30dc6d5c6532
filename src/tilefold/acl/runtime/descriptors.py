"""Scalars, arrays and lists. No median takes one, so only their arguments and lifetimes are checked."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.handles import Handles
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.runtime.tensors import TENSORS, Tensor, element_size
from tilefold.acl.runtime.warnings import warn

_SCALARS: Handles[int] = Handles("aclScalar")  # the data type
_ARRAY_WIDTHS = {"IntArray": 8, "FloatArray": 4, "BoolArray": 1}


def _create_scalar(caller: Caller, scalar: int, value: int, data_type: int) -> None:
    pointers.check_host("value", value, element_size(data_type))
    pointers.at("scalar", scalar).value = _SCALARS.add(data_type)


def _create_array(arrays: Handles[int], width: int, caller: Caller, array: int, values: int, size: int) -> None:
    if size:
        pointers.check_host("values", values, size * width)
    pointers.at("array", array).value = arrays.add(size)


def _destroy_array(arrays: Handles[int], caller: Caller, array: int) -> None:
    if array:
        arrays.remove("array", array)


class _ListType(NamedTuple):
    """aclScalarList or aclTensorList, with the descriptors that such a list owns."""

    kind: str
    members: Handles[Tensor] | Handles[int]
    lists: Handles[list[int]]

    def create_list(self, caller: Caller, out: int, values: int, size: int) -> None:
        if size:
            pointers.check_host("values", values, size * 8)
        handles = list((ctypes.c_uint64 * size).from_address(values)) if size else []
        for index, handle in enumerate(handles):
            if handle:  # null stands for an optional argument that was left out
                self.members.get(f"values[{index}]", handle)
        pointers.at("list", out).value = self.lists.add(list(filter(None, handles)))

    def destroy_list(self, caller: Caller, handle: int) -> None:
        for member in self.lists.remove("list", handle) if handle else ():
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
    for kind, width in _ARRAY_WIDTHS.items():
        arrays: Handles[int] = Handles(f"acl{kind}")
        found[f"aclCreate{kind}"] = partial(_create_array, arrays, width)
        found[f"aclDestroy{kind}"] = partial(_destroy_array, arrays)
    for list_type in (
        _ListType("Scalar", _SCALARS, Handles("aclScalarList")),
        _ListType("Tensor", TENSORS, Handles("aclTensorList")),
    ):
        kind = list_type.kind
        found[f"aclCreate{kind}List"] = list_type.create_list
        found[f"aclDestroy{kind}List"] = list_type.destroy_list
        found[f"aclDestroy{kind}"] = list_type.destroy_member
    return found
