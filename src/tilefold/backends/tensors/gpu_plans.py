"""The Triton engine's steps for a call on CUDA tensors. They are kept, so a call only allocates and launches."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tilefold.backends import array
from tilefold.core import corners, results
from tilefold.core.abilities import Ability
from tilefold.core.call import Call, Request, resolve
from tilefold.core.elements import element_bits
from tilefold.core.foreign import numpy_type
from tilefold.core.methods import Counting, Folding, GpuFold, KthRank, Ranking
from tilefold.core.operands import check_where
from tilefold.core.scopes import Slices
from tilefold.dtypes import I64, is_float8, signed

try:
    from tilefold.gpu import partadd, reduce, select
    from tilefold.gpu.launching import Step, Tensors, bits_of, scratch
    from tilefold.gpu.layouts import TensorStrides, c_order_strides
except ModuleNotFoundError as error:
    raise ImportError("CUDA tensors need Triton; install tilefold's `gpu` extra, or pip install triton") from error

PLANS_KEPT = 512
RESULTS = "values", "indices"


class Form(NamedTuple):
    """All that a plan depends on, of one tensor."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    is_aligned: bool
    device: int


def form_of(tensor: Tensor) -> Form:
    return Form(tensor.shape, tensor.stride(), tensor.dtype, tensor.data_ptr() % 16 == 0, tensor.get_device())


class Plan(NamedTuple):
    call: Call
    shape: tuple[int, ...]  # of each result
    dtypes: list[torch.dtype]
    steps: list[Step]


def _layout(x: Form, where: Form | None, result_strides: Sequence[Sequence[int]], axes: Sequence[int]) -> TensorStrides:
    """A result may have the reduced axes, or lack them."""
    rank, mask = len(x.shape), [0] * len(x.shape)
    if where is not None:
        check_where(numpy_type(where.dtype, "where"), where.shape, x.shape)
        mask[rank - len(where.shape) :] = (step * (size > 1) for size, step in zip(*where[:2], strict=True))
    kept = [axis for axis in range(rank) if axis not in axes]

    def spread(strides: Sequence[int]) -> tuple[int, ...]:
        return tuple(strides[a if len(strides) == rank else kept.index(a)] if a in kept else 0 for a in range(rank))

    is_aligned = x.is_aligned and (where is None or where.is_aligned)
    return TensorStrides(
        x.shape, x.strides, tuple(mask), tuple(map(spread, result_strides)), where is not None, is_aligned
    )


def _check_is_served(call: Call) -> None:
    if not isinstance(call.scope, Slices):
        raise TypeError("windows and groups have no kernel for a GPU; pass a tensor on the CPU")
    if not call.statistic.can(Ability.GPU):
        raise TypeError(f"{call.statistic} has no kernel for a GPU; pass a tensor on the CPU")


def _computation(request: Request, call: Call, layout: TensorStrides) -> list[Step]:
    options = call.options
    fill = None if call.fill_value is None else element_bits(call.fill_value, call.dtypes[0], "fill_value")
    wanted = select.Targets(call.source, call.dtypes[0], stride=math.prod(call.shape), fill=fill)
    match call.statistic.method:
        case Counting():
            return reduce.plan(call, layout, GpuFold("count"), None, None)
        case Folding(on_gpu=GpuFold() as fold) as method:
            is_skipped = call.initial is None or (call.skips_nan and call.initial != call.initial)
            parameter = None if fold.fold != "moments" and is_skipped else method.parameter(call)
            return reduce.plan(call, layout, fold, parameter, fill)
        case Ranking():
            q = request.leading.flat if request.leading else (0.5,)
            return select.plan(layout, call.axes, wanted._replace(method=options["method"], q=q, skipna=call.skips_nan))
        case KthRank():
            return select.plan(layout, call.axes, wanted._replace(rank=options["k"] - 1))
    raise NotImplementedError(f"the GPU engine has no rule for the method of {call.statistic}")


def _fill(name: str, bits: int, tensors: Tensors) -> None:
    bits_of(tensors[name]).fill_(bits)


def _of_nothing(request: Request, call: Call) -> list[Step]:
    """Every slice is empty, so the CPU's answer for one of them serves all."""
    if 0 in call.shape or 0 in call.leading_shape:
        return []
    one = np.empty([size if axis in call.axes else 1 for axis, size in enumerate(call.input_shape)], call.source)
    found = [np.ravel(part).view(signed(part.itemsize))[0] for part in array.run(request, one)]
    return [partial(_fill, name, int(bits)) for name, bits in zip(RESULTS, found, strict=False)]


def _check_of_what_is_left(call: Call, x: Form, where: Form | None) -> list[Step]:
    """This waits for the device, since only the tensors' contents can tell that a slice is empty."""
    layout, needed = _layout(x, where, [c_order_strides(call.shape)], call.axes), call.options.get("k", 1)
    counting = reduce.plan(call._replace(dtypes=(I64,)), layout, GpuFold("count"), None, None)

    def check(tensors: Tensors) -> None:
        own = dict(tensors)
        for step in (scratch("values", call.shape), *counting):
            step(own)
        results.check_something_is_left(call, (own["values"] < needed).cpu().numpy(), "a float input")

    return [check]


def _check_for_overflow(call: Call, tensors: Tensors) -> None:
    """This waits for the device too."""
    if tensors["overflows"].item():
        raise results.overflow_error(call)


@lru_cache(PLANS_KEPT)
def plan_for(request: Request, x: Form, where: Form | None, outs: tuple[Form, ...] | None) -> Plan:
    """Results with leading axes are never written into `outs`."""
    call = resolve(request, x.shape, numpy_type(x.dtype))
    if is_float8(call.source):
        raise TypeError(f"{call.source} is served only on the CPU; move the tensor there, or convert it to float16")
    _check_is_served(call)
    strides = [out.strides for out in outs] if outs else [c_order_strides(call.shape)] * len(call.dtypes)
    layout = _layout(x, where, strides, call.axes)
    if call.is_empty:
        steps = _of_nothing(request, call)
    else:
        steps = _computation(request, call, layout)
        if call.lacks_value_of_nothing and (where is not None or call.skips_nan):
            steps = _check_of_what_is_left(call, x, where) + steps
        if call.can_overflow:
            steps = [scratch("overflows", (1,), zeroed=True), *steps, partial(_check_for_overflow, call)]
    return Plan(call, (*call.leading_shape, *call.shape), [getattr(torch, kind.name) for kind in call.dtypes], steps)


@lru_cache(PLANS_KEPT)
def plan_for_ranks(x: Form, ranks: Form, dim: int, where: Form | None) -> list[Step]:
    source = numpy_type(x.dtype)
    wanted = select.Targets(source, source, ranks=ranks.shape[dim], stride=ranks.strides[dim])
    return select.plan(_layout(x, where, [ranks.strides], [dim]), [dim], wanted)


@lru_cache(PLANS_KEPT)
def plan_for_partadd(large: Form, small: Form, out: Form) -> list[Step]:
    forms, dtype = (large, small, out), corners.common_type(numpy_type(large.dtype), numpy_type(small.dtype))
    is_aligned = all(form.is_aligned for form in forms)
    return [partadd.plan(large.shape, small.shape[-2:], [form.strides for form in forms], is_aligned, dtype)]
