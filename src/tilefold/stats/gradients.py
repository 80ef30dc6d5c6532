"""The gradient rules that are too long to stand in a declaration."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tilefold.core.gradient import Backward

if TYPE_CHECKING:
    from torch import Tensor


def of_extreme(name: str, back: Backward) -> Tensor:
    """Ties share it, as in torch.amax."""
    best = back.reduce(name, back.x.detach(), where=back.used, **{**back.options, "fill_value": None})
    wins = (back.x == best) | (back.x.isnan() & best.isnan())
    wins = wins if back.used is None else wins & back.used
    return (back.slope / back.reduce("sum", wins).clamp(min=1)).where(wins, 0)


def of_norm(back: Backward) -> Tensor:
    values = back.values
    norm = back.reduce("l2norm", values, dtype="float64", where=back.used)
    return back.slope * (values / norm.where(norm != 0, 1))


def to_the_index(back: Backward) -> Tensor:
    if not back.axes:
        return back.slope
    return back.slope.new_zeros(back.x.shape).scatter(back.axes[0], back.indices, back.slope)


def of_product(back: Backward) -> Tensor:
    return back.slope * _product_of_the_others(back.values, back.axes) if back.axes else back.slope


def _scaled(x: Tensor, exponent: Tensor) -> Tensor:
    half = (exponent.clamp(-2040, 2040) / 2).floor()
    return x * half.exp2() * (exponent.clamp(-2040, 2040) - half).exp2()


def _product_of_the_others(x: Tensor, axes: Sequence[int]) -> Tensor:
    """With no division, so that zeros need no special case. Powers of two keep each running product near 1."""
    import torch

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
