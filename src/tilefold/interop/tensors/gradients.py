"""Gradients, written in differentiable operations so that higher derivatives work too."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tilefold.modes import ReduceMode

NEEDS_VALUES = set(ReduceMode) - {ReduceMode.SUM, ReduceMode.MEAN}


def _spread(result: Tensor, x: Tensor, axes: Sequence[int]) -> Tensor:
    return result.reshape([1 if axis in axes else size for axis, size in enumerate(x.shape)])


def _scaled(x: Tensor, exponent: Tensor) -> Tensor:
    half = (exponent.clamp(-2040, 2040) / 2).floor()
    return x * half.exp2() * (exponent.clamp(-2040, 2040) - half).exp2()


def _product_of_the_others(x: Tensor, axes: Sequence[int]) -> Tensor:
    """With no division, so that zeros need no special case. Powers of two keep each running product near 1."""
    last = list(range(x.ndim - len(axes), x.ndim))
    moved = x.double().movedim(list(axes), last)
    rows = moved.flatten(last[0])
    levels = rows.detach().abs().log2().nan_to_num(0, 0, 0).cumsum(-1).round()
    steps = levels.diff(prepend=torch.zeros_like(levels[..., :1]))
    rows = _scaled(rows, -steps)

    def before(rows: Tensor) -> Tensor:
        return torch.cat([torch.ones_like(rows[..., :1]), rows[..., :-1]], -1).cumprod(-1)

    others = _scaled(before(rows) * before(rows.flip(-1)).flip(-1), levels[..., -1:] - steps)
    return others.reshape(moved.shape).movedim(last, list(axes))


def of_reduction(
    mode: ReduceMode, grad: Tensor, x: Tensor, axes: list[int], where: Tensor | None, skipna: bool, initial: Any
) -> Tensor:
    def again(name: str, values: Tensor, **options: Any) -> Any:
        return getattr(torch.ops.tilefold, name)(values, axes, True, **options)

    wide = torch.promote_types(torch.promote_types(x.dtype, grad.dtype), torch.float32)
    used = where
    if skipna:
        used = ~x.isnan() if used is None else used & ~x.isnan()
    values = x if used is None else torch.where(used, x, 1)  # a hidden NaN must not reach any derivative
    slope = _spread(grad, x, axes).to(wide)
    if mode == ReduceMode.MEAN:
        shown = x.new_ones((), dtype=torch.bool) if used is None else used
        slope = slope / (
            again("sum", shown.expand(x.shape)).clamp(min=1)
            if used is not None
            else max(1, x.numel() // max(1, grad.numel()))
        )
    elif mode == ReduceMode.SUMSQUARE:
        slope = 2 * slope * values
    elif mode == ReduceMode.ASUM:
        slope = slope * values.sign()
    elif mode == ReduceMode.L2NORM:
        norm = again("l2norm", values, dtype=torch.float64, where=used)
        slope = slope * (values / torch.where(norm == 0, 1, norm))
    elif mode == ReduceMode.PROD and axes:
        slope = slope * _product_of_the_others(values, axes)
    elif mode in (ReduceMode.MAX, ReduceMode.MIN):  # ties share it, as in torch.amax
        best = again(mode.name.lower(), x.detach(), where=where, skipna=skipna, initial=initial)
        wins = (x == best) | (x.isnan() & best.isnan())
        used = wins if used is None else used & wins
        slope = slope / again("sum", used).clamp(min=1)
    return (slope if used is None else torch.where(used, slope, 0)).to(x.dtype).expand(x.shape)


def of_median(grad: Tensor, x: Tensor, dim: int, indices: Tensor, where: Tensor | None) -> Tensor:
    if x.ndim:
        axes = [dim % x.ndim]
        grad = grad.new_zeros(x.shape).scatter(dim, _spread(indices, x, axes), _spread(grad, x, axes))
    return grad if where is None else torch.where(where, grad, 0)
