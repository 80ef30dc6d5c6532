"""The table of statistics. Each is declared once, and docs/architecture.md tells how to add one."""

from tilefold.core.statistic import Statistic
from tilefold.modes import ReduceMode
from tilefold.stats import medians, reductions, spreads

STATISTICS = {
    declared.name: declared
    for module in (reductions, spreads, medians)
    for declared in vars(module).values()
    if isinstance(declared, Statistic)
}
BY_MODE = tuple(STATISTICS[mode.name.lower()] for mode in ReduceMode)


def named(name: str) -> Statistic:
    return STATISTICS[name]
