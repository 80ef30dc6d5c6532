"""CUDA tensors: the array API's own checks, then the Triton engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tilefold.backends.tensors.engines import stacked
from tilefold.backends.tensors.gpu_plans import RESULTS, form_of, plan_for, plan_for_partadd, plan_for_ranks
from tilefold.core import corners, results
from tilefold.core.call import Request
from tilefold.core.foreign import byte_strides, check_has_memory, memory_of, numpy_type
from tilefold.core.memory import overlaps
from tilefold.core.results import Outs
from tilefold.dtypes import Array, DType
from tilefold.gpu.launching import Step, Tensors


class _Ghost(np.ndarray[Any, DType]):
    """A tensor's addresses, for the checks of shape, type and overlap. Its elements are not ours to read."""

    def __repr__(self) -> str:
        return f"<device memory of shape {self.shape}>"

    __str__ = __repr__


def _ghost(tensor: Tensor, name: str) -> Array:
    dtype = numpy_type(tensor.dtype, name)
    return memory_of(tensor, byte_strides(tensor.stride(), dtype), dtype, name).view(_Ghost)


def _can_take_results(outs: Sequence[Tensor], shape: tuple[int, ...], dtypes: Sequence[DType], *inputs: Tensor) -> bool:
    """Not if they overlap an input. If they are unfit, that is an error."""
    ghosts = [_ghost(out, results.out_name(outs, number)) for number, out in enumerate(outs)]
    results.check_outs(ghosts, shape, dtypes)
    return not any(overlaps(_ghost(x, "x"), out) for x in inputs for out in ghosts)


def _execute(steps: Sequence[Step], tensors: Tensors) -> None:
    """On the tensors' own device, and its current stream."""
    x = tensors["x"]
    if x.is_cuda and x.get_device() != torch.cuda.current_device():
        with torch.cuda.device(x.device):
            return _execute(steps, tensors)
    for step in steps:
        step(tensors)


def _inputs(x: Any, where: Any) -> Tensors:
    tensors = {"x": stacked(x)}
    if where is not None:
        tensors["where"] = tensors["x"].new_full((), where, dtype=torch.bool) if type(where) is bool else stacked(where)
    for name, tensor in tensors.items():
        check_has_memory(tensor, name)
    return tensors


def run(request: Request, x: object, where: object, outs: Outs, weights: object = None) -> list[Tensor]:
    tensors = _inputs(x, where)
    forms = form_of(tensors["x"]), None if where is None else form_of(tensors["where"])
    plan = plan_for(request, *forms, None)
    if (
        outs
        and _can_take_results(outs, plan.shape, plan.call.dtypes, *tensors.values())
        and not plan.call.leading_shape
        and not plan.call.can_overflow  # an error must leave `out` as it was
    ):
        plan, found = plan_for(request, *forms, tuple(map(form_of, outs))), list(outs)
    else:
        found = [tensors["x"].new_empty(plan.shape, dtype=dtype) for dtype in plan.dtypes]
    tensors.update(zip(RESULTS, found, strict=False))
    _execute(plan.steps, tensors)
    return found if outs is None else [_handed_over(*pair) for pair in zip(found, outs, strict=True)]


def _handed_over(result: Tensor, out: Tensor) -> Tensor:
    if result is not out:
        out.detach().copy_(result)
    return out


def at_ranks(x: Tensor, ranks: Tensor, dim: int, where: Tensor | None) -> Tensor:
    table = ranks.contiguous()
    indices, steps = (
        torch.empty_like(table),
        plan_for_ranks(form_of(x), form_of(table), dim, None if where is None else form_of(where)),
    )
    _execute(steps, _inputs(x, where) | {"table": table, "indices": indices})
    return indices


def partadd(a: object, b: object, out: Tensor | None) -> Tensor:
    first, second = (_inputs(x, None)["x"] for x in (a, b))
    dtype = corners.common_type(numpy_type(first.dtype, "a"), numpy_type(second.dtype, "b"))
    large, small = corners.larger_first(first, second)
    result = out
    if out is not None:  # an input that is `out` itself is read just before it is written
        others = [x for x in (large, small) if (x.data_ptr(), x.stride()) != (out.data_ptr(), out.stride())]
        result = out if _can_take_results([out], tuple(large.shape), [dtype], *others) else None
    result = large.new_empty(large.shape) if result is None else result
    if result.numel():
        steps = plan_for_partadd(form_of(large), form_of(small), form_of(result))
        _execute(steps, {"x": large, "small": small, "values": result})
    return result if out is None else _handed_over(result, out)
