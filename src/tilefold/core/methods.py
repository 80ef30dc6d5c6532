"""The ways to compute a statistic. A backend has a rule for each kind, or refuses it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from tilefold.core.call import Call
from tilefold.core.elements import element_bits
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.fold.sums import Term
from tilefold.dtypes import DType

T = TypeVar("T")


class GpuFold(NamedTuple):
    fold: Literal["count", "largest", "smallest", "product", "sum"]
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
        return self.recipe(Need(call.source, call.dtypes[0], call.wraps, call.skips_nan, careful))

    def neutral_bits(self, call: Call) -> int | None:
        if self.neutral is None:
            return None
        return element_bits(float("nan") if call.skips_nan else self.neutral(call.source), call.source, "neutral")


@dataclass(frozen=True)
class Ranking:
    """Finds the elements of a few ranks. Across chunks, they can be searched for in several passes."""

    on_gpu: bool = False


Method: TypeAlias = Counting | Folding | Ranking


def method_of(call: Call, kind: type[T]) -> T:
    method = call.statistic.method
    if not isinstance(method, kind):
        raise TypeError(f"{call.statistic} is computed by {type(method).__name__}, not by {kind.__name__}")
    return method
