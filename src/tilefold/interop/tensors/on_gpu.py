"""CUDA tensors: the array API's own checks, then the Triton engine."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from tilefold.dtypes import DType, is_float
from tilefold.interop.tensors.engines import stacked
from tilefold.modes import EXTREMES
from tilefold.ops import arguments, median, results
from tilefold.ops import partadd as addition
from tilefold.ops import reduce as reduction
from tilefold.ops.chunked import unplaced
from tilefold.ops.foreign import numpy_type
from tilefold.ops.operands import check_where

try:
    from tilefold.gpu import median as gpu_median
    from tilefold.gpu import partadd as gpu_partadd
    from tilefold.gpu import reduce as gpu_reduce
except ModuleNotFoundError as error:
    raise ImportError("CUDA tensors need Triton; install tilefold's `gpu` extra, or pip install triton") from error


class _Ghost(np.ndarray[Any, DType]):
    """A tensor's addresses, for the checks of shape, type and overlap. Its elements are not ours to read."""

    def __repr__(self) -> str:
        return f"<device memory of shape {self.shape}>"

    __str__ = __repr__


class _Placed:
    def __init__(self, tensor: torch.Tensor) -> None:
        size = tensor.element_size()
        strides, data = tuple(size * stride for stride in tensor.stride()), (tensor.data_ptr() or size, False)
        self.__array_interface__ = {
            "version": 3,
            "data": data,
            "shape": tuple(tensor.shape),
            "strides": strides,
            "typestr": f"<u{size}",
        }


def _ghost(tensor: Any, name: str) -> Any:
    return np.asarray(_Placed(tensor)).view(numpy_type(tensor.dtype, name), _Ghost)


def _inputs(x: Any, where: Any) -> tuple[torch.Tensor, torch.Tensor | None]:
    x, where = stacked(x), stacked(where)
    if where is None:
        return x.detach(), None
    if isinstance(where, bool):
        where = torch.full((), where, device=x.device)
    check_where(numpy_type(where.dtype, "where"), where.shape, x.shape)
    return x.detach(), where.expand(x.shape)


def _targets(
    outs: dict[str, Any], shape: tuple[int, ...], dtypes: Sequence[DType], *inputs: torch.Tensor | None
) -> list[Any]:
    """The caller's tensors, unless there are none or they overlap an input."""
    device = inputs[0].device  # type: ignore[union-attr]
    if all(out is not None for out in outs.values()):
        ghosts = {name: _ghost(out, name) for name, out in outs.items()}
        results.check_outs(ghosts, shape, dtypes)
        if not any(arguments.overlaps(_ghost(x, "x"), out) for x in inputs if x is not None for out in ghosts.values()):
            return [out.detach() for out in outs.values()]
    return [torch.empty(shape, dtype=getattr(torch, str(dtype)), device=device) for dtype in dtypes]


def _hand_over(targets: list[Any], outs: dict[str, Any]) -> list[Any]:
    for target, out in zip(targets, outs.values(), strict=True):
        if out is not None and out.data_ptr() != target.data_ptr():
            out.detach().copy_(target)
    return [target if out is None else out for target, out in zip(targets, outs.values(), strict=True)]


def _with_all_axes(result: torch.Tensor, axes: Sequence[int], rank: int) -> torch.Tensor:
    for axis in axes if result.ndim < rank else ():
        result = result.unsqueeze(axis)
    return result


def _check_something_is_left(
    x: torch.Tensor, where: torch.Tensor | None, axes: tuple[int, ...], types: tuple[DType, DType]
) -> None:
    """The one place that waits for the device, since only the mask's contents can tell that this is an error."""
    if where is not None and not any(map(is_float, types)):
        counts = reduce(x, where, None, reduction.Request(None, axes))
        results.check_representable((counts == 0).cpu().numpy(), *types, "a float input, initial= for max and min, or ")


def reduce(x: Any, where: Any, out: Any, request: reduction.Request) -> Any:
    x, where = _inputs(x, where)
    call = reduction.plan_call(request, unplaced(x.shape, numpy_type(x.dtype)))
    types, initial = (call.layout.dtype, call.dtype), call.request.initial
    (target,) = _targets({"out": out}, call.shape, [call.dtype], x, where)
    if call.is_empty:
        bits = np.array(call.result_of_nothing(), call.dtype).view(f"i{call.dtype.itemsize}")
        target.view(getattr(torch, str(bits.dtype))).fill_(int(bits))
        return _hand_over([target], {"out": out})[0]
    if request.mode in EXTREMES and initial is None:
        _check_something_is_left(x, where, call.axes, types)
    if call.skips_nan and initial is not None and math.isnan(request.initial):
        initial = None
    whole = _with_all_axes(target, call.axes, x.ndim)
    gpu_reduce.reduce(x, where, whole, call.axes, request.mode, types, call.wraps, call.skips_nan, initial)
    return _hand_over([target], {"out": out})[0]


def select(x: Any, where: Any, outs: dict[str, Any], request: median.Request) -> list[Any]:
    if not request.with_indices:
        raise TypeError(
            "on a GPU the medians are nanmedian_dim and median_dim; for the others, pass a tensor on the CPU"
        )
    x, where = _inputs(x, where)
    call = median.plan_call(request, unplaced(x.shape, numpy_type(x.dtype)))
    targets, dtype = _targets(outs, call.shape, call.dtypes, x, where), call.layout.dtype
    if not call.is_empty:
        _check_something_is_left(x, where, call.axes, (dtype, dtype))
        (axis,), x = call.axes or (0,), torch.atleast_1d(x)
        values, indices = (_with_all_axes(target, [axis], x.ndim) for target in targets)
        gpu_median.select(
            x, None if where is None else torch.atleast_1d(where), values, indices, axis, dtype, request.skipna
        )
    return _hand_over(targets, outs)


def partadd(a: Any, b: Any, out: Any) -> Any:
    first, second = (_inputs(x, None)[0] for x in (a, b))
    dtype = addition.common_type(numpy_type(first.dtype, "a"), numpy_type(second.dtype, "b"))
    large, small = addition.larger_first(first, second)
    is_read_just_before = [
        out is not None and (x.data_ptr(), x.stride()) == (out.data_ptr(), out.stride()) for x in (large, small)
    ]
    others = [x for x, is_safe in zip((large, small), is_read_just_before, strict=True) if not is_safe]
    (target,) = _targets({"out": out}, tuple(large.shape), [dtype], *(others or [large.new_empty(0)]))
    if target.numel():
        gpu_partadd.partadd(large, small, target, dtype)
    return _hand_over([target], {"out": out})[0]
