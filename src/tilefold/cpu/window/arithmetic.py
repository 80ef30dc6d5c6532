"""What each window computes."""

from typing import NamedTuple

from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.window.picking import Picking
from tilefold.cpu.window.ranked import RankedKernel


class Arithmetic(NamedTuple):
    """A window computes a fold (`recipe`), a statistic of ranks (`picking`), or a count if both are None."""

    recipe: Recipe | None = None
    picking: Picking | None = None
    ranked: RankedKernel | None = None  # for a statistic that needs more than the two elements that `picking` picks
    min_count: int = 0  # A window with fewer valid elements gives NaN, or -1 for an index.
    parameter: int = 0  # the ending's word, or the bits of a float64 such as q
    nothing: int = 0  # the bits of the result of an empty window
