"""What `moving` and `grouped` share: a statistic that is given by its name, and an axis that depends on the input."""

from collections.abc import Collection, Mapping

from tilefold.api.dispatch import compute
from tilefold.core.quantiles import as_quantiles
from tilefold.core.scopes import Groups, Window
from tilefold.core.statistic import Statistic
from tilefold.core.tables import is_data_frame
from tilefold.core.vocabulary import unknown_option
from tilefold.stats import IN_EVERY_SCOPE

_WORDS_ABOUT_NAN = "skipna", "nan_policy", "ignore_nan"


class _DefaultAxis(int):
    """The type of an axis that the caller left out, so that it can be told from a -1 that was meant."""


LAST_AXIS = _DefaultAxis(-1)


def axis_for(x: object, axis: object) -> object:
    """Apply the default. The observations of a data frame are its rows, so windows and groups run down those."""
    if axis is not LAST_AXIS:
        return axis
    return 0 if is_data_frame(x) else -1


def statistic_named(name: object) -> Statistic:
    """Look up the statistic of a window or a group, by its name in any letter case."""
    if not isinstance(name, str) or name.lower() not in IN_EVERY_SCOPE:
        hint = ", each of which skips NaN" if str(name).lower().startswith("nan") else ""
        raise ValueError(f"statistic is {name!r}; it must be one of {', '.join(IN_EVERY_SCOPE)}{hint}")
    return IN_EVERY_SCOPE[name.lower()]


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
        if word in _WORDS_ABOUT_NAN:
            raise TypeError(f"{described} has no option {word}; it always skips NaN")
        if word not in known:
            raise unknown_option(described, word, [*keywords, *known])
    for option in statistic.all_options:
        if option.is_required and option.name not in options:
            raise TypeError(f"{described} needs the option {option.name}")
    if statistic.takes_q and (shape := as_quantiles(options["q"]).shape):
        raise ValueError(f"q has shape {shape}; here it must be one number")


def compute_in_scope(
    statistic: Statistic,
    x: object,
    axis: int | tuple[int, ...],
    scope: Window | Groups,
    where: object,
    options: Mapping[str, object],
) -> object:
    """Compute a statistic in a window or in groups, skipping NaN."""
    own_options = dict(options)
    if statistic.takes("skipna"):
        own_options["skipna"] = True
    dtype = own_options.pop("dtype", None)
    return compute(statistic, x, axis, keepdims=False, dtype=dtype, out=None, where=where, scope=scope, **own_options)
