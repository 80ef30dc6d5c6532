"""Other libraries' arrays in this process's memory, seen as NumPy arrays with no copy."""

import ctypes
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tilefold.core import nullable, tables
from tilefold.dtypes import LARGEST_EXACT, NAMES, Array, DType, bfloat16, named, unsupported

_HOST_DEVICES = 1, 3, 11  # DLPack's plain and page-locked memory
_DLPACK_UINT, _DLPACK_BFLOAT = 1, 4
_TORCH_NAMES = {f"torch.{name}": name for name in NAMES}


def is_tensor(x: object) -> bool:
    return "torch" in sys.modules and isinstance(x, sys.modules["torch"].Tensor)


def is_list_of_arrays(x: Any) -> bool:
    """At any depth. The first item decides, so that a long list of numbers is not searched."""
    if not isinstance(x, list | tuple) or len(x) == 0:
        return False
    return is_list_of_arrays(x[0]) if isinstance(x[0], list | tuple) else not isinstance(x[0], int | float | np.generic)


def numpy_type(dtype: Any, role: str = "the input") -> DType:
    """Of a PyTorch type."""
    if str(dtype) not in _TORCH_NAMES:
        raise unsupported(dtype, role)
    return named(_TORCH_NAMES[str(dtype)])


class _TensorMemory:
    """What NumPy makes a view from, and keeps alive."""

    __slots__ = "__array_interface__", "storage"
    __array_interface__: dict[str, object]
    storage: Any


def check_has_memory(tensor: Any, name: str) -> None:
    """A subclass may only wrap others, and a storage may have been resized to nothing."""
    if tensor.data_ptr() in (0, tensor.storage_offset() * tensor.element_size()) and tensor.numel():
        raise TypeError(f"{name} is a {type(tensor).__name__} with no memory of its own; pass a plain tensor")


def memory_of(tensor: Any, strides: tuple[int, ...], dtype: DType, name: str) -> Array:
    """An array at a dense tensor's addresses, with `strides` in bytes.

    `Tensor.numpy` would forbid resizing the storage ever after, which sharded training needs to do.
    """
    check_has_memory(tensor, name)
    memory = _TensorMemory()
    memory.storage = tensor.untyped_storage()
    stored = dtype.str if dtype.kind != "V" else "=u2"
    memory.__array_interface__ = {
        "version": 3,
        "data": (tensor.data_ptr() or dtype.itemsize, False),
        "shape": tensor.shape,
        "strides": strides,
        "typestr": stored,
    }
    return np.asarray(memory) if dtype.kind != "V" else np.asarray(memory).view(dtype)


def byte_strides(strides: Sequence[int], dtype: DType) -> tuple[int, ...]:
    return tuple([stride * dtype.itemsize for stride in strides])


def view_of_tensor(tensor: Any, name: str) -> Array:
    """It is up to the caller not to lose a gradient. A lazily negated tensor gives a read-only copy."""
    if not tensor.is_cpu or tensor.layout != sys.modules["torch"].strided or tensor.is_nested:
        raise TypeError(f"{name} is a {tensor.layout} tensor on {tensor.device}, not a dense one on the CPU")
    dtype, resolved = numpy_type(tensor.dtype, name), tensor.resolve_neg()
    view = memory_of(resolved, byte_strides(resolved.stride(), dtype), dtype, name)
    if resolved is not tensor:
        view.flags.writeable = False
    return view


def note_written(value: Any) -> None:
    """Tell autograd, so that a gradient that needs a tensor's old contents fails rather than being wrong."""
    if is_tensor(value):
        sys.modules["torch"].autograd.graph.increment_version(value)


class _Relabelled:
    """Offers bfloat16 data as uint16, which NumPy's importer takes."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def __dlpack_device__(self) -> Any:
        return self._source.__dlpack_device__()

    def __dlpack__(self, **options: object) -> Any:
        capsule = self._source.__dlpack__(**options)
        name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
        if name == b"dltensor_versioned":
            if ctypes.c_uint32.from_address(tensor).value != 1:
                raise BufferError("an unknown major version of DLPack")
            tensor += 16 + 2 * ctypes.sizeof(ctypes.c_void_p)  # after the version, owner, deleter and flags
        code = ctypes.c_uint8.from_address(tensor + ctypes.sizeof(ctypes.c_void_p) + 12)  # after the device and rank
        if code.value != _DLPACK_BFLOAT:
            raise BufferError("not bfloat16")
        code.value = _DLPACK_UINT
        return capsule


def _through_dlpack(x: Any, name: str) -> Any:
    refusals = BufferError, RuntimeError, TypeError, ValueError
    try:
        device = x.__dlpack_device__()[0]
    except refusals:  # such as a JAX array that is spread over devices, which it lists
        device = 1 if all(one.platform == "cpu" for one in getattr(x, "devices", tuple)()) else "several"
    if device not in _HOST_DEVICES:
        raise TypeError(f"{name} is on a device that tilefold cannot serve ({device!r}); move it to the CPU yourself")
    for read in (np.from_dlpack, lambda x: np.from_dlpack(_Relabelled(x)).view(bfloat16())):
        with suppress(*refusals):
            return read(x)
    return np.asanyarray(x)


def check_stackable(items: Sequence[Any], name: str) -> None:
    for number, item in enumerate(items):
        if item.shape != items[0].shape:
            raise ValueError(f"cannot stack {name}: item {number} has shape {item.shape}, and item 0 {items[0].shape}")


def shape_of(x: Any) -> tuple[int, ...]:
    """Find the shape of an array, or of the stack of a list of them, without reading their elements."""
    if is_list_of_arrays(x):
        return len(x), *shape_of(x[0])
    return tuple(x.shape) if hasattr(x, "shape") else np.shape(as_numpy(x))


def _of_table(table: Any, name: str) -> Array:
    """Columns of several types may have only float64 in common, which must not round any of them."""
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
    """An ndarray or a subclass of it."""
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
        return _through_dlpack(x, name)
    if is_list_of_arrays(x):
        items = [as_numpy(item, name) for item in x]
        check_stackable(items, name)
        return np.asarray([np.asarray(item) for item in items])
    return np.asanyarray(x)
