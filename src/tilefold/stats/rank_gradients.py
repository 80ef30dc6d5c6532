"""The gradient rules of the order statistics. Among ties, they take the elements that a stable sort picks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilefold.core.gradient import Backward

if TYPE_CHECKING:
    from torch import Tensor


def _scattered(back: Backward, indices: Tensor, slopes: Tensor) -> Tensor:
    """Make a gradient that has the slopes at these indices, and is 0 elsewhere. An index of -1 takes none."""
    return back.scatter(slopes, indices, back.axes[0], back.x.shape[back.axes[0]])


def _joined(back: Backward, *parts: Tensor) -> Tensor:
    import torch

    return torch.cat(parts, back.axes[0])


def _count_of_numbers(back: Backward) -> Tensor:
    return back.reduce("count", back.x.detach(), where=back.where)


def _indices_at(back: Backward, values: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Find where two ranks lie in each slice. The two indices are joined along the axis."""
    return back.at_ranks(values.detach(), _joined(back, first, second), back.axes[0], back.where)


def to_the_indices(back: Backward) -> Tensor:
    """Send the gradient to the elements whose indices were returned, unless they were hidden."""
    assert back.indices is not None
    axis = back.axes[0]
    indices = back.indices
    places = indices.clamp(min=0)
    if back.where is not None:
        indices = indices.where(back.where.expand(back.x.shape).gather(axis, places), -1)
    if back.hides_nan:
        indices = indices.where(~back.x.detach().gather(axis, places).isnan(), -1)
    return _scattered(back, indices, back.slope)


def of_quantiles(back: Backward) -> Tensor:
    """Share the gradient between the two neighbours of each quantile. A NaN that spoils the result takes it all."""
    numbers = _count_of_numbers(back)
    count = numbers.clamp(min=1).double()
    q = 0.5 if back.q is None else back.q
    position = back.options["method"].position(count, q, lambda x: x.floor(), lambda x: x.ceil(), lambda x: x.round())
    position = position.clamp(min=0).minimum(count - 1)
    if back.hides_nan:
        position = position.where(numbers > 0, -1)
    else:
        position = position.where(numbers == back.count(back.where), numbers)
    lower = position.floor()
    weight = position.frac()
    if not back.options["method"].interpolates:
        return _scattered(back, back.at_ranks(back.x.detach(), lower.long(), back.axes[0], back.where), back.slope)
    indices = _indices_at(back, back.x, lower.long(), position.ceil().long())
    return _scattered(back, indices, _joined(back, back.slope * (1 - weight), back.slope * weight).to(back.slope.dtype))


def of_mad(back: Backward) -> Tensor:
    """The two middle distances move with their elements, and against the median."""
    x = back.x.detach().double()
    axis = back.axes[0]
    numbers = _count_of_numbers(back)
    ranks = (numbers - 1) // 2, (numbers // 2).where(numbers > 0, -1)
    middles = _indices_at(back, back.x, *ranks)
    deviations = x - back.reduce("nanmedian", x, where=back.where)
    ends = _indices_at(back, deviations.abs(), *ranks)
    shares = deviations.gather(axis, ends.clamp(min=0)).sign() * (back.options["scale"] / 2)
    opposed = (shares.sum(axis, keepdim=True) / -2).expand(shares.shape)
    slopes = back.slope * _joined(back, shares, opposed)
    return _scattered(back, _joined(back, ends, middles), slopes.to(back.slope.dtype))


def of_trimmed_mean(back: Backward) -> Tensor:
    """Share the gradient evenly among the elements that were kept. Positions decide among ties at the two ends."""
    import torch

    x = back.x.detach()
    axis = back.axes[0]
    numbers = _count_of_numbers(back)
    cut = (numbers.double() * back.options["proportion"]).long()
    ends = _indices_at(back, x, cut, numbers - cut - 1).clamp(min=0)
    first, last = ends.chunk(2, axis)
    lowest, highest = x.gather(axis, ends).chunk(2, axis)
    later_axes = [1] * (x.ndim - 1 - axis)
    places = torch.arange(x.shape[axis], device=x.device).view(-1, *later_axes)
    is_past_lowest = (x > lowest) | ((x == lowest) & (places >= first))
    is_before_highest = (x < highest) | ((x == highest) & (places <= last))
    kept = is_past_lowest & is_before_highest
    if back.where is not None:
        kept = kept & back.where
    return (back.slope / (numbers - 2 * cut).clamp(min=1)).where(kept, 0)
