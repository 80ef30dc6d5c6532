"""The variance and the standard deviation."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

from tilefold.core.arguments import as_number
from tilefold.core.call import Call
from tilefold.core.gradient import Backward, Gradient
from tilefold.core.methods import Folding
from tilefold.core.statistic import Option, Output, Scale, Statistic
from tilefold.cpu.fold import moments
from tilefold.stats.common import FILL_VALUE, SKIPNA, float64_bits, like_a_mean

if TYPE_CHECKING:
    from torch import Tensor


def _as_ddof(given: object) -> float:
    ddof = as_number(given, "ddof")
    if not abs(ddof) < 2**63:
        raise ValueError(f"ddof must be a finite number, usually 0 or 1, not {given!r}")
    return ddof + 0.0


def _ddof_bits(call: Call) -> int:
    return float64_bits(call.options["ddof"])


def _quarter_gradient_of_variance(back: Backward) -> Tensor:
    deviations = back.values.double() / 2  # so that no difference overflows
    for _ in range(2):  # the second round removes what the mean's rounding left
        deviations = deviations - back.reduce("mean", deviations, where=back.used).where(back.counts > 0, 0)
    freedom = back.counts.double() - back.options["ddof"]
    return deviations / freedom.where(freedom > 0, math.nan).where(back.counts > 0, 1)


def _gradient_of_std(back: Backward) -> Tensor:
    """0 for a constant slice, as in torch.std."""
    std = back.reduce("std", back.values, dtype="float64", where=back.used, ddof=back.options["ddof"])
    return 2 * back.slope * (_quarter_gradient_of_variance(back) / std.where((std != 0) & (back.counts > 0), 1))


_DDOF = Option("ddof", float, 0.0, _as_ddof, "Divide by the number of elements less this.")

VAR = Statistic(
    "var",
    "The variance",
    Folding(partial(moments.recipe, moments.variance), parameter=_ddof_bits),
    (Output(like_a_mean, math.nan, Scale.OTHER_UNIT),),
    (_DDOF, SKIPNA, FILL_VALUE),
    gradient=Gradient(lambda back: 4 * back.slope * _quarter_gradient_of_variance(back)),
)
STD = Statistic(
    "std",
    "The standard deviation",
    Folding(partial(moments.recipe, moments.standard_deviation), parameter=_ddof_bits),
    (Output(like_a_mean, math.nan, Scale.SAME_UNIT),),
    (_DDOF, SKIPNA, FILL_VALUE),
    gradient=Gradient(_gradient_of_std),
)
