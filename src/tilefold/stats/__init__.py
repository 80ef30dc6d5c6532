"""The table of statistics. Each is declared once, and docs/architecture.md tells how to add one."""

import copyreg
from types import ModuleType

from tilefold.core.statistic import Statistic
from tilefold.modes import ReduceMode, as_mode
from tilefold.stats import medians, positions, reductions, robust, shapes, spreads
from tilefold.stats.centres import GEOMEDIAN, MEDOID
from tilefold.stats.filters import MEDIAN_FILTER
from tilefold.stats.weighted import WEIGHTED


def _declared_in(*modules: ModuleType) -> dict[str, Statistic]:
    table: dict[str, Statistic] = {}
    for module in modules:
        for declared in vars(module).values():
            if isinstance(declared, Statistic) and table.setdefault(declared.name, declared) is not declared:
                raise ValueError(f"two statistics are named {declared.name}")
    return table


STATISTICS = _declared_in(reductions, spreads, shapes, medians, positions, robust)

# Windows and groups always skip NaN. So there "median" stands for `nanmedian`, which needs no name of its own.
IN_EVERY_SCOPE = {
    name: STATISTICS.get(f"nan{name}", statistic)
    for name, statistic in STATISTICS.items()
    if statistic.is_for_every_scope and not name.startswith("nan")
}


_UNLISTED = {statistic.name: statistic for statistic in (MEDIAN_FILTER, GEOMEDIAN, MEDOID, *WEIGHTED.values())}


def named(name: str) -> Statistic:
    return _UNLISTED.get(name) or STATISTICS[name]


def by_mode(mode: ReduceMode | int | str) -> Statistic:
    return STATISTICS[as_mode(mode).name.lower()]


# A declaration holds lambdas, and is compared by identity. So it goes to Dask's workers by its name.
copyreg.pickle(Statistic, lambda statistic: (named, (statistic.name,)))
