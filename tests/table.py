"""Every declared statistic in each of its scopes, for the tests that must leave none out."""

from dataclasses import dataclass

import numpy as np

import reference
import reference_order
import tilefold
from tilefold.api.scoped import option_names
from tilefold.core.scopes import Groups, Window
from tilefold.core.statistic import Statistic
from tilefold.stats import IN_EVERY_SCOPE, STATISTICS
from tilefold.stats.filters import MEDIAN_FILTER

RULES = reference.RULES | reference_order.RULES

# A value other than the default for each option that is worth passing.
OPTIONS = {
    "skipna": True,
    "ddof": 1,
    "bias": False,
    "q": [0.1, 0.5],
    "method": "higher",
    "k": 3,
    "proportion": 0.2,
    "sigma": 2,
    "scale": 2,
}
# Windows and groups take one q, and give floats whatever the method.
SCOPED_OPTIONS = OPTIONS | {"q": 0.3, "method": "hazen"}


def options_of(statistic):
    return {option.name: OPTIONS[option.name] for option in statistic.all_options if option.name in OPTIONS}


def scoped_options_of(statistic, scope):
    return {name: SCOPED_OPTIONS[name] for name in option_names(statistic, scope) if name in SCOPED_OPTIONS}


@dataclass(frozen=True)
class Entry:
    """Calls one statistic in one scope, on an array of any type and shape, and gives a list of results."""

    name: str
    statistic: Statistic
    scope: str  # "slices", "window" or "groups"

    def __str__(self):
        return f"{self.name} in {self.scope}"

    def __call__(self, x, axis, *, window, labels, weights, **keywords):
        """The window, the labels and the weights all lie along `axis`. Each is used only where it applies."""
        options = self._ways_round_refusals(x) | keywords
        if self.statistic is MEDIAN_FILTER:
            return [tilefold.median_filter(x, window, axes=axis, **options)]
        if self.scope == "window":
            options = scoped_options_of(self.statistic, Window) | keywords
            return [tilefold.moving(x, self.name, window, axis, center=True, min_count=1, **options)]
        if self.scope == "groups":
            return [tilefold.grouped(x, self.name, labels, axis, **scoped_options_of(self.statistic, Groups) | options)]

        options = options_of(self.statistic) | options
        options["dim" if self.statistic.takes_dim else "axis"] = axis
        if "k" in options:
            options["k"] = min(options["k"], x.shape[axis])
        if self.statistic.takes_weights:
            options["weights"] = weights.reshape([-1 if other == axis else 1 for other in range(x.ndim)])
        found = getattr(tilefold, self.name)(x, **options)
        return list(found) if self.statistic.result_tuple else [found]

    def _ways_round_refusals(self, x):
        """An integer has no NaN for an empty slice, and an integer product may not fit."""
        options = {}
        if x.dtype.kind in "iu" and self.statistic.takes("fill_value"):
            options["fill_value"] = 1
        if x.dtype.kind in "iu" and self.name == "prod":
            options["dtype"] = np.dtype(f"{x.dtype.kind}8")
        return options


ENTRIES = [
    *(Entry(name, statistic, "slices") for name, statistic in STATISTICS.items()),
    *(Entry(name, statistic, "window") for name, statistic in IN_EVERY_SCOPE.items()),
    *(Entry(name, statistic, "groups") for name, statistic in IN_EVERY_SCOPE.items()),
    Entry(MEDIAN_FILTER.name, MEDIAN_FILTER, "window"),
]
