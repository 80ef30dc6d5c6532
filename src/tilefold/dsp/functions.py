"""The twelve functions on NumPy arrays."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from tilefold.chips import platforms
from tilefold.chips.strictness import is_strict
from tilefold.core.arguments import as_index
from tilefold.core.arrays import is_masked
from tilefold.dsp import rules
from tilefold.dsp.parameter import ReduceParameter
from tilefold.dsp.rules import Call, DspError, DspWarning
from tilefold.dsp.shared_docs import private_docstring, shared_docstring
from tilefold.dtypes import U8, Array, DType


class _Arrays:
    """An array stands for a pointer to its first element, and None for a null pointer."""

    def _first(self, name: str, table: Any, count: int) -> Sequence[Any]:
        if table is None:
            raise DspError(f"{name} is a null pointer (None)")
        if not isinstance(table, Sequence) and not np.ndim(table):
            raise TypeError(f"{name} must be a list, not {type(table).__name__}")
        if len(table) < count:
            raise DspError(f"the sizes contradict each other: {name} has {len(table)} entries; num_axes_ needs {count}")
        return list(table[:count])

    def sizes(self, name: str, pointer: object, count: int) -> Sequence[int]:
        return [as_index(size, f"each of {name}") for size in self._first(name, pointer, count)]

    def pointers(self, name: str, pointer: object, count: int) -> Sequence[Any]:
        left_out = pointer is None or (isinstance(pointer, Sequence) and not pointer)
        return () if left_out else self._first(name, pointer, count)

    def buffer(self, name: str, pointer: object, dtype: DType, count: int, private: bool, written: bool) -> Array:
        if pointer is None:
            raise DspError(f"{name} is a null pointer (None)")
        if not isinstance(pointer, np.ndarray) or is_masked(pointer):
            raise TypeError(f"{name} must be a plain NumPy array, not {type(pointer).__name__}")
        if dtype != U8 and pointer.dtype != dtype:  # working buffers are asked for in bytes, and may have any type
            raise TypeError(f"{name} has type {pointer.dtype}, but this function takes {dtype}")
        if pointer.nbytes < count * dtype.itemsize:
            unit = "bytes" if dtype == U8 else "elements"
            raise DspError(f"{name} holds {pointer.nbytes // dtype.itemsize} {unit}, but the parameter needs {count}")
        if written and not pointer.flags.writeable:
            raise DspError(f"{name} is read-only")
        flat = np.asarray(pointer).reshape(-1)
        if written and not np.may_share_memory(flat, pointer):
            raise DspError(f"{name} has strides {pointer.strides}; it must be contiguous in C order, as on a device")
        return flat[: -(-count * dtype.itemsize // flat.itemsize)]


def _warn(name: str, risk: rules.Risk) -> None:
    if is_strict():
        raise DspError(risk.message)
    warnings.warn(f"{name}: {risk.message}", DspWarning, stacklevel=5)


def _run(
    name: str, source: object, out: object, temporaries: tuple[object, ...], param: object, mask: int, platform: object
) -> None:
    same_type = isinstance(out, np.ndarray) and out.dtype == rules.TYPES[name.partition("_")[0]][0]
    call = Call(name, same_type, source, out, temporaries, as_index(mask, "core_mask"))
    try:
        dsp = None if platform is None else platforms.find(platform)
        if isinstance(dsp, platforms.Ascend) or (dsp is None and platform is not None):
            raise DspError(f"platform {platform!r} is not a DSP; use 'FT78NE' or 'MT7004'")
        rules.check_platform(call, dsp)
        if param is None:
            raise DspError("param is a null pointer (None)")
        if not isinstance(param, ReduceParameter):
            raise TypeError(f"param must be a ReduceParameter, not {type(param).__name__}")
        work = rules.prepare(call, param, _Arrays(), partial(_warn, name))
    except (DspError, TypeError) as error:
        raise type(error)(f"{name}: {error}") from None
    work()


class _Shared(Protocol):
    def __call__(
        self, src_data: Array, dst_data: Array, param: ReduceParameter, core_mask: int, *, platform: str | None = None
    ) -> None: ...


class _Private(Protocol):
    def __call__(
        self,
        src_data: Array,
        dst_data: Array,
        tmp_src_data: Array,
        tmp_dst_data: Array,
        param: ReduceParameter,
        core_mask: int,
        *,
        platform: str | None = None,
    ) -> None: ...


def pair(prefix: str) -> tuple[_Shared, _Private]:
    """The `_s` and the `_p` function of one type."""

    def shared(
        src_data: Array, dst_data: Array, param: ReduceParameter, core_mask: int, *, platform: str | None = None
    ) -> None:
        _run(shared.__name__, src_data, dst_data, (), param, core_mask, platform)

    def private(
        src_data: Array,
        dst_data: Array,
        tmp_src_data: Array,
        tmp_dst_data: Array,
        param: ReduceParameter,
        core_mask: int,
        *,
        platform: str | None = None,
    ) -> None:
        _run(private.__name__, src_data, dst_data, (tmp_src_data, tmp_dst_data), param, core_mask, platform)

    shared.__name__ = shared.__qualname__ = f"{prefix}_reduce_s"
    shared.__doc__ = shared_docstring(prefix)
    private.__name__ = private.__qualname__ = f"{prefix}_reduce_p"
    private.__doc__ = private_docstring(prefix)
    return shared, private
