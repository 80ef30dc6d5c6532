"""Answer another library's word for an option with tilefold's own."""

from collections.abc import Collection
from difflib import get_close_matches

# Each group has the words that libraries use for one thing. A function takes at most one of a group.
_SYNONYMS = (
    ("x", "a", "input", "array", "data"),
    ("axis", "dim", "axes", "dims"),
    ("keepdims", "keepdim"),
    ("skipna", "nan_policy", "ignore_nan", "ignore_nulls", "skip_nulls"),
    ("ddof", "correction", "unbiased"),
    ("method", "interpolation"),
    ("q", "quantile", "quantiles", "percentile"),
    ("where", "mask"),
    ("out", "output"),
    ("min_count", "min_periods", "min_samples"),
    ("center", "centre", "centered", "centred", "cenfunc"),
    ("edges", "mode", "boundary"),
    ("window", "size", "window_size", "kernel_size"),
    ("groups", "expected_groups", "num_labels", "minlength", "size"),
    ("labels", "by", "group_idx"),
    ("along", "on"),
    ("statistic", "func"),
    ("proportion", "proportiontocut"),
    ("sigma", "sigma_lower", "sigma_upper"),
    ("maxiters", "iters", "max_iters"),
    ("spread", "stdfunc"),
)
# These mean something else than our word does, so a plain renaming would give a wrong result.
_DIFFERENCES = {
    "mask": "which is true for the elements to use",
    "nan_policy": "which is True or False",
    "unbiased": "which is 1 for the unbiased variance",
    "percentile": "which runs from 0 to 1",
    "sigma_lower": "which takes a pair, (lower, upper)",
    "sigma_upper": "which takes a pair, (lower, upper)",
}
# Where we have another function in place of the option.
_SIBLINGS = {
    ("mean", "weights"): "average",
    **{
        (name, word): f"nan{name}" for name in ("median", "median_dim", "quantile") for word in ("skipna", "nan_policy")
    },
}


def synonym_among(word: str, own: Collection[str]) -> str | None:
    return next((other for group in _SYNONYMS if word in group for other in group if other in own), None)


def _own_word(word: str, own: Collection[str]) -> str | None:
    return synonym_among(word, own) or next(iter(get_close_matches(word, own, cutoff=0.75)), None)


def unknown_option(function: str, word: str, own: Collection[str]) -> TypeError:
    """Make the error for a keyword that `function` lacks. `own` has those that it takes."""
    problem = f"{function} has no option {word}"
    if ours := _own_word(word, own):
        difference = f", {_DIFFERENCES[word]}" if word in _DIFFERENCES else ""
        return TypeError(f"{problem}; use {ours}{difference}")
    if sibling := _SIBLINGS.get((function, word)):
        return TypeError(f"{problem}; use tilefold.{sibling}")
    return TypeError(f"{problem}; it takes {', '.join(own)}")
