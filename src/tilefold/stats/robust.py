"""Statistics that outliers hardly move. They always skip NaN, and compute in float64."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from tilefold.core.arguments import as_index, as_number
from tilefold.core.gradient import Gradient
from tilefold.core.methods import Robust
from tilefold.core.quantiles import as_decimal
from tilefold.core.statistic import Option, Output, Scale, Statistic
from tilefold.interrupts import load
from tilefold.stats import rank_gradients
from tilefold.stats.common import COUNTS, FILL_VALUE, like_a_mean

A = TypeVar("A")


class _LazyForms:
    """Stands in for robust_forms.py, which imports most of the engine and so waits until one of its forms is called."""

    def __getattr__(self, name: str) -> Callable[..., object]:
        return lambda *arguments: getattr(load("tilefold.stats.robust_forms"), name)(*arguments)


# The type checker sees the module itself, and so checks the name and the signature of each form.
if TYPE_CHECKING:
    from tilefold.stats import robust_forms
else:
    robust_forms = _LazyForms()


class Clipped(NamedTuple, Generic[A]):
    """The statistics of the elements from `lower` to `upper`."""

    mean: A
    median: A
    std: A
    count: A  # type: ignore[assignment]
    lower: A
    upper: A


def _as_real(name: str, is_allowed: Callable[[float], bool], allowed: str, given: object) -> float:
    """Check a number, and give it as a float. `allowed` says in words what `is_allowed` asks."""
    number = as_number(given, name)
    is_a_float = abs(number) <= 1e308 or abs(number) == math.inf  # Python's integers have no limit
    if not (is_a_float and is_allowed(number)):
        raise ValueError(f"{name} is {given!r}; it must be {allowed}")
    return number * 1.0  # Unlike `float`, this leaves a number that PyTorch traces symbolic.


def _as_sigmas(given: object) -> tuple[float, float]:
    """Give the lower and the upper sigma, from one number or a pair."""
    # `torch.compile` cannot look for an attribute of a traced number, so numbers are ruled out first.
    is_several = isinstance(given, tuple | list) or (
        not isinstance(given, int | float) and getattr(given, "ndim", 0) == 1
    )
    pair = list(given) if is_several else [given, given]  # type: ignore[call-overload]
    if len(pair) != 2:
        raise ValueError(f"sigma is {given!r}; it must be a number, or a pair (lower, upper)")
    lower, upper = (_as_real("sigma", lambda sigma: sigma >= 0, "0 or more", one) for one in pair)
    return lower, upper


def _as_maxiters(given: object) -> int | None:
    if given is None:
        return None
    maxiters = as_index(given, "maxiters")
    if maxiters < 1:
        raise ValueError(f"maxiters is {given}; it must be 1 or more, or None for no limit")
    return maxiters


def _choice(name: str, *choices: str) -> Option:
    """Declare an option of clipping that is one of a few words. The first is the default."""

    def parse(given: object) -> str:
        if not isinstance(given, str) or given.lower() not in choices:
            raise ValueError(f"{name} is {given!r}; it must be {' or '.join(map(repr, choices))}")
        return given.lower()

    return Option(
        name,
        kind=str,
        default=choices[0],
        parse=parse,
        summary=f"Each pass takes the {' or '.join(choices)} of what is left.",
    )


def _located(name: str) -> Output:
    return Output(like_a_mean, of_nothing=math.nan, scale=Scale.SAME_RANGE, name=name)


def _in_units(name: str) -> Output:
    return Output(like_a_mean, of_nothing=math.nan, scale=Scale.SAME_UNIT, name=name)


def _as_scale(given: object) -> float:
    return _as_real("scale", lambda scale: 0 < scale < math.inf, "finite and positive", given)


def _as_proportion(given: object) -> float:
    return _as_real("proportion", lambda share: 0 <= share < 0.5, "at least 0, and under 0.5", as_decimal(given))


MAD = Statistic(
    "mad",
    "The median of the distances from the median",
    method=Robust(
        of_columns=robust_forms.mad_of_columns,
        by_passes=robust_forms.mad_by_passes,
        in_windows=robust_forms.mad_in_windows,
    ),
    outputs=(_in_units("values"),),
    options=(
        Option(
            "scale",
            kind=float,
            default=1.0,
            parse=_as_scale,
            summary="Multiplies it; 1.4826 estimates a standard deviation.",
        ),
        FILL_VALUE,
    ),
    fixed={"skipna": True},
    takes_na_as_nan=True,
    gradient=Gradient(rank_gradients.of_mad, by_rank=True),
)
TRIMMED_MEAN = Statistic(
    "trimmed_mean",
    "The mean without the lowest and the highest elements",
    method=Robust(
        of_columns=robust_forms.trimmed_of_columns,
        by_passes=robust_forms.trimmed_by_passes,
        in_windows=robust_forms.trimmed_in_windows,
        takes_few_passes=True,
    ),
    outputs=(_located("values"),),
    options=(
        Option(
            "proportion",
            kind=float,
            default=None,
            parse=_as_proportion,
            summary="The share to drop from each end.",
            is_required=True,
        ),
        FILL_VALUE,
    ),
    fixed={"skipna": True},
    takes_na_as_nan=True,
    gradient=Gradient(rank_gradients.of_trimmed_mean, by_rank=True),
)
SIGMA_CLIPPED = Statistic(
    "sigma_clipped",
    "The mean, median and standard deviation after rejecting outliers",
    method=Robust(
        of_columns=robust_forms.clipped_of_columns,
        by_passes=robust_forms.clipped_by_passes,
        # The forms give the mean, the median, the deviation, the lower and the upper bound, and then the count.
        order=(0, 1, 2, 5, 3, 4),
        roundings=("nearest", "nearest", "nearest", "up", "down"),
    ),
    outputs=(_located("mean"), _located("median"), _in_units("std"), COUNTS, _in_units("lower"), _in_units("upper")),
    options=(
        Option(
            "sigma",
            kind=tuple,
            default=3.0,
            parse=_as_sigmas,
            summary="How many spreads to keep to each side, such as 3 or 4,2.5.",
        ),
        Option("maxiters", kind=int, default=5, parse=_as_maxiters, summary="The most passes, or none."),
        _choice("center", "median", "mean"),
        _choice("spread", "std", "mad"),
    ),
    fixed={"skipna": True, "takes_back": True},
    takes_dtype=False,
    takes_na_as_nan=True,
    result_tuple=Clipped,
)
