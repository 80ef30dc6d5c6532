"""The gradient rules of the folds, where they are too long to stand in a declaration."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tilefold.core.gradient import Backward

if TYPE_CHECKING:
    from torch import Tensor


def _shared(back: Backward, candidates: Tensor, best: Tensor) -> Tensor:
    """Share the gradient evenly among the candidates that equal the best, as `torch.amax` does."""
    wins = (candidates == best) | (candidates.isnan() & best.isnan())
    wins = wins if back.used is None else wins & back.used
    return (back.slope / back.count(wins).clamp(min=1)).where(wins, 0)


def of_extreme(name: str, back: Backward) -> Tensor:
    best = back.reduce(name, back.x.detach(), where=back.used, **{**back.options, "fill_value": None})
    return _shared(back, back.x, best)


def of_largest_magnitude(back: Backward) -> Tensor:
    x = back.x.detach()
    best = back.reduce("absmax", x, where=back.used)
    return _shared(back, x.abs(), best) * x.nan_to_num(1).sign()


def _near_inverse(size: Tensor, slope: Tensor) -> Tensor:
    """Give a power of two near `1 / size`, in the slope's type.

    Scaling by it is exact, and keeps what follows far from overflow.
    """
    most = 1022 if slope.element_size() == 8 else 126  # Both 2**most and its inverse are normal numbers.
    exponent = size.detach().log2().nan_to_num(nan=0, posinf=most, neginf=0).floor().clamp(-most, most)
    return slope.new_zeros(slope.shape) + (-exponent).exp2().to(slope.dtype)


def _quotient(top: Tensor, bottom: Tensor, is_defined: Tensor) -> Tensor:
    """Divide. Where the quotient is not defined, it and its derivatives are 0."""
    return (top / bottom.where(is_defined, 1)).where(is_defined, 0)


def _can_overflow(back: Backward) -> bool:
    """Tell whether a norm or a spread may leave float64's range, so that it must be found again after scaling."""
    return bool(back.x.element_size() == 8)


def of_norm(back: Backward) -> Tensor:
    norm = back.reduce("l2norm", back.values, dtype="float64", where=back.used)
    scale = _near_inverse(norm, back.slope)
    if _can_overflow(back):
        scaled = back.values * scale
        scaled_norm = back.reduce("l2norm", scaled, where=back.used)
        return scaled * _quotient(back.slope, scaled_norm, norm != 0)
    return (back.values * scale).mul_(_quotient(back.slope, norm * scale, norm != 0).to(scale.dtype))


def _mean(back: Backward, values: Tensor) -> Tensor:
    return back.reduce("mean", values, dtype=back.slope.dtype, where=back.used, fill_value=0)


def _scaled_deviations(back: Backward, mean: Tensor, scale: Tensor) -> Tensor:
    deviations = (-mean * scale).addcmul(back.values, scale)
    return deviations.sub_(_mean(back, deviations))  # what the rounding of `mean` left


def _freedom(back: Backward) -> Tensor:
    freedom: Tensor = back.counts.double() - back.options["ddof"]
    return freedom


def of_variance(back: Backward) -> Tensor:
    mean = _mean(back, back.x.detach())
    scale = _near_inverse(1 + (mean.abs() > 1).double(), back.slope)  # halves, where a difference might overflow
    freedom = _freedom(back)
    factor = _quotient(back.slope, freedom * scale / 2, freedom > 0)
    return _scaled_deviations(back, mean, scale).mul_(factor.to(scale.dtype))


def of_standard_deviation(back: Backward) -> Tensor:
    """The gradient of a constant slice is 0, as in `torch.std`."""

    def std_of(values: Tensor) -> Tensor:
        return back.reduce("std", values, dtype="float64", where=back.used, ddof=back.options["ddof"], fill_value=0)

    std = std_of(back.values)
    scale = _near_inverse(std, back.slope)
    scaled_std = std_of(back.values * scale) if _can_overflow(back) else std * scale
    freedom = _freedom(back)
    factor = _quotient(back.slope, freedom * scaled_std, (freedom > 0) & (std != 0))
    return _scaled_deviations(back, _mean(back, back.x.detach()), scale).mul_(factor.to(scale.dtype))


def _used_weights(back: Backward) -> Tensor:
    assert back.weights is not None
    return back.weights.double() if back.used is None else back.weights.double().where(back.used, 0)


def _scaled_total(back: Backward, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Give a power of two for each slice, and the sum of its weights times that. The plain sum may overflow."""
    shape = [(back.x if axis in back.axes else weights).shape[axis] for axis in range(weights.ndim)]
    largest = back.reduce("absmax", weights.detach().expand(shape))
    scale = _near_inverse(largest, largest)
    return scale, back.reduce("sum", (weights * scale).expand(shape))


def of_average(back: Backward) -> Tensor:
    weights = _used_weights(back)
    scale, total = _scaled_total(back, weights)
    return back.slope * _quotient(weights * scale, total, total != 0).to(back.slope.dtype)


def of_average_in_weights(back: Backward) -> Tensor:
    weights = _used_weights(back)
    scale, total = _scaled_total(back, weights)
    average = back.reduce("average", back.values, weights=weights, dtype="float64", where=back.used, fill_value=0)
    # An infinity or a NaN that a weight of 0 hides must not reach a derivative.
    counts = back.values.isfinite() | (weights != 0)
    deviations = (back.values.where(counts, 0) - average.where(total != 0, 0)).where(counts, 0)
    return _quotient(back.slope, total, total != 0) * (deviations * scale)


def of_product(back: Backward) -> Tensor:
    import torch

    x = back.values
    if not back.axes:
        return back.slope
    if torch.is_grad_enabled() or x.element_size() == 8:  # a quotient has the wrong derivative at 0, or may overflow
        return back.slope * _product_of_the_others(x, back.axes)
    # An element's gradient is the whole product divided by it. Zeros, infinities and NaN cannot be divided out.
    divides = x.isfinite() & (x != 0)
    whole = back.reduce("prod", x, dtype="float64", where=None)
    of_divisors = back.reduce("prod", x, dtype="float64", where=divides)
    is_alone = back.count(~divides) == 1
    at_special = (back.slope * of_divisors.where(is_alone, whole)).to(back.slope.dtype)
    at_special = at_special.where(is_alone | (x != -math.inf), -at_special)
    return (back.slope * whole / x).to(back.slope.dtype).where(divides, at_special)


def _scaled(x: Tensor, exponent: Tensor) -> Tensor:
    """Multiply by `2**exponent`, in two steps so that each factor is a float64."""
    exponent = exponent.clamp(-2040, 2040)
    half = (exponent / 2).floor()
    return x * half.exp2() * (exponent - half).exp2()


def _product_of_the_others(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Give each element the product of those before it and those after it in its slice.

    There is no division, so zeros need no special case. Powers of two keep each running product near 1.
    """
    from torch.nn.functional import pad

    def shifted(rows: Tensor, first: int) -> Tensor:
        return pad(rows, (1, -1), value=first)

    last = list(range(x.ndim - len(axes), x.ndim))
    moved = x.double().movedim(list(axes), last)
    rows = moved.flatten(last[0])
    levels = rows.detach().abs().log2().nan_to_num(0, 0, 0).cumsum(-1).round()
    steps = levels - shifted(levels, 0)
    rows = _scaled(rows, -steps)
    before = shifted(rows, 1).cumprod(-1)
    after = shifted(rows.flip(-1), 1).cumprod(-1).flip(-1)
    others = _scaled(before * after, steps.sum(-1, keepdim=True) - steps)
    return others.reshape(moved.shape).movedim(last, list(axes))
