"""The methods by which statistics are computed. Each states its abilities, and a backend has a rule for each kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, TypeVar

from tilefold.core.abilities import Ability
from tilefold.core.call import Call
from tilefold.core.elements import element_bits
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.fold.sums import Term
from tilefold.cpu.simd.floats import Rounding
from tilefold.dtypes import Array, DType

if TYPE_CHECKING:
    from tilefold.cpu.bands.plan import Finder
    from tilefold.cpu.robust.columns import ColumnSettings
    from tilefold.cpu.robust.long import Scanner
    from tilefold.cpu.window.ranked import RankedKernel

T = TypeVar("T")


class GpuFold(NamedTuple):
    """Names the arithmetic of a fold on a GPU, without importing Triton."""

    fold: Literal["count", "largest", "smallest", "first largest", "first smallest", "moments", "product", "sum"]
    term: Term = "plain"
    ending: Literal["convert", "mean", "root"] = "convert"


@dataclass(frozen=True)
class Counting:
    """Reads the data only to find NaN. The counts of chunks add up."""

    abilities = Ability.WINDOWS | Ability.CHUNKS | Ability.GPU


@dataclass(frozen=True)
class Folding:
    """Accumulates the elements in one pass. The totals of chunks merge with no loss."""

    recipe: Callable[[Need], Recipe]  # chooses the arithmetic for the types of a call
    # Gives an element that changes no total, to stand in for hidden ones. With none, the kernels read the masks' bits.
    neutral: Callable[[DType], float] | None = None
    parameter: Callable[[Call], int] = lambda call: 0  # gives a 64-bit word for the ending, such as the bits of `ddof`
    needs_counts: bool = False  # whether the ending has to be told how many elements a mask left
    is_weighted: bool = False  # whether the recipe's fold takes weights
    on_gpu: GpuFold | None = None

    @property
    def abilities(self) -> Ability:
        # The kernels of a window read no weights.
        abilities = Ability.CHUNKS | (Ability.WEIGHTS if self.is_weighted else Ability.WINDOWS)
        return abilities if self.on_gpu is None else abilities | Ability.GPU

    def recipe_for(self, call: Call, careful: bool = False) -> Recipe:
        """Choose the arithmetic. The `careful` kind is slower, and right even at the ends of float64's range."""
        need = Need(
            source=call.source,
            result=call.dtypes[0],
            surely_fits=call.surely_fits,
            skips_nan=call.skips_nan,
            careful=careful,
        )
        return self.recipe(need)._replace(checks_fit=call.can_overflow)

    def neutral_bits(self, call: Call) -> int | None:
        """Give the bits of the element that stands in for a hidden one, or None if there is no such element."""
        if self.neutral is None:
            return None
        neutral = float("nan") if call.skips_nan else self.neutral(call.source)
        return element_bits(neutral, call.source, "neutral")


@dataclass(frozen=True)
class Ranking:
    """Finds the elements of a few ranks. Across chunks, it searches for them in several passes."""

    abilities = Ability.WINDOWS | Ability.CHUNKS | Ability.GPU


@dataclass(frozen=True)
class KthRank:
    """Finds the element of rank `k`, with NaN last, and its index."""

    abilities = Ability.GPU


@dataclass(frozen=True)
class TopRanks:
    """Finds the `k` largest or smallest elements, and their indices."""

    abilities = Ability.NONE


@dataclass(frozen=True)
class Robust:
    """Works on the elements in ascending order.

    It has one form for short slices and one for long. Each gives one value for each of `roundings`, and then the count
    of the elements used.
    """

    # For short slices, which are sorted: gives the address of a kernel of cpu/robust/lanes.py, and its settings.
    of_columns: Callable[[Call], tuple[int, ColumnSettings]]
    # For long slices: computes the values by scanning the input and its masks a few times.
    by_passes: Callable[[Call, Scanner, Sequence[Array]], list[Array]]
    # For a moving window: gives a kernel of cpu/window/ranked.py, and the number that it takes.
    in_windows: Callable[[Call], tuple[RankedKernel, float]] | None = None
    roundings: tuple[Rounding, ...] = ("nearest",)  # how each value goes from float64 to its type
    order: tuple[int, ...] = (0,)  # for each of the statistic's outputs, its place among the values and the count
    takes_few_passes: bool = False  # whether passes beat sorting even on slices of a few KiB

    @property
    def abilities(self) -> Ability:
        return Ability.NONE if self.in_windows is None else Ability.WINDOWS

    @property
    def value_count(self) -> int:
        """The number of values, which is also the place of the count."""
        return len(self.roundings)


@dataclass(frozen=True)
class WeightedRanking:
    """Finds the elements at which the weights, in the elements' order, add up to a few shares of their total."""

    abilities = Ability.WEIGHTS


@dataclass(frozen=True)
class Reweighting:
    """Clips with no weights, and then weights the mean of what is left."""

    abilities = Ability.WEIGHTS


@dataclass(frozen=True)
class OfVectors:
    """Works on observations that have a coordinate in each band."""

    finder: Finder

    abilities = Ability.NONE


Method: TypeAlias = (
    Counting | Folding | Ranking | KthRank | TopRanks | Robust | WeightedRanking | Reweighting | OfVectors
)


def method_of(call: Call, kind: type[T]) -> T:
    """Return the call's method, which the caller knows to be of this kind."""
    method = call.statistic.method
    if not isinstance(method, kind):
        raise TypeError(f"{call.statistic} is computed by {type(method).__name__}, not by {kind.__name__}")
    return method
