"""What is reported of each array, and which arrays deserve a second look."""

import math
from typing import NamedTuple

from tilefold.cli.describe.summary import Summary

_FAR = 8  # in half-widths of the range from p01 to p99; for normal values that is 19 standard deviations
_FEWEST_FOR_OUTLIERS = 16
FIELDS = "name", "file", "dtype", "shape", *Summary._fields


class Row(NamedTuple):
    name: str
    file: str
    dtype: str
    shape: tuple[int, ...]
    summary: Summary

    def as_dict(self) -> dict[str, object]:
        """An undefined statistic is None."""
        numbers = (number if math.isfinite(number) else None for number in self.summary)
        return dict(zip(FIELDS, (self.name, self.file, self.dtype, self.shape, *numbers), strict=True))

    @property
    def has_far_outliers(self) -> bool:
        found = self.summary
        count = math.prod(self.shape) - found.nan - found.inf
        if count < _FEWEST_FOR_OUTLIERS or self.dtype == "bool":
            return False
        reach = max(found.max - found.median, found.median - found.min)
        # Among few elements an outlier drags the percentiles with it. It then makes the kurtosis almost their number.
        return reach > _FAR * (found.p99 - found.p01) / 2 or found.kurtosis > count / 2

    @property
    def marks(self) -> list[str]:
        findings = {"NaN": self.summary.nan, "Inf": self.summary.inf, "outliers": self.has_far_outliers}
        return [mark for mark, is_found in findings.items() if is_found]
