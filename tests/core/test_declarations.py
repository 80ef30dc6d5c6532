"""A declaration that asks for more than its method can do fails when it is made."""

from dataclasses import replace

import pytest

from tilefold.core.abilities import Ability
from tilefold.stats import STATISTICS


def each_statistic(condition):
    chosen = list(filter(condition, STATISTICS.values()))
    assert chosen
    return pytest.mark.parametrize("statistic", chosen, ids=str)


@each_statistic(lambda statistic: not statistic.takes_weights)
def test_weights_need_a_method_that_reads_them(statistic):
    with pytest.raises(TypeError, match=f"{statistic} needs a method with the ability WEIGHTS"):
        replace(statistic, takes_weights=True)


@each_statistic(lambda statistic: statistic.takes_weights)
def test_a_method_that_reads_weights_must_get_them(statistic):
    with pytest.raises(TypeError, match=f"{statistic} must take weights"):
        replace(statistic, takes_weights=False, outputs=statistic.outputs * 2)
    with pytest.raises(TypeError, match="ability WINDOWS"):
        replace(statistic, takes_weights=False)


@each_statistic(lambda statistic: len(statistic.outputs) > 1 and not statistic.can(Ability.WINDOWS))
def test_one_result_needs_a_method_with_windows(statistic):
    with pytest.raises(TypeError, match=f"{statistic} needs a method with the ability WINDOWS"):
        replace(statistic, outputs=statistic.outputs[:1])


@each_statistic(lambda statistic: getattr(statistic.method, "in_windows", None))
def test_a_robust_statistic_must_bring_its_window_kernel(statistic):
    with pytest.raises(TypeError, match="WINDOWS, which this Robust lacks"):
        replace(statistic, method=replace(statistic.method, in_windows=None))
