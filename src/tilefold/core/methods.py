"""The ways to compute a statistic. A backend has a rule for each kind, or refuses it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, TypeVar

from tilefold.core.call import Call
from tilefold.core.elements import element_bits
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.fold.sums import Term
from tilefold.cpu.simd.floats import Rounding
from tilefold.dtypes import Array, DType, is_float

if TYPE_CHECKING:
    from tilefold.cpu.robust.columns import Options
    from tilefold.cpu.robust.long import Passes

T = TypeVar("T")


class GpuFold(NamedTuple):
    fold: Literal["count", "largest", "smallest", "first largest", "first smallest", "moments", "product", "sum"]
    term: Term = "plain"
    ending: Literal["convert", "mean", "root"] = "convert"


@dataclass(frozen=True)
class Counting:
    """Reads the data only to find NaN. The counts of chunks add up."""


@dataclass(frozen=True)
class Folding:
    """Accumulates in one pass. The totals of chunks merge with no loss."""

    recipe: Callable[[Need], Recipe]
    # An element that changes no total, to stand in for hidden ones. With none, the kernels read the masks' bits.
    neutral: Callable[[DType], float] | None = None
    parameter: Callable[[Call], int] = lambda call: 0  # a word for the ending
    needs_counts: bool = False  # whether the ending has to be told how many elements a mask left
    on_gpu: GpuFold | None = None

    def recipe_for(self, call: Call, careful: bool = False) -> Recipe:
        result = call.dtypes[0]
        surely_fits = not (is_float(result) or call.saturates or call.can_overflow)
        recipe = self.recipe(Need(call.source, result, surely_fits, call.skips_nan, careful))
        return recipe._replace(checks_fit=call.can_overflow)

    def neutral_bits(self, call: Call) -> int | None:
        if self.neutral is None:
            return None
        return element_bits(float("nan") if call.skips_nan else self.neutral(call.source), call.source, "neutral")


@dataclass(frozen=True)
class Ranking:
    """Finds the elements of a few ranks. Across chunks, they can be searched for in several passes."""


@dataclass(frozen=True)
class KthRank:
    """Finds the element of rank `k`, with NaN last, and its index."""


@dataclass(frozen=True)
class TopRanks:
    """Finds the `k` largest or smallest elements, and their indices."""


@dataclass(frozen=True)
class Robust:
    """Works on whole slices in order. Either form gives some values, and then the count of the elements in them."""

    of_columns: Callable[[Call], tuple[int, Options]]  # for short slices: a kernel of cpu/robust/lanes.py, its options
    by_passes: Callable[[Call, Passes, Sequence[Array]], list[Array]]
    roundings: tuple[Rounding, ...] = ("nearest",)  # of each value, from float64 to its type
    order: tuple[int, ...] = (0,)  # which of those results each output is
    takes_few_passes: bool = False  # so that they beat sorting on slices of a few KiB

    @property
    def values(self) -> int:
        return len(self.roundings)


Method: TypeAlias = Counting | Folding | Ranking | KthRank | TopRanks | Robust


def method_of(call: Call, kind: type[T]) -> T:
    method = call.statistic.method
    if not isinstance(method, kind):
        raise TypeError(f"{call.statistic} is computed by {type(method).__name__}, not by {kind.__name__}")
    return method
