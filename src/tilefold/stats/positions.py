"""Statistics that tell where elements lie: `argmax`, `argmin`, `kthvalue` and `topk`."""

import math
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from tilefold.core.arguments import as_count
from tilefold.core.call import Call
from tilefold.core.gradient import Gradient
from tilefold.core.methods import Folding, GpuFold, KthRank, TopRanks
from tilefold.core.statistic import Numbers, Option, Output, Scale, Statistic
from tilefold.cpu.fold import positions
from tilefold.stats import rank_gradients
from tilefold.stats.common import FILL_VALUE, SKIPNA, an_element, int64

A = TypeVar("A")

_INDICES = Output(int64, of_nothing=-1, scale=Scale.INDEX, name="indices")
_SELECTED = Output(an_element, of_nothing=math.nan, scale=Scale.SAME_RANGE), _INDICES
_TO_THE_INDICES = Gradient(rank_gradients.to_the_indices, reads="indices", by_rank=True)


class Selected(NamedTuple, Generic[A]):
    """Some elements of each slice, and where they lie in it."""

    values: A
    indices: A


def _as_k(least: int, given: object) -> int:
    if (k := as_count(given, "k")) < least:
        raise ValueError(f"k is {k}; it must be from {least} to the length of dim")
    return k


def _check_k(k: int, call: Call) -> None:
    if k > call.length:
        raise ValueError(f"k is {k}; it must be at most {call.length}, the length of dim in shape {call.input_shape}")


def _as_leading_k(given: object) -> Numbers:
    """Make `k` the length of the result's leading axis. That axis needs no values."""
    return Numbers(shape=(_as_k(0, given),), flat=())


def _check_leading_k(k: Numbers, call: Call) -> None:
    _check_k(k.shape[0], call)


def _position(name: str, largest: bool) -> Statistic:
    return Statistic(
        name,
        f"The index of the first {'largest' if largest else 'smallest'} element",
        method=Folding(
            partial(positions.recipe, largest), on_gpu=GpuFold("first largest" if largest else "first smallest")
        ),
        outputs=(_INDICES,),
        options=(SKIPNA,),
        takes_dtype=False,
        takes_na_as_nan=True,
        needs_elements=True,
    )


ARGMAX = _position("argmax", largest=True)
ARGMIN = _position("argmin", largest=False)
KTHVALUE = Statistic(
    "kthvalue",
    "The k-th smallest element and its index, with NaN last",
    method=KthRank(),
    outputs=_SELECTED,
    options=(
        Option(
            "k",
            kind=int,
            default=None,
            parse=partial(_as_k, 1),
            summary="1 is the smallest.",
            check=_check_k,
            is_required=True,
        ),
        FILL_VALUE,
    ),
    takes_dim=True,
    takes_dtype=False,
    takes_na_as_nan=True,
    result_tuple=Selected,
    gradient=_TO_THE_INDICES,
)
TOPK = Statistic(
    "topk",
    "The k largest elements, in order, and their indices",
    method=TopRanks(),
    outputs=_SELECTED,
    options=(
        Option("largest", kind=bool, default=True, parse=bool, summary="Take the largest, and not the smallest."),
        FILL_VALUE,
    ),
    leading=Option(
        "k",
        kind=int,
        default=None,
        parse=_as_leading_k,
        summary="How many.",
        check=_check_leading_k,
        is_required=True,
    ),
    takes_dim=True,
    leading_replaces_dim=True,
    takes_dtype=False,
    takes_na_as_nan=True,
    result_tuple=Selected,
    gradient=_TO_THE_INDICES,
)
