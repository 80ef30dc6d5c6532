"""Registers `torch.ops.tilefold`: an operator for each statistic, `partadd`, and those that gradients need."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from tilefold.backends.tensors import autograd, batching
from tilefold.backends.tensors.engines import check_one_device, engine_for, new_like, run_on
from tilefold.backends.tensors.schemas import as_returned, schema, unpack
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core.call import reduced_shape, resolve
from tilefold.core.corners import common_type, larger_first
from tilefold.core.foreign import numpy_type
from tilefold.core.operands import check_broadcasts, check_where
from tilefold.core.quantiles import as_quantiles
from tilefold.core.statistic import Statistic
from tilefold.core.weights import laid
from tilefold.stats import STATISTICS

_LIBRARY = torch.library.Library("tilefold", "FRAGMENT")
_MOST_RANKS_SELECTED = 12  # for more, one sort is quicker


def _define(
    name: str,
    signature: str,
    run: Callable[..., object],
    shape: Callable[..., object],
    batched: Callable[..., object],
    derivative: autograd.Derivative | None = None,
    reads_on_the_host: bool = False,
) -> None:
    """Register an operator, with its rules for shapes, for `vmap` and for autograd."""
    tags = [torch.Tag.pt2_compliant_tag]
    if reads_on_the_host:
        tags.append(torch.Tag.cudagraph_unsafe)
    _LIBRARY.define(name + signature, tags=tags)
    _LIBRARY.impl(name, partial(call_uncompiled, run), "CompositeExplicitAutograd")
    operator = getattr(torch.ops.tilefold, name).default
    _LIBRARY.impl(name, partial(call_uncompiled, autograd.dispatch, operator, derivative), "Autograd", with_keyset=True)
    torch.library.register_fake(operator, shape, lib=_LIBRARY)
    torch.library.register_vmap(operator, batched, lib=_LIBRARY)


def _run(statistic: Statistic, *arguments: object) -> Tensor | tuple[Tensor, ...]:
    request, x, where, weights, q = unpack(statistic, arguments)
    request = request if q is None else request._replace(leading=as_quantiles(q.detach().cpu()))
    return as_returned(run_on(engine_for(x, where, weights), request, x, where, None, weights))


def _are_known(*numbers: object) -> bool:
    return not any(isinstance(number, torch.SymInt | torch.SymFloat) for number in numbers)


def _shape(statistic: Statistic, *arguments: object) -> Tensor | tuple[Tensor, ...]:
    """Check what can be checked without the data, and give empty results of the right shapes and types."""
    request, x, where, weights, _ = unpack(statistic, arguments)
    check_one_device(x, where, weights)
    source = numpy_type(x.dtype)
    axes = request.axes(x.ndim)
    leading = request.leading.shape if request.leading else ()
    if _are_known(*x.shape, *leading, *request.values):  # checking a symbolic size would fix it
        resolve(request, x.shape, source)
        if where is not None:
            check_where(numpy_type(where.dtype, "where"), where.shape, x.shape)
        if weights is not None:
            check_broadcasts("weights", laid(weights, x.shape, request.axis).shape, x.shape)
    shape: Sequence[int] = (*leading, *reduced_shape(x.shape, axes, request.keepdims))
    if statistic.leading_replaces_dim and axes:
        shape = [leading[0] if axis in axes else size for axis, size in enumerate(x.shape)]
    elif statistic.leading_replaces_dim and leading[0] == 1:
        shape = ()
    return as_returned([new_like(x, shape, dtype) for dtype in request.result_types(source)])


def _partadd_shape(a: Tensor, b: Tensor) -> Tensor:
    check_one_device(a, b)
    common_type(numpy_type(a.dtype, "a"), numpy_type(b.dtype, "b"))
    return a.new_empty(larger_first(a, b)[0].shape)


def _partadd(a: Tensor, b: Tensor) -> Tensor:
    return engine_for(a, b).partadd(a, b, None).contiguous()


def _at_ranks(x: Tensor, ranks: Tensor, dim: int, where: Tensor | None) -> Tensor:
    """Give the indices that a stable sort of the visible floats puts at each slice's `ranks`, or -1. NaN sorts last."""
    if not x.numel():
        return ranks.new_full(ranks.shape, -1)
    if ranks.shape[dim] <= _MOST_RANKS_SELECTED:
        return engine_for(x, ranks, where).at_ranks(x, ranks, dim, where)
    # CUDA sorts a NaN by its sign, so all are made the same.
    order = x.where(x == x, torch.nan).argsort(dim=dim, stable=True)
    count = x.shape[dim]
    if where is not None:
        # A second stable sort moves the hidden elements to the end.
        hidden = ~where.expand(x.shape).gather(dim, order)
        order = order.gather(dim, hidden.byte().argsort(dim=dim, stable=True))
        count = count - hidden.sum(dim, keepdim=True)
    indices = order.gather(dim, ranks.clamp(0, x.shape[dim] - 1))
    return indices.where((ranks >= 0) & (ranks < count), -1).contiguous()


def _scatter_shape(values: Tensor, indices: Tensor, dim: int, length: int) -> Tensor:
    return values.new_empty(*values.shape[:dim], length, *values.shape[dim + 1 :])


def _scatter(values: Tensor, indices: Tensor, dim: int, length: int) -> Tensor:
    """Add the values to zeros at their indices, skipping those of -1.

    It is an operator of its own, since Inductor can schedule a read of `scatter_add`'s result before the additions.
    """
    zeros = _scatter_shape(values, indices, dim, length).zero_()
    return zeros.scatter_add_(dim, indices.clamp(min=0), values.where(indices >= 0, 0)) if length else zeros


def _decimals(q: Tensor) -> Tensor:
    """Give the float64 numbers that `q` stands for."""
    return torch.tensor(as_quantiles(q.cpu()).flat, dtype=torch.float64, device=q.device).view(q.shape).detach()


for _statistic in STATISTICS.values():
    _define(
        _statistic.name,
        schema(_statistic),
        partial(_run, _statistic),
        partial(_shape, _statistic),
        partial(batching.of_statistic, _statistic),
        None if _statistic.is_discrete else autograd.of_statistic(_statistic),
        reads_on_the_host=_statistic.takes_q,
    )
_define("partadd", "(Tensor a, Tensor b) -> Tensor", _partadd, _partadd_shape, batching.of_partadd, autograd.OF_PARTADD)
_define(
    "_at_ranks",
    "(Tensor x, Tensor ranks, int dim, Tensor? where) -> Tensor",
    _at_ranks,
    lambda x, ranks, dim, where: ranks.new_empty(ranks.shape),
    batching.of_at_ranks,
)
_define(
    "_scatter",
    "(Tensor values, Tensor indices, int dim, SymInt length) -> Tensor",
    _scatter,
    _scatter_shape,
    batching.of_scatter,
    autograd.OF_SCATTER,
)
_define(
    "_copy",
    "(Tensor x) -> Tensor",
    torch.clone,
    torch.empty_like,
    lambda info, dims, x: (torch.ops.tilefold._copy(x), dims[0]),
    autograd.OF_COPY,
)
_define(
    "_decimals",
    "(Tensor q) -> Tensor",
    _decimals,
    lambda q: q.new_empty(q.shape, dtype=torch.float64),
    lambda info, dims, q: (torch.ops.tilefold._decimals(q), dims[0]),
    reads_on_the_host=True,
)
