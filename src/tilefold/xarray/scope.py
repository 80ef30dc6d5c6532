"""The elements that make up each result: whole slices, moving windows or groups."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any

import xarray as xr

from tilefold.core.statistic import Statistic
from tilefold.stats.reductions import COUNT
from tilefold.xarray.arguments import Data


class Scope(ABC):
    """One variable's slices, windows or groups. A subclass calls the array API, and lays out the result."""

    dims: tuple[Hashable, ...]  # of the result
    has_own_type = False  # whether the result is a float whatever the statistic is, and there is no `dtype`
    fixed_count: int | None = None  # the number of elements in each result that is not NaN, if that is known
    gaps: Data | None = None  # where the result has no position of the input at all, if that is anywhere

    @abstractmethod
    def compute(
        self, statistic: Statistic, data: Data, mask: Data | None, options: Mapping[str, Any], skipna: bool = True
    ) -> list[Data]:
        """Compute each of the statistic's results from plain numbers."""

    @abstractmethod
    def by_xarray(self, method: str, array: xr.DataArray, options: Mapping[str, Any]) -> xr.Variable | None:
        """Call xarray's own method of this name, for a type that the engine lacks. Return None if it has none."""

    def count(self, data: Data, mask: Data | None) -> Data:
        """Count the elements that are neither NaN nor hidden."""
        return self.compute(COUNT, data, mask, {})[0]
