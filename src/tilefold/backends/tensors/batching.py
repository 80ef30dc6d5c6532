"""The operators under `vmap`: the batch becomes one more axis that is kept, so there is one call."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from tilefold.backends.tensors.schemas import NAMES, Arguments, as_returned, call_operator, for_rank, unpack
from tilefold.core.corners import larger_first
from tilefold.core.operands import check_broadcasts
from tilefold.core.statistic import Statistic
from tilefold.core.weights import Axes, laid_along, weighted_axes


class BatchInfo(Protocol):
    """What `vmap` tells a rule. A rule returns its results, and the dimension of the batch in each."""

    batch_size: int


def _batch_first(tensor: Tensor, dim: int | None, size: int) -> Tensor:
    """Move the batch's dimension to the front. A tensor that has none is the same for every item."""
    return tensor.expand(size, *tensor.shape) if dim is None else tensor.movedim(dim, 0)


def _aligned(name: str, tensor: Tensor | None, dim: int | None, x: Tensor, weighted: Axes = None) -> Tensor | None:
    """Lay out a mask or weights to broadcast to `x`, whose batch is first, as each item does to its item of `x`."""
    if tensor is None:
        return None
    items = tensor[None] if dim is None else tensor.movedim(dim, 0)
    if along := weighted_axes(items.shape[1:], x.shape[1:], weighted):
        return laid_along(items, [0, *(axis + 1 for axis in along)], x.ndim)
    check_broadcasts(name, items.shape[1:], x.shape[1:])
    return items[(slice(None), *[None] * (x.ndim - items.ndim))]


def _over_q(size: int, given: Arguments, dims: dict[str, int | None]) -> tuple[Tensor, int]:
    """Serve a batch in which each item has its own `q`."""
    assert given.q is not None
    q = given.q.movedim(dims["q"], 0)
    if dims["x"] is None and dims.get("where") is None:
        return call_operator(given._replace(q=q))[0], 0
    x = _batch_first(given.x, dims["x"], size)  # each item has its own q, so there is no work to share
    if size == 0:
        item = given._replace(x=x.new_zeros(x.shape[1:]), where=None, q=q.new_zeros(q.shape[1:]))
        return call_operator(item)[0][None][:0], 0
    wheres = [None] * size if given.where is None else _batch_first(given.where, dims["where"], size)
    items = zip(x, wheres, q, strict=True)
    return torch.stack([call_operator(given._replace(x=x, where=where, q=q))[0] for x, where, q in items]), 0


def of_statistic(
    statistic: Statistic, info: BatchInfo, in_dims: Sequence[int | None], *arguments: object
) -> tuple[object, object]:
    dims = dict(zip(NAMES[statistic.name], in_dims, strict=False))
    given = unpack(statistic, arguments)
    if dims.get("q") is not None:
        return _over_q(info.batch_size, given, dims)
    x = _batch_first(given.x, dims["x"], info.batch_size)
    where = _aligned("where", given.where, dims.get("where"), x)
    request = for_rank(given.request, x.ndim - 1)
    weights = _aligned("weights", given.weights, dims.get("weights"), x, request.axis)
    axes = tuple(axis + 1 for axis in request.axes(x.ndim - 1))
    is_scalar = x.ndim == 1
    if is_scalar:  # Each item becomes a slice of length 1.
        x, where, weights = (None if tensor is None else tensor[:, None] for tensor in (x, where, weights))
        request = request._replace(keepdims=False)
        axes = (1,)
    request = request._replace(axis=axes[0] if statistic.takes_dim else axes)
    found = call_operator(Arguments(request, x, where, weights, given.q))
    if is_scalar and statistic.leading_replaces_dim:
        found = [part.squeeze(1) for part in found]
    batch_dim = 0 if given.q is None else given.q.ndim  # The axes of `q` come first.
    return as_returned(found), as_returned([batch_dim] * len(found))


def of_partadd(info: BatchInfo, in_dims: Sequence[int | None], a: Tensor, b: Tensor) -> tuple[Tensor, int]:
    a = _batch_first(a, in_dims[0], info.batch_size)
    b = _batch_first(b, in_dims[1], info.batch_size)
    larger_first(*(x.new_empty(x.shape[1:], device="meta") for x in (a, b)))  # the batch must not pass for rows
    return torch.ops.tilefold.partadd(a, b), 0


def of_at_ranks(
    info: BatchInfo, in_dims: Sequence[int | None], x: Tensor, ranks: Tensor, dim: int, where: Tensor | None
) -> tuple[Tensor, int]:
    x = _batch_first(x, in_dims[0], info.batch_size)
    ranks = _batch_first(ranks, in_dims[1], info.batch_size)
    return torch.ops.tilefold._at_ranks(x, ranks, dim + 1, _aligned("where", where, in_dims[3], x)), 0


def of_scatter(
    info: BatchInfo, in_dims: Sequence[int | None], values: Tensor, indices: Tensor, dim: int, length: int
) -> tuple[Tensor, int]:
    values = _batch_first(values, in_dims[0], info.batch_size)
    return torch.ops.tilefold._scatter(values, _batch_first(indices, in_dims[1], info.batch_size), dim + 1, length), 0
