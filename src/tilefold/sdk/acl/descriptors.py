"""Scalars, arrays and lists. No median takes one, so only their arguments and lifetimes are checked."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tilefold.sdk.acl import pointers
from tilefold.sdk.acl.handles import Handles
from tilefold.sdk.acl.pointers import Caller
from tilefold.sdk.acl.tensors import TENSORS, Tensor, element_size
from tilefold.sdk.acl.warnings import warn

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


class _Family(NamedTuple):
    """Descriptors, and the lists that own them."""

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
            if member not in self.members.live or member in self.members.released:
                warn(f"aclDestroy{self.kind}List", "a list destroys its members, and one was already destroyed")
            else:
                self.members.released.add(member)

    def destroy_member(self, caller: Caller, handle: int) -> None:
        if handle:  # like free, since clean-up code passes what it may not have made
            self.members.warn_if_released(f"aclDestroy{self.kind}", self.kind.lower(), handle)
            self.members.remove(self.kind.lower(), handle)


def handlers() -> dict[str, Callable[..., None]]:
    found: dict[str, Callable[..., None]] = {"aclCreateScalar": _create_scalar}
    for kind, width in _ARRAY_WIDTHS.items():
        arrays: Handles[int] = Handles(f"acl{kind}")
        found[f"aclCreate{kind}"] = partial(_create_array, arrays, width)
        found[f"aclDestroy{kind}"] = partial(_destroy_array, arrays)
    for family in (
        _Family("Scalar", _SCALARS, Handles("aclScalarList")),
        _Family("Tensor", TENSORS, Handles("aclTensorList")),
    ):
        kind = family.kind
        found[f"aclCreate{kind}List"] = family.create_list
        found[f"aclDestroy{kind}List"] = family.destroy_list
        found[f"aclDestroy{kind}"] = family.destroy_member
    return found
