"""Tensors on the CPU, through NumPy views of their memory."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tilefold.backends import array
from tilefold.backends.array.ordering import KthPlan
from tilefold.backends.array.partadd import partadd as on_arrays
from tilefold.backends.array.plans import plan_for
from tilefold.core.call import Request, request_for
from tilefold.core.foreign import byte_strides, memory_of, numpy_type, view_of_tensor
from tilefold.core.operands import operand_of
from tilefold.core.results import Outs, out_name
from tilefold.core.scopes import Slices
from tilefold.dtypes import Array, DType, is_extension, signed
from tilefold.stats.positions import KTHVALUE


def as_arrays(x: object, name: str) -> Any:
    """View each tensor in `x` as an array, and leave anything else as it is."""
    if isinstance(x, list | tuple):
        return [as_arrays(item, name) for item in x]
    return view_of_tensor(x, name) if isinstance(x, torch.Tensor) else x


def as_tensor(found: Array) -> Tensor:
    """Wrap a result's memory in a tensor. PyTorch does not know the types of `ml_dtypes`."""
    if type(found) is np.ndarray and not is_extension(found.dtype):
        return torch.from_numpy(found)
    if np.ma.isMaskedArray(found):
        raise TypeError("a masked array among tensors would lose its mask; pass the mask as where=")
    plain = np.asarray(found)
    if is_extension(plain.dtype):
        bits = torch.from_numpy(plain.view(signed(plain.itemsize)))
        return bits.view(getattr(torch, plain.dtype.name)).detach()
    return torch.from_numpy(plain)


def _contiguous(found: Array) -> Tensor:
    return as_tensor(found if found.flags.c_contiguous or not found.shape else found.copy("C"))


@lru_cache(256)
def _in_numpys_terms(strides: tuple[int, ...], torch_type: torch.dtype) -> tuple[tuple[int, ...], DType]:
    dtype = numpy_type(torch_type)
    return byte_strides(strides, dtype), dtype


def run(request: Request, x: object, where: object, outs: Outs, weights: object = None) -> list[Tensor]:
    if isinstance(x, Tensor) and where is None and outs is None and weights is None:
        # The caller has checked the tensor. Checking it again would be much of a small call.
        x = view = memory_of(x, *_in_numpys_terms(x.stride(), x.dtype), "x")
        if request.leading is None and type(request.scope) is Slices:
            run_plain = array.prepare_plain(request, (view.shape, view.strides, view.dtype))
            return [_contiguous(part) for part in run_plain(view)]
    views = outs and [as_arrays(out, out_name(outs, number)) for number, out in enumerate(outs)]
    found = array.run(request, as_arrays(x, "x"), where, views, as_arrays(weights, "weights"))
    if outs:
        return list(outs)
    if request.statistic.leading_replaces_dim:  # `run_on` moves that axis, and makes the result contiguous then.
        return [as_tensor(part) for part in found]
    return [_contiguous(part) for part in found]


def at_ranks(x: Tensor, ranks: Tensor, dim: int, where: Tensor | None) -> Tensor:
    operand = operand_of(view_of_tensor(x, "x"), where, dim)
    plan = plan_for(request_for(KTHVALUE, dim, True, k=1), operand)
    assert isinstance(plan, KthPlan)
    return as_tensor(plan.indices_at(operand, view_of_tensor(ranks, "ranks")))


def partadd(a: object, b: object, out: Tensor | None) -> Tensor:
    found = on_arrays(as_arrays(a, "a"), as_arrays(b, "b"), as_arrays(out, "out"))
    return as_tensor(found) if out is None else out
