"""Other libraries' arrays in this process's memory, seen as NumPy arrays with no copy."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tilefold.core import dlpack, nullable, tables
from tilefold.dtypes import LARGEST_EXACT, NAMES, Array, DType, is_extension, named, unsupported

if TYPE_CHECKING:
    from torch import Tensor

_TORCH_NAMES = {f"torch.{name}": name for name in NAMES}


def is_tensor(x: object) -> bool:
    return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_list_of_arrays(x: object) -> bool:
    """Recognise a list or tuple of arrays, at any depth.

    The first item decides, so that a long list of numbers is not searched.
    """
    if not isinstance(x, list | tuple) or len(x) == 0:
        return False
    if isinstance(x[0], list | tuple):
        return is_list_of_arrays(x[0])
    return not isinstance(x[0], int | float | np.generic)


def numpy_type(dtype: object, role: str = "the input") -> DType:
    """Give NumPy's type for one of PyTorch's."""
    if str(dtype) not in _TORCH_NAMES:
        raise unsupported(dtype, role)
    return named(_TORCH_NAMES[str(dtype)])


class _TensorMemory:
    """What NumPy makes a view from, and keeps alive."""

    __slots__ = "__array_interface__", "storage"
    __array_interface__: dict[str, object]
    storage: object


def check_has_memory(tensor: Tensor, name: str) -> None:
    """Refuse a subclass that only wraps other tensors, and a tensor whose storage was resized to nothing."""
    if tensor.data_ptr() in (0, tensor.storage_offset() * tensor.element_size()) and tensor.numel():
        raise TypeError(f"{name} is a {type(tensor).__name__} with no memory of its own; pass a plain tensor")


def memory_of(tensor: Tensor, strides: tuple[int, ...], dtype: DType, name: str) -> Array:
    """Make an array at a dense tensor's addresses, with `strides` in bytes.

    `Tensor.numpy` would forbid resizing the storage ever after, which sharded training needs to do.
    """
    check_has_memory(tensor, name)
    memory = _TensorMemory()
    memory.storage = tensor.untyped_storage()
    lacks_name = is_extension(dtype)  # The array interface knows only NumPy's own types.
    address = tensor.data_ptr() or dtype.itemsize  # An empty tensor has none, but NumPy needs one.
    is_read_only = False
    memory.__array_interface__ = {
        "version": 3,
        "data": (address, is_read_only),
        "shape": tensor.shape,
        "strides": strides,
        "typestr": f"=u{dtype.itemsize}" if lacks_name else dtype.str,
    }
    return np.asarray(memory).view(dtype) if lacks_name else np.asarray(memory)


def byte_strides(strides: Sequence[int], dtype: DType) -> tuple[int, ...]:
    return tuple([stride * dtype.itemsize for stride in strides])


def view_of_tensor(tensor: Tensor, name: str) -> Array:
    """View a tensor as an array. The caller must not lose its gradient. A lazily negated one gives a read-only copy."""
    if not tensor.is_cpu or tensor.layout != sys.modules["torch"].strided or tensor.is_nested:
        raise TypeError(f"{name} is a {tensor.layout} tensor on {tensor.device}, not a dense one on the CPU")
    dtype = numpy_type(tensor.dtype, name)
    resolved = tensor.resolve_neg()
    view = memory_of(resolved, byte_strides(resolved.stride(), dtype), dtype, name)
    if resolved is not tensor:
        view.flags.writeable = False
    return view


def note_written(value: object) -> None:
    """Tell autograd, so that a gradient that needs a tensor's old contents fails rather than being wrong."""
    if is_tensor(value):
        sys.modules["torch"].autograd.graph.increment_version(value)


def check_stackable(items: Sequence[Array], name: str) -> None:
    for number, item in enumerate(items):
        if item.shape != items[0].shape:
            raise ValueError(f"cannot stack {name}: item {number} has shape {item.shape}, and item 0 {items[0].shape}")


def shape_of(x: Any) -> tuple[int, ...]:
    """Find the shape of an array, or of the stack of a list of them, without reading their elements."""
    if is_list_of_arrays(x):
        return len(x), *shape_of(x[0])
    return tuple(x.shape) if hasattr(x, "shape") else np.shape(as_numpy(x))


def _of_table(table: object, name: str) -> Array:
    """Convert a data frame. Columns of several types may have only float64 in common, which must not round them."""
    array: Array = nullable.as_exact_array(table) if nullable.is_nullable(table) else np.asanyarray(table)
    if array.dtype.kind == "f":
        for label, column in tables.wide_integer_columns(table):
            values = np.ma.compressed(as_numpy(column))
            if values.size and max(-int(values.min()), int(values.max())) > LARGEST_EXACT:
                raise ValueError(
                    f"{name}'s column {label!r} has integers beyond 2**53, which float64 would round to match the"
                    " other columns; pass it on its own, or convert it to floats if the rounding does not matter"
                )
    return array


def as_numpy(x: Any, name: str = "x") -> Any:
    """Convert any input to an ndarray, or to a subclass such as a masked array."""
    if isinstance(x, np.ndarray):
        return x
    if is_tensor(x):
        if x.requires_grad and sys.modules["torch"].is_grad_enabled():
            raise TypeError(f"{name} holds a tensor that needs a gradient, which would be lost here; detach it")
        return view_of_tensor(x, name)
    if isinstance(x, getattr(sys.modules.get("torch.fx"), "Proxy", ())):
        raise TypeError("torch.fx.symbolic_trace cannot follow this call; use torch.export, or torch.ops.tilefold")
    if hasattr(x, "__dask_graph__") and x.__dask_graph__() is not None:  # its conversion to an array drops masks
        return as_numpy(x.compute(), name)
    if tables.is_data_frame(x):
        return _of_table(x, name)
    if nullable.is_nullable(x):
        return nullable.as_exact_array(x)
    if hasattr(x, "__dlpack_device__") and not hasattr(x, "mask"):
        return dlpack.as_array(x, name)
    if is_list_of_arrays(x):
        items = [as_numpy(item, name) for item in x]
        check_stackable(items, name)
        return np.asarray([np.asarray(item) for item in items])
    return np.asanyarray(x)
