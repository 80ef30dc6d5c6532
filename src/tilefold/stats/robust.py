"""Statistics that outliers hardly move. They always skip NaN, and compute in float64."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from tilefold.core.arguments import as_index, as_number
from tilefold.core.gradient import Gradient
from tilefold.core.methods import Robust
from tilefold.core.quantiles import as_decimal
from tilefold.core.statistic import Option, Output, Scale, Statistic
from tilefold.interrupts import load
from tilefold.stats import rank_gradients
from tilefold.stats.common import COUNTS, FILL_VALUE, like_a_mean

A = TypeVar("A")


class Clipped(NamedTuple, Generic[A]):
    """The statistics of the elements from `lower` to `upper`."""

    mean: A
    median: A
    std: A
    count: A  # type: ignore[assignment]
    lower: A
    upper: A


def _as_real(name: str, is_allowed: Callable[[float], bool], allowed: str, given: object) -> float:
    number = as_number(given, name)
    is_a_float = abs(number) <= 1e308 or abs(number) == math.inf  # Python's integers have no limit
    if not (is_a_float and is_allowed(number)):
        raise ValueError(f"{name} is {given!r}; it must be {allowed}")
    return number * 1.0


def _as_sigmas(given: object) -> tuple[float, float]:
    is_several = isinstance(given, tuple | list) or (
        not isinstance(given, int | float) and getattr(given, "ndim", 0) == 1
    )
    pair = list(given) if is_several else [given, given]  # type: ignore[call-overload]
    if len(pair) != 2:
        raise ValueError(f"sigma is {given!r}; it must be a number, or a pair (lower, upper)")
    lower, upper = (_as_real("sigma", lambda sigma: sigma >= 0, "0 or more", one) for one in pair)
    return lower, upper


def _as_maxiters(given: object) -> int | None:
    if given is not None and as_index(given, "maxiters") < 1:
        raise ValueError(f"maxiters is {given}; it must be 1 or more, or None for no limit")
    return None if given is None else as_index(given)


def _choice(name: str, *choices: str) -> Option:
    def parse(given: object) -> str:
        if not isinstance(given, str) or given.lower() not in choices:
            raise ValueError(f"{name} is {given!r}; it must be {' or '.join(map(repr, choices))}")
        return given.lower()

    return Option(name, str, choices[0], parse, f"Each pass takes the {' or '.join(choices)} of what is left.")


def _lazily(name: str) -> Callable[..., Any]:
    """Stand in for a function of robust_forms.py, which imports most of the engine and so waits for the first call."""
    return lambda *arguments: getattr(load("tilefold.stats.robust_forms"), name)(*arguments)


def _located(name: str) -> Output:
    return Output(like_a_mean, math.nan, Scale.SAME_RANGE, name)


def _in_units(name: str) -> Output:
    return Output(like_a_mean, math.nan, Scale.SAME_UNIT, name)


_SCALE = partial(_as_real, "scale", lambda scale: 0 < scale < math.inf, "finite and positive")


def _as_proportion(given: object) -> float:
    return _as_real("proportion", lambda share: 0 <= share < 0.5, "at least 0, and under 0.5", as_decimal(given))


MAD = Statistic(
    "mad",
    "The median of the distances from the median",
    Robust(_lazily("mad_of_columns"), _lazily("mad_by_passes"), _lazily("mad_in_windows")),
    (_in_units("values"),),
    (Option("scale", float, 1.0, _SCALE, "Multiplies it; 1.4826 estimates a standard deviation."), FILL_VALUE),
    fixed={"skipna": True},
    takes_na_as_nan=True,
    gradient=Gradient(rank_gradients.of_mad, by_rank=True),
)
TRIMMED_MEAN = Statistic(
    "trimmed_mean",
    "The mean without the lowest and the highest elements",
    Robust(
        _lazily("trimmed_of_columns"),
        _lazily("trimmed_by_passes"),
        _lazily("trimmed_in_windows"),
        takes_few_passes=True,
    ),
    (_located("values"),),
    (
        Option("proportion", float, None, _as_proportion, "The share to drop from each end.", is_required=True),
        FILL_VALUE,
    ),
    fixed={"skipna": True},
    takes_na_as_nan=True,
    gradient=Gradient(rank_gradients.of_trimmed_mean, by_rank=True),
)
SIGMA_CLIPPED = Statistic(
    "sigma_clipped",
    "The mean, median and standard deviation after rejecting outliers",
    Robust(
        _lazily("clipped_of_columns"),
        _lazily("clipped_by_passes"),
        order=(0, 1, 2, 5, 3, 4),
        roundings=("nearest", "nearest", "nearest", "up", "down"),
    ),
    (_located("mean"), _located("median"), _in_units("std"), COUNTS, _in_units("lower"), _in_units("upper")),
    (
        Option("sigma", tuple, 3.0, _as_sigmas, "How many spreads to keep to each side, such as 3 or 4,2.5."),
        Option("maxiters", int, 5, _as_maxiters, "The most passes, or none."),
        _choice("center", "median", "mean"),
        _choice("spread", "std", "mad"),
    ),
    fixed={"skipna": True},
    takes_dtype=False,
    takes_na_as_nan=True,
    result_tuple=Clipped,
)
