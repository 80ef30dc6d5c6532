"""What a statistic's gradient rule is given. Rules use only differentiable operations, so higher derivatives work."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from tilefold.core.statistic import Options

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Backward:
    """Every tensor has all the input's axes."""

    x: Tensor
    slope: Tensor  # the gradient of the result, in float32 at least
    used: Tensor | None  # which elements went into the result; None for all
    indices: Tensor | None
    axes: list[int]
    options: Options
    reduce: Callable[..., Tensor]  # (an operator's name, a tensor, its options), over the same axes

    @property
    def values(self) -> Tensor:
        """`x`, with no hidden NaN that could reach a derivative."""
        return self.x if self.used is None else self.x.where(self.used, 1)

    @property
    def counts(self) -> Tensor:
        if self.used is None:
            return self.x.new_ones(()).long() * math.prod(self.x.shape[axis] for axis in self.axes)
        return self.reduce("sum", self.used.expand(self.x.shape))


class Gradient(NamedTuple):
    rule: Callable[[Backward], Tensor]  # elements that were not used get 0, whatever it gives for them
    reads: Literal["shape", "values", "indices"] = "values"  # no more than this is kept for it
