"""What a kernel declares: element types, tensor annotations and tile types."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

from tilefold import dtypes
from tilefold.forking import cached_property
from tilefold.language.errors import ArgumentError, NotImplementedNameError, ValidShapeError

RUN_TIME = -1


@dataclass(frozen=True, repr=False)
class DataType:
    name: str
    numpy_name: str

    @cached_property
    def numpy(self) -> dtypes.DType:
        """bfloat16 is slow to load, so only a kernel that uses it waits for that."""
        return dtypes.named(self.numpy_name)

    def __repr__(self) -> str:
        return self.name


DT_INT8 = DataType("DT_INT8", "int8")
DT_UINT8 = DataType("DT_UINT8", "uint8")
DT_INT16 = DataType("DT_INT16", "int16")
DT_UINT16 = DataType("DT_UINT16", "uint16")
DT_INT32 = DataType("DT_INT32", "int32")
DT_UINT32 = DataType("DT_UINT32", "uint32")
DT_INT64 = DataType("DT_INT64", "int64")
DT_UINT64 = DataType("DT_UINT64", "uint64")
DT_FP16 = DataType("DT_FP16", "float16")
DT_BF16 = DataType("DT_BF16", "bfloat16")
DT_FP32 = DataType("DT_FP32", "float32")

DATA_TYPES = [kind for kind in list(globals().values()) if isinstance(kind, DataType)]
_BY_NUMPY_NAME = {kind.numpy_name: kind for kind in DATA_TYPES}


@cache
def data_type_of(dtype: dtypes.DType) -> DataType | None:
    return _BY_NUMPY_NAME.get(dtype.name) if dtype.isnative else None


class _Spaces(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotImplementedNameError(f"pl.MemorySpace.{name} is not implemented in tilefold", "use pl.MemorySpace.Vec")


class MemorySpace(metaclass=_Spaces):
    """Where a tile lies. `MemorySpace.Vec` is the Unified Buffer."""

    Vec: ClassVar["MemorySpace"]  # the Unified Buffer, and the only instance

    def __repr__(self) -> str:
        return "MemorySpace.Vec"


MemorySpace.Vec = MemorySpace()


def integers(values: Any, what: str, count: int | None = None) -> tuple[int, ...]:
    try:
        numbers = tuple(map(operator.index, values))
        if count is None or len(numbers) == count:
            return numbers
    except TypeError:
        pass
    wanted = "whole numbers" if count is None else "one whole number" if count == 1 else f"{count} whole numbers"
    divided = isinstance(values, list | tuple) and any(isinstance(value, float) for value in values)
    raise ArgumentError(f"{what} is {values!r}", f"pass a list of {wanted}" + "; divide with //, not /" * divided)


def refuse_options(function: str, unknown: dict[str, object]) -> None:
    for name in unknown:
        raise ArgumentError(
            f"{function}({name}=) is not implemented in tilefold", "check its spelling, or leave it out"
        )


def _data_type(dtype: object) -> DataType:
    if not isinstance(dtype, DataType):
        raise ArgumentError(f"{dtype!r} is not an element type", f"use one of pl.{DATA_TYPES}")
    return dtype


@dataclass(frozen=True)
class Tensor:
    """`Tensor[[M, N], dtype]` annotates a kernel's argument. A size of -1 is taken from the argument."""

    shape: tuple[int, ...]
    dtype: DataType

    def __class_getitem__(cls, item: object) -> "Tensor":
        if not isinstance(item, tuple) or len(item) != 2:
            raise ArgumentError(f"Tensor[{item!r}] is not a shape and a type", "write Tensor[[M, N], pl.DT_FP16]")
        shape = integers(item[0], "a tensor's shape")
        if not shape or min(shape) < RUN_TIME:
            raise ArgumentError(f"a tensor's shape is {list(shape)}", "give at least one size, each -1 or more")
        return cls(shape, _data_type(item[1]))


def check_valid_shape(valid: Sequence[int], shape: Sequence[int], lowest: int = 0) -> None:
    if not (lowest <= valid[0] <= shape[0] and lowest <= valid[1] <= shape[1]):
        raise ValidShapeError(
            f"valid shape {list(valid)} is outside the tile's physical shape {list(shape)}",
            "keep each size from 0 to the physical one, or declare a larger tile",
        )


class TileType:
    """A tile's physical shape and type. Its valid shape starts out whole; a size of -1 must be set at run time."""

    def __init__(
        self,
        shape: Sequence[int],
        dtype: DataType,
        target_memory: MemorySpace = MemorySpace.Vec,
        valid_shape: Sequence[int] | None = None,
        **others: object,
    ) -> None:
        refuse_options("TileType", others)
        self.shape = integers(shape, "a tile's shape", 2)
        if min(self.shape) < 1:
            raise ArgumentError(f"a tile's shape is {list(self.shape)}", "use sizes of 1 or more")
        if target_memory is not MemorySpace.Vec:
            raise ArgumentError(f"target_memory is {target_memory!r}", "use pl.MemorySpace.Vec, the only one modelled")
        self.dtype, self.target_memory = _data_type(dtype), target_memory
        self.valid_shape = self.shape if valid_shape is None else integers(valid_shape, "valid_shape", 2)
        check_valid_shape(self.valid_shape, self.shape, RUN_TIME)

    def __repr__(self) -> str:
        return f"TileType(shape={list(self.shape)}, dtype={self.dtype}, valid_shape={list(self.valid_shape)})"
