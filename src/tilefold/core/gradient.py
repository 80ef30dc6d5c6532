"""What a statistic's gradient rule is given. Rules use only differentiable operations, so higher derivatives work."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from tilefold.core.statistic import Options

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Backward:
    """The tensors and operations that a rule works with.

    Every tensor has all the input's axes. One that a rule changes in place must depend on `slope`, for `vmap`.
    """

    x: Tensor
    slope: Tensor  # the gradient of the result, in float32 at least
    where: Tensor | None
    hides_nan: bool
    axes: list[int]
    options: Options
    operator: Callable[..., Tensor]  # (a statistic's name, a tensor, axes, its options), which keeps the axes
    at_ranks: Callable[..., Tensor]  # (a tensor, ranks, an axis, where): their indices in a stable sort, with NaN last
    scatter: Callable[..., Tensor]  # (values, their indices or -1 for none, an axis, its length): added to zeros
    indices: Tensor | None = None
    weights: Tensor | None = None
    q: Tensor | None = None  # in float64; the quantiles lie along the reduced axis, as they do in `slope`

    def reduce(self, name: str, values: Tensor, **options: object) -> Tensor:
        """Compute a statistic over the call's axes, and keep them."""
        return self.operator(name, values, self.axes, **options)

    @cached_property
    def used(self) -> Tensor | None:
        """Which elements went into the result; None for all."""
        if not self.hides_nan:
            return self.where
        return ~self.x.isnan() if self.where is None else self.where & ~self.x.isnan()

    @cached_property
    def values(self) -> Tensor:
        """`x`, with no hidden NaN that could reach a derivative."""
        return self.x if self.used is None else self.x.where(self.used, 1)

    def count(self, flags: Tensor | None) -> Tensor:
        """Count the true flags in each slice. With None, count all its elements."""
        if flags is None:
            return self.x.new_ones([1] * self.x.ndim).long() * math.prod(self.x.shape[axis] for axis in self.axes)
        return self.reduce("sum", flags.expand(self.x.shape))

    @cached_property
    def counts(self) -> Tensor:
        return self.count(self.used)


class Gradient(NamedTuple):
    """How autograd differentiates a statistic."""

    rule: Callable[[Backward], Tensor]  # gives the gradient of the input
    reads: Literal["shape", "values", "indices"] = "values"  # No more than this is kept for the rule.
    # The rule then sees each slice along one axis, and itself gives 0 to the elements that were not used.
    by_rank: bool = False
    of_weights: Callable[[Backward], Tensor] | None = None
