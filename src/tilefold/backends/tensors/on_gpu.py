"""CUDA tensors: the array API's own checks, then the Triton engine."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tilefold.backends.array.folding import result_of_nothing
from tilefold.backends.tensors.engines import stacked
from tilefold.core import corners, results
from tilefold.core.call import Call, Request, resolve
from tilefold.core.foreign import numpy_type
from tilefold.core.memory import overlaps
from tilefold.core.methods import Counting, Folding, GpuFold, Ranking
from tilefold.core.operands import check_where
from tilefold.core.results import Outs
from tilefold.dtypes import I64, Array, DType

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
    def __init__(self, tensor: Tensor) -> None:
        size = tensor.element_size()
        strides, data = tuple(size * stride for stride in tensor.stride()), (tensor.data_ptr() or size, False)
        self.__array_interface__ = {
            "version": 3,
            "data": data,
            "shape": tuple(tensor.shape),
            "strides": strides,
            "typestr": f"<u{size}",
        }


def _ghost(tensor: Tensor, name: str) -> Array:
    return np.asarray(_Placed(tensor)).view(numpy_type(tensor.dtype, name), _Ghost)


def _inputs(x: Any, where: Any) -> tuple[Tensor, Tensor | None]:
    x, where = stacked(x), stacked(where)
    if where is None:
        return x.detach(), None
    if isinstance(where, bool):
        where = torch.full((), where, device=x.device)
    check_where(numpy_type(where.dtype, "where"), where.shape, x.shape)
    return x.detach(), where.expand(x.shape)


def _targets(
    outs: Outs, shape: tuple[int, ...], dtypes: Sequence[DType], x: Tensor, *others: Tensor | None
) -> list[Tensor]:
    """The caller's tensors, unless there are none or they overlap an input."""
    if outs is not None:
        ghosts = [_ghost(out, results.out_name(outs, number)) for number, out in enumerate(outs)]
        results.check_outs(ghosts, shape, dtypes)
        if not any(overlaps(_ghost(one, "x"), out) for one in (x, *others) if one is not None for out in ghosts):
            return [out.detach() for out in outs]
    return [torch.empty(shape, dtype=getattr(torch, str(dtype)), device=x.device) for dtype in dtypes]


def _hand_over(targets: list[Tensor], outs: Outs) -> list[Tensor]:
    for target, out in zip(targets, outs or (), strict=False):
        if out.data_ptr() != target.data_ptr():
            out.detach().copy_(target)
    return list(outs or targets)


def _with_all_axes(result: Tensor, axes: Sequence[int], rank: int) -> Tensor:
    for axis in axes if result.ndim < rank else ():
        result = result.unsqueeze(axis)
    return result


def _check_something_is_left(call: Call, x: Tensor, where: Tensor | None) -> None:
    """The one place that waits for the device, since only the mask's contents can tell that this is an error."""
    if where is not None and results.lacks_value_of_nothing(call):
        counts = x.new_empty(call.shape, dtype=torch.int64)
        _count(call._replace(dtypes=(I64,), options={"skipna": False}), x, where, [counts])
        empty = (counts == 0).cpu().numpy()
        results.check_something_is_left(call, empty, "a float input")


def _fold(
    fold: GpuFold, parameter: int | None, call: Call, x: Tensor, where: Tensor | None, targets: list[Tensor]
) -> None:
    whole, types = _with_all_axes(targets[0], call.axes, x.ndim), (call.source, call.dtypes[0])
    gpu_reduce.reduce(x, where, whole, call.axes, fold, types, call.wraps, call.skips_nan, parameter)


_count = partial(_fold, GpuFold("count"), None)


def _select(call: Call, x: Tensor, where: Tensor | None, targets: list[Tensor]) -> None:
    (axis,), x, where = call.axes or (0,), torch.atleast_1d(x), None if where is None else torch.atleast_1d(where)
    values, indices = (_with_all_axes(target, [axis], x.ndim) for target in targets)
    gpu_median.select(x, where, values, indices, axis, call.source, call.options["skipna"])


def _launcher(call: Call) -> Callable[[Call, Tensor, Tensor | None, list[Tensor]], None]:
    if call.fill_value is not None:
        raise TypeError(f"{call.statistic} has no kernel for a GPU with fill_value=; pass a tensor on the CPU")
    match call.statistic.method:
        case Counting():
            return _count
        case Folding(on_gpu=GpuFold() as fold) as method:
            is_skipped = call.initial is None or (call.skips_nan and call.initial != call.initial)
            return partial(_fold, fold, None if is_skipped else method.parameter(call))
        case Ranking(on_gpu=True):
            return _select
    raise TypeError(f"{call.statistic} has no kernel for a GPU; pass a tensor on the CPU")


def run(request: Request, data: object, mask: object, outs: Outs, weights: object = None) -> list[Tensor]:
    x, where = _inputs(data, mask)
    call = resolve(request, x.shape, numpy_type(x.dtype))
    launch, targets = _launcher(call), _targets(outs, call.shape, call.dtypes, x, where)
    if call.is_empty:
        bits = result_of_nothing(call).view(f"i{call.dtypes[0].itemsize}")
        targets[0].view(getattr(torch, str(bits.dtype))).fill_(int(bits))
    else:
        _check_something_is_left(call, x, where)
        launch(call, x, where, targets)
    return _hand_over(targets, outs)


def partadd(a: object, b: object, out: Tensor | None) -> Tensor:
    outs = None if out is None else [out]
    first, second = (_inputs(x, None)[0] for x in (a, b))
    dtype = corners.common_type(numpy_type(first.dtype, "a"), numpy_type(second.dtype, "b"))
    large, small = corners.larger_first(first, second)
    is_read_just_before = [
        out is not None and (x.data_ptr(), x.stride()) == (out.data_ptr(), out.stride()) for x in (large, small)
    ]
    others = [x for x, is_safe in zip((large, small), is_read_just_before, strict=True) if not is_safe]
    (target,) = _targets(outs, tuple(large.shape), [dtype], *(others or [large.new_empty(0)]))
    if target.numel():
        gpu_partadd.partadd(large, small, target, dtype)
    return _hand_over([target], outs)[0]
