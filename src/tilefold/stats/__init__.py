"""The table of statistics. Each is declared once, and docs/architecture.md tells how to add one."""

from tilefold.core.statistic import Statistic
from tilefold.modes import ReduceMode, as_mode
from tilefold.stats import medians, positions, reductions, robust, spreads

STATISTICS = {
    declared.name: declared
    for module in (reductions, spreads, medians, positions, robust)
    for declared in vars(module).values()
    if isinstance(declared, Statistic)
}


def named(name: str) -> Statistic:
    return STATISTICS[name]


def by_mode(mode: ReduceMode | int | str) -> Statistic:
    return STATISTICS[as_mode(mode).name.lower()]
