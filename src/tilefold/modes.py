"""The DSP's numbering of eight statistics, and the quantile methods."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

# What a moving window finds outside its input. All but the first are SciPy's ways of repeating the input.
EDGES = "shrink", "reflect", "mirror", "nearest", "wrap", "constant"


class ReduceMode(IntEnum):
    """What `tilefold.reduce` computes. The numbers are those of the FT DSP's Reduce operator."""

    MEAN = 0
    MAX = 1
    MIN = 2
    PROD = 3
    SUM = 4
    SUMSQUARE = 5
    ASUM = 6
    L2NORM = 7


EXTREMES = (ReduceMode.MAX, ReduceMode.MIN)
# Plain containers, which torch.compile can trace.
_BY_NAME, _BY_NUMBER = {mode.name: mode for mode in ReduceMode}, tuple(ReduceMode)


def as_mode(mode: object) -> ReduceMode:
    """Read a mode given as a member, a number or a name in any letter case."""
    if isinstance(mode, str) and mode.upper() in _BY_NAME:
        return _BY_NAME[mode.upper()]
    if isinstance(mode, (int, np.integer)) and not isinstance(mode, bool) and 0 <= mode < len(_BY_NUMBER):
        return _BY_NUMBER[int(mode)]
    allowed = ", ".join(f"{member.name.lower()} ({member.value})" for member in ReduceMode)
    raise ValueError(f"unknown mode {mode!r}; the modes are {allowed}")


class QuantileMethod(IntEnum):
    LINEAR = 0
    LOWER = 1
    HIGHER = 2
    NEAREST = 3
    MIDPOINT = 4
    INVERTED_CDF = 5
    AVERAGED_INVERTED_CDF = 6
    CLOSEST_OBSERVATION = 7
    INTERPOLATED_INVERTED_CDF = 8
    HAZEN = 9
    WEIBULL = 10
    MEDIAN_UNBIASED = 11
    NORMAL_UNBIASED = 12
    # The engine's own, for a `q` that is a rank over the last rank, and so may be rounded.
    NEAREST_HALF = 13

    @property
    def interpolates(self) -> bool:
        return self.name not in ("LOWER", "HIGHER", "NEAREST", "INVERTED_CDF", "CLOSEST_OBSERVATION")

    def position(
        self,
        count: Any,
        q: Any,
        floor: Callable[[Any], Any],
        ceiling: Callable[[Any], Any],
        nearest: Callable[[Any], Any],
    ) -> Any:
        """A rank with a fraction, which may lie outside the slice. Each is rounded as NumPy rounds it.

        The numbers are float64 of any library, which also supplies the roundings; `nearest` takes ties to even.
        """
        if self in PLOTTING_POSITIONS:
            alpha, beta = PLOTTING_POSITIONS[self]
            return count * q + (q * (1 - alpha - beta) + alpha) - 1
        linear, stepped = (count - 1) * q, count * q - 1
        rules: dict[QuantileMethod, Callable[[], Any]] = {
            QuantileMethod.LINEAR: lambda: linear,
            QuantileMethod.LOWER: lambda: floor(linear),
            QuantileMethod.HIGHER: lambda: ceiling(linear),
            QuantileMethod.NEAREST: lambda: nearest(linear),
            QuantileMethod.MIDPOINT: lambda: (floor(linear) + ceiling(linear)) * 0.5,
            QuantileMethod.NEAREST_HALF: lambda: nearest(linear * 2) * 0.5,
            QuantileMethod.INVERTED_CDF: lambda: ceiling(stepped),
            QuantileMethod.AVERAGED_INVERTED_CDF: lambda: (ceiling(stepped) + floor(stepped) + 1) * 0.5,
            QuantileMethod.CLOSEST_OBSERVATION: lambda: nearest(count * q) - 1,
        }
        return rules[self]()


# Hyndman and Fan's alpha and beta.
PLOTTING_POSITIONS = {
    QuantileMethod.INTERPOLATED_INVERTED_CDF: (0, 1),
    QuantileMethod.HAZEN: (0.5, 0.5),
    QuantileMethod.WEIBULL: (0, 0),
    QuantileMethod.MEDIAN_UNBIASED: (1 / 3, 1 / 3),
    QuantileMethod.NORMAL_UNBIASED: (3 / 8, 3 / 8),
}

METHOD_NAMES = [method.name.lower() for method in QuantileMethod if method is not QuantileMethod.NEAREST_HALF]


def as_method(method: object) -> QuantileMethod:
    if isinstance(method, str) and method.lower() in METHOD_NAMES:
        return QuantileMethod[method.upper()]
    raise ValueError(f"unknown method {method!r}; the methods are {', '.join(METHOD_NAMES)}")
