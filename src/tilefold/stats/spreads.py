"""The variance and the standard deviation."""

import math
from functools import partial

from tilefold.core.arguments import as_number
from tilefold.core.call import Call
from tilefold.core.gradient import Gradient
from tilefold.core.methods import Folding, GpuFold
from tilefold.core.statistic import Option, Output, Scale, Statistic
from tilefold.cpu.fold import moments
from tilefold.stats import gradients
from tilefold.stats.common import FILL_VALUE, SKIPNA, float64_bits, like_a_mean


def _as_ddof(given: object) -> float:
    ddof = as_number(given, "ddof")
    if not abs(ddof) < 2**63:
        raise ValueError(f"ddof must be a finite number, usually 0 or 1, not {given!r}")
    return ddof + 0.0  # Unlike `float`, this leaves a number that PyTorch traces symbolic.


def _ddof_bits(call: Call) -> int:
    return float64_bits(call.options["ddof"])


_DDOF = Option("ddof", kind=float, default=0.0, parse=_as_ddof, summary="Divide by the number of elements less this.")

VAR = Statistic(
    "var",
    "The variance",
    method=Folding(partial(moments.recipe, moments.variance), parameter=_ddof_bits, on_gpu=GpuFold("moments")),
    outputs=(Output(like_a_mean, of_nothing=math.nan, scale=Scale.OTHER_UNIT),),
    options=(_DDOF, SKIPNA, FILL_VALUE),
    gradient=Gradient(gradients.of_variance),
)
STD = Statistic(
    "std",
    "The standard deviation",
    method=Folding(
        partial(moments.recipe, moments.standard_deviation),
        parameter=_ddof_bits,
        on_gpu=GpuFold("moments", ending="root"),
    ),
    outputs=(Output(like_a_mean, of_nothing=math.nan, scale=Scale.SAME_UNIT),),
    options=(_DDOF, SKIPNA, FILL_VALUE),
    gradient=Gradient(gradients.of_standard_deviation),
)
