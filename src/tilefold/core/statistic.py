"""The record that declares a statistic. Every backend and front works from it, and never from a name."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from tilefold.core.abilities import Ability
from tilefold.dtypes import DType

if TYPE_CHECKING:
    from tilefold.core.call import Call
    from tilefold.core.gradient import Gradient
    from tilefold.core.methods import Method

Options: TypeAlias = Mapping[str, Any]  # by name; each option has a type of its own
# Gives a result's type from the input's, or None if the result is one of the input's elements.
TypeRule: TypeAlias = Callable[[DType, Options], DType | None]


class Scale(Enum):
    """How a result relates to the input's values. It decides which attributes and header cards stay true."""

    SAME_RANGE = auto()  # as a mean
    SAME_UNIT = auto()  # as a sum
    OTHER_UNIT = auto()  # as a variance
    INDEX = auto()
    COUNT = auto()


class Output(NamedTuple):
    """One of a statistic's results."""

    dtype: TypeRule
    of_nothing: float  # the result of an empty slice
    scale: Scale
    name: str = "values"
    # For a result that can outgrow its integer type: its bounds, from those of an element and the slices' length.
    integer_range: Callable[[int, int, int], tuple[int, int]] | None = None


class Option(NamedTuple):
    """An argument that a statistic has beyond those that all share, such as `ddof`."""

    name: str
    kind: type  # what the command and PyTorch's schemas ask for
    default: object
    parse: Callable[[Any], Hashable]  # gives a hashable value, or raises
    summary: str  # for the command's help
    check: Callable[[Any, Call], object] | None = None  # raises if the value does not suit the input
    is_required: bool = False  # then it comes right after the input, and `default` means nothing


class Numbers(NamedTuple):
    """An array of numbers, as an option's value."""

    shape: tuple[int, ...]
    flat: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Statistic:
    """The declaration of one statistic. There is only one of each, so they are compared by identity."""

    name: str
    summary: str
    method: Method
    outputs: tuple[Output, ...]
    options: tuple[Option, ...] = ()
    # The values of options that the method reads and the caller cannot set, such as `skipna` for `nanmedian`.
    fixed: Options = field(default_factory=dict)
    leading: Option | None = None  # an option such as `q`: it gives `Numbers`, whose axes come first in the result
    takes_dim: bool = False  # whether it has one `dim` and `keepdim`, as in PyTorch, and not `axis` and `keepdims`
    leading_replaces_dim: bool = False  # whether the leading axis ends up where `dim` was, with no `keepdim`
    takes_weights: bool = False
    weights_are_repeats: bool = False  # whether a negative or NaN weight is refused
    has_bands: bool = False  # whether its option `bands` names an axis whose elements belong together
    takes_dtype: bool = True
    takes_na_as_nan: bool = False  # whether pandas's integers with an NA become float64; otherwise they stay exact
    needs_elements: bool = False  # whether an axis of length 0 is an error
    result_tuple: Callable[..., tuple[object, ...]] | None = None  # the named tuple that holds several outputs
    gradient: Gradient | None = None

    def __post_init__(self) -> None:
        """Refuse, at import, a declaration that its method could not serve."""
        needed = Ability.NONE
        if self.takes_weights:
            needed |= Ability.WEIGHTS
        if self.is_for_every_scope:
            needed |= Ability.WINDOWS
        method = type(self.method).__name__
        if lacking := needed & ~self.method.abilities:
            raise TypeError(f"{self.name} needs a method with the ability {lacking.name}, which this {method} lacks")
        if Ability.WEIGHTS in self.method.abilities and not self.takes_weights:
            raise TypeError(f"{self.name} must take weights, since its {method} reads them")

    @property
    def is_for_every_scope(self) -> bool:
        """Whether it works in windows and groups too, as every one with one result and no weights or bands does."""
        return len(self.outputs) == 1 and not (self.takes_weights or self.has_bands)

    def can(self, ability: Ability) -> bool:
        return ability in self.method.abilities

    @property
    def all_options(self) -> tuple[Option, ...]:
        return (self.leading, *self.options) if self.leading else self.options

    @property
    def takes_q(self) -> bool:
        """Whether the leading option is a list of quantiles, and not a count such as `k`."""
        return self.leading is not None and self.leading.kind is Numbers

    @property
    def is_discrete(self) -> bool:
        """Whether it gives only indices and counts, which need no gradient."""
        return all(output.scale in (Scale.INDEX, Scale.COUNT) for output in self.outputs)

    def takes(self, option: str) -> bool:
        return any(own.name == option for own in self.options)

    def __repr__(self) -> str:
        return self.name
