"""Decide which calls are large enough to serve.

A served call costs some tens of microseconds. The first one also loads the engine, and the first of each kind loads
or compiles kernels. So by default a function is left to its host until its calls are worth that.
"""

import math

from tilefold.hosts.catalog import Cost, Target

# These are estimates of the host's time.
_SECONDS_OF_ANY_CALL = 0.4e-3  # A quicker call is never served.
_SECONDS_OF_FIRST_CALL = 0.05  # One call this slow starts the engine.
_SECONDS_OF_NEW_FUNCTION = 0.01  # Once the engine runs, one call this slow starts another function.
_SECONDS_IN_ALL = 0.5  # Quicker calls start their function when they add up to this, which is about a compilation.


class FixedThreshold:
    """Serves every call of at least `min_size` elements."""

    def __init__(self, min_size: int) -> None:
        self.least_sizes = {cost.name: min_size for cost in Cost}

    def admits(self, target: Target, size: int) -> bool:
        return True


class MeasuredThreshold:
    """The default. It counts elements and reads no clock, so a script is served alike on every run."""

    def __init__(self) -> None:
        self.least_sizes = {cost.name: math.ceil(_SECONDS_OF_ANY_CALL / cost.value) for cost in Cost}
        self._started: set[str] = set()
        self._seconds_by_name: dict[str, float] = {}

    def admits(self, target: Target, size: int) -> bool:
        """Tell whether to serve a call that has at least its least size."""
        name = target.name
        if name in self._started:
            return True
        seconds = size * target.cost.value
        in_all = self._seconds_by_name[name] = self._seconds_by_name.get(name, 0) + seconds
        enough = _SECONDS_OF_NEW_FUNCTION if self._started else _SECONDS_OF_FIRST_CALL
        if seconds >= enough or in_all >= _SECONDS_IN_ALL:
            self._started.add(name)
        return name in self._started
