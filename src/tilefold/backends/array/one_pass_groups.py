"""Fold one plain series by label in a single pass, which is faster than first sorting it into its groups."""

from tilefold.backends.array import folding
from tilefold.backends.array.retrying import retry
from tilefold.core.call import Call
from tilefold.core.methods import Counting, Folding
from tilefold.cpu.fold import recipes
from tilefold.cpu.group import scattering
from tilefold.dtypes import Array, is_float


def folded_in_one_pass(call: Call, series: Array, labels: Array) -> Array | None:
    """Return None unless the call is a fold or a count of one series, into groups that are not too many."""
    lets_nan_in = is_float(call.source) and not call.skips_nan
    if series.ndim > 1 or not series.size or lets_nan_in:
        return None
    method = call.statistic.method
    if isinstance(method, Counting) and is_float(call.source):
        return _counted(call, series, labels)
    if isinstance(method, Folding):
        return _folded(call, method, series, labels)
    return None


def _counted(call: Call, series: Array, labels: Array) -> Array | None:
    (groups,) = call.shape
    recipe = recipes.count(call.source)
    if not scattering.serves(recipe.fold, len(series), groups):
        return None
    return scattering.fold_by_label(series, labels, groups, recipe, 0).counts


def _folded(call: Call, method: Folding, series: Array, labels: Array) -> Array | None:
    (groups,) = call.shape
    of_valid = call.without_skipping()  # The pass itself leaves NaN out.
    widest = method.recipe_for(of_valid, careful=True).fold
    if widest.takes_positions or not scattering.serves(widest, len(series), groups):
        return None

    def attempt(careful: bool) -> scattering.Scattered:
        recipe = method.recipe_for(of_valid, careful)
        return scattering.fold_by_label(series, labels, groups, recipe, method.parameter(of_valid))

    found = attempt(careful=False)
    if found.is_doubtful:
        found = retry(call, lambda: attempt(careful=True))
    return folding.mark_empty(call, found.values, found.counts, has_own_mask=False)[0]
