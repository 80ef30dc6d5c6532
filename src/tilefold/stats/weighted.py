"""The forms that statistics take when they are given `weights=`, which count as repeats."""

from dataclasses import replace
from functools import partial
from typing import cast

from tilefold.core.methods import Folding, Method, Reweighting, WeightedRanking
from tilefold.core.statistic import Option, Statistic
from tilefold.cpu.fold import weighted_moments
from tilefold.cpu.fold.endings import Ending
from tilefold.modes import QuantileMethod, as_method
from tilefold.stats import medians, reductions, robust, spreads
from tilefold.stats.common import FILL_VALUE


def _as_weighted_method(given: object) -> QuantileMethod:
    if as_method(given) is not QuantileMethod.INVERTED_CDF:
        raise ValueError(f"method is {given!r}; with weights it can only be 'inverted_cdf', as in NumPy")
    return QuantileMethod.INVERTED_CDF


_METHOD = Option("method", kind=str, default="inverted_cdf", parse=_as_weighted_method, summary="Only inverted_cdf.")


def _weighted(plain: Statistic, method: Method) -> Statistic:
    return replace(
        plain,
        name=f"weighted {plain.name}",
        method=method,
        options=(_METHOD, FILL_VALUE) if plain.takes_q else plain.options,
        takes_weights=True,
        weights_are_repeats=True,
        takes_na_as_nan=True,
        gradient=None,
    )


def _spread(plain: Statistic, ending: Ending) -> Statistic:
    ddof_bits = cast(Folding, plain.method).parameter
    return _weighted(plain, Folding(partial(weighted_moments.recipe, ending), parameter=ddof_bits, is_weighted=True))


# Whole slices have `average` for a weighted mean, so only groups use the first of these.
WEIGHTED = {
    reductions.MEAN: _weighted(reductions.MEAN, reductions.AVERAGE.method),
    spreads.VAR: _spread(spreads.VAR, weighted_moments.variance),
    spreads.STD: _spread(spreads.STD, weighted_moments.standard_deviation),
    medians.QUANTILE: _weighted(medians.QUANTILE, WeightedRanking()),
    medians.NANQUANTILE: _weighted(medians.NANQUANTILE, WeightedRanking()),
    robust.SIGMA_CLIPPED: _weighted(robust.SIGMA_CLIPPED, Reweighting()),
}


def with_weights(statistic: Statistic) -> Statistic:
    if statistic.takes_weights:
        return statistic
    if statistic not in WEIGHTED:
        advice = "; for a weighted median, use the quantile with q=0.5" if "median" in statistic.name else ""
        raise TypeError(f"{statistic.name.removeprefix('nan')} takes no weights{advice}")
    return WEIGHTED[statistic]


def can_be_weighted(statistic: Statistic) -> bool:
    """Tell whether its function for whole slices has an optional `weights=`."""
    return statistic in WEIGHTED and statistic is not reductions.MEAN
