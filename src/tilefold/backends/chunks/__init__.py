"""Exact results from chunks that are never in memory together, for Dask arrays and large files.

A method without the ability CHUNKS needs whole slices. Each of the others is in one of the two tables here.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from tilefold.backends.chunks.merging import MergedCounts, MergedFold
from tilefold.backends.chunks.passes import Passes
from tilefold.backends.chunks.search import Search
from tilefold.core.call import Request
from tilefold.core.methods import Counting, Folding, Ranking
from tilefold.core.statistic import Statistic
from tilefold.dtypes import DType

Starter: TypeAlias = Callable[[Request, Sequence[int], DType], Passes]  # takes the shape and the type of the whole

_MERGED: dict[type, Starter] = {Counting: MergedCounts, Folding: MergedFold}
_SEARCHED: dict[type, Starter] = {Ranking: Search}


def merger_of(statistic: Statistic) -> Starter | None:
    """Find the way to compute a statistic in one pass, which costs no more than whole slices would."""
    return _MERGED.get(type(statistic.method))


def searcher_of(statistic: Statistic) -> Starter | None:
    """Find the way to compute a statistic in several passes. It is a last resort, for slices too large for memory."""
    return _SEARCHED.get(type(statistic.method))
