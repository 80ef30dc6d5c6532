"""What `moving` and `grouped` share: a statistic that is given by its name, and an axis that depends on the input."""

from collections.abc import Collection, Mapping
from typing import Any

from tilefold.api.dispatch import compute
from tilefold.core.scopes import Groups, Window
from tilefold.core.statistic import Statistic
from tilefold.core.tables import is_data_frame
from tilefold.core.vocabulary import unknown_option
from tilefold.stats import IN_EVERY_SCOPE, STATISTICS


class _DefaultAxis(int):
    """The type of an axis that the caller left out, so that it can be told from a -1 that was meant."""


LAST_AXIS = _DefaultAxis(-1)


def axis_for(x: object, axis: object) -> object:
    """Apply the default. The observations of a data frame are its rows, so windows and groups run down those."""
    if axis is not LAST_AXIS:
        return axis
    return 0 if is_data_frame(x) else -1


def statistic_named(name: object, skipna: object = True) -> Statistic:
    """Look up the statistic of a window or a group, by its name in any letter case."""
    if not isinstance(name, str) or name.lower() not in IN_EVERY_SCOPE:
        hint = ", each of which skips NaN" if str(name).lower().startswith("nan") else ""
        raise ValueError(f"statistic is {name!r}; it must be one of {', '.join(IN_EVERY_SCOPE)}{hint}")
    if skipna not in (True, False):
        raise TypeError(f"skipna is {skipna!r}; it must be True or False")
    if skipna:
        return IN_EVERY_SCOPE[name.lower()]
    statistic = STATISTICS[name.lower()]
    if statistic.fixed.get("skipna"):
        raise ValueError(f"{statistic} always skips NaN, so skipna cannot be False")
    return statistic


def option_names(statistic: Statistic, scope: type[Window | Groups]) -> list[str]:
    """List the options that a statistic keeps in a scope. A window has its own rules for types and empty results."""
    names = [option.name for option in statistic.all_options if option.name not in ("skipna", "initial")]
    if scope is Window:
        return [name for name in names if name != "fill_value"]
    return [*names, "dtype"] if statistic.takes_dtype else names


def check_options(
    statistic: Statistic, options: Mapping[str, object], scope: type[Window | Groups], keywords: Collection[str]
) -> None:
    """Check which options are given. `keywords` are the calling function's own, which an error may suggest."""
    described = f"a {'moving' if scope is Window else 'grouped'} {statistic.name.removeprefix('nan')}"
    known = option_names(statistic, scope)
    for word in options:
        if word not in known:
            raise unknown_option(described, word, [*keywords, *known])
    for option in statistic.all_options:
        if option.is_required and option.name not in options:
            raise TypeError(f"{described} needs the option {option.name}")


def compute_in_scope(
    statistic: Statistic,
    x: object,
    axis: int | tuple[int, ...],
    scope: Window | Groups,
    where: object,
    options: Mapping[str, object],
    weights: object = None,
    skipna: bool = True,
) -> Any:
    """Compute a statistic in a window or in groups."""
    own_options = dict(options)
    if statistic.takes("skipna"):
        own_options["skipna"] = skipna
    dtype = own_options.pop("dtype", None)
    return compute(statistic, x, axis, False, dtype, None, where, weights, scope=scope, **own_options)
