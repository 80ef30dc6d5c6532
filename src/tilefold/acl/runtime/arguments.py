"""Read the arguments of an operator's phase one, which C passes as 64-bit words."""

import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilefold.acl.declaration import Kind, Operator, TensorSpec
from tilefold.acl.runtime import descriptors, pointers
from tilefold.acl.runtime.data_types import dtype_of
from tilefold.acl.runtime.tensors import TENSORS, Tensor


class Arguments(NamedTuple):
    values: dict[str, object]  # by name, as an `Executor` takes them
    handles: list[int]  # one for each of the executor's slots
    tensors: list[Tensor]  # copies, which outlive the caller's descriptors


def _integer(name: str, word: int) -> int:
    return pointers.signed(word)


def _real(name: str, word: int) -> float:
    return float(struct.unpack("d", struct.pack("Q", word))[0])


def _scalar(name: str, handle: int) -> object:
    return descriptors.SCALARS.get(name, handle).number(name)


_READERS: dict[Kind, Callable[[str, int], object]] = {
    Kind.SCALAR: _scalar,
    Kind.INT_ARRAY: descriptors.INT_ARRAYS.get,
    Kind.FLOAT_ARRAY: descriptors.FLOAT_ARRAYS.get,
    Kind.BOOL_ARRAY: descriptors.BOOL_ARRAYS.get,
    Kind.DATA_TYPE: dtype_of,
    Kind.BOOL: lambda name, word: bool(word),
    Kind.INT8: _integer,
    Kind.INT32: _integer,
    Kind.INT64: _integer,
    Kind.FLOAT: _real,
    Kind.DOUBLE: _real,
    Kind.STRING: pointers.string_at,
}


def read_arguments(operator: Operator, words: Sequence[int]) -> Arguments:
    function = f"{operator.name}GetWorkspaceSize"
    found = Arguments({}, [], [])

    def describe(name: str, handle: int) -> TensorSpec:
        tensor = TENSORS.get(name, handle)
        TENSORS.warn_if_destroyed_with_list(function, name, handle)
        found.handles.append(handle)
        found.tensors.append(tensor)
        return tensor.spec(name)

    for (name, kind), word in zip(operator.parameters.items(), words, strict=True):
        if not word and name in operator.optional:
            found.values[name] = None
        elif kind.is_tensor:
            found.values[name] = describe(name, word)
        elif kind is Kind.INPUT_LIST:
            members = descriptors.TENSOR_LISTS.get(name, word)
            found.values[name] = [describe(f"{name}[{index}]", member) for index, member in enumerate(members)]
        else:
            found.values[name] = _READERS[kind](name, word)
            if kind is Kind.SCALAR:
                descriptors.SCALARS.warn_if_destroyed_with_list(function, name, word)
    return found
