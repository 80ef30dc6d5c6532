"""Make the public function of each statistic from its declaration."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

import xarray as xr
from numpy.typing import DTypeLike

import tilefold
from tilefold.core.statistic import Statistic
from tilefold.modes import ReduceMode
from tilefold.stats import by_mode
from tilefold.stats.weighted import can_be_weighted
from tilefold.xarray.arguments import Dims, Job, SameLabelled, check_keywords, job_for
from tilefold.xarray.meanings import Meaning, meaning_of
from tilefold.xarray.reductions import reduced
from tilefold.xarray.shared_docs import docstring_for, documented

_SHARED = "where", "weights", "skipna", "keep_attrs", "min_count"


def _signature(statistic: Statistic) -> Signature:
    required = ["x", "weights"] if statistic.takes_weights else ["x"]
    required += [option.name for option in statistic.all_options if option.is_required]
    keywords: dict[str, object] = {"where": None}
    keywords.update({option.name: option.default for option in statistic.options if not option.is_required})
    if "method" in keywords:  # Its default depends on whether there are weights.
        keywords["method"] = None
    if can_be_weighted(statistic):
        keywords["weights"] = None
    keywords["skipna"] = None
    if meaning_of(statistic, statistic.outputs[0]) in (Meaning.TOTAL, Meaning.PRODUCT):
        keywords["min_count"] = None
    if statistic.takes_dtype:
        keywords["dtype"] = None
    keywords["keep_attrs"] = None
    return Signature(
        [
            *(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in required),
            Parameter("dim", Parameter.POSITIONAL_OR_KEYWORD, default=Parameter.empty if statistic.takes_dim else None),
            *(Parameter(name, Parameter.KEYWORD_ONLY, default=value) for name, value in keywords.items()),
        ],
        return_annotation=_result_type(statistic),
    )


def _result_type(statistic: Statistic) -> str:
    labelled = "DataArray | Dataset"
    return labelled if statistic.result_tuple is None else f"{statistic.result_tuple.__name__}[{labelled}]"


def _job(statistic: Statistic, given: dict[str, Any]) -> Job:
    shared = {name: value for name, value in given.items() if name in _SHARED}
    options = {name: value for name, value in given.items() if name not in (*_SHARED, "x", "dim")}
    return job_for(statistic, options, **shared)


def function_for(statistic: Statistic) -> Callable[..., object]:
    signature = _signature(statistic)

    def function(*arguments: object, **keywords: object) -> object:
        check_keywords(statistic.name, keywords, signature.parameters)
        given = signature.bind(*arguments, **keywords).arguments
        return reduced(_job(statistic, given), given["x"], given.get("dim"))

    function.__name__ = function.__qualname__ = statistic.name
    array_docstring = getattr(tilefold, statistic.name).__doc__
    if array_docstring is not None:  # `python -OO` removes docstrings.
        function.__doc__ = docstring_for(statistic, signature.parameters, array_docstring)
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


@documented
def reduce(
    x: SameLabelled,
    mode: ReduceMode | int | str,
    dim: Dims = None,
    *,
    where: xr.DataArray | None = None,
    skipna: bool | None = None,
    dtype: DTypeLike | None = None,
    keep_attrs: bool | None = None,
    **unknown: object,
) -> SameLabelled:
    """Compute one of eight reductions, chosen by its name or number, by dimension name.

    Parameters
    ----------
    {x}
    mode : ReduceMode, int or str
        The reduction, as in `tilefold.reduce`.
    {dim, where, skipna, dtype, keep_attrs}
    **unknown : not allowed
        Any other keyword is a TypeError that names what to use in its place.

    Returns
    -------
    DataArray or Dataset
        It is of the input's kind. The reduced dimensions are gone.

    Examples
    --------
    >>> import xarray as xr, tilefold.xarray as tx
    >>> wind = xr.DataArray([[3.0, 4.0], [6.0, 8.0]], dims=("site", "component"))
    >>> tx.reduce(wind, "l2norm", "component").values
    array([ 5., 10.])
    """
    check_keywords("reduce", unknown, ("x", "mode", "dim", "where", "skipna", "dtype", "keep_attrs"))
    job = job_for(by_mode(mode), {"dtype": dtype}, skipna=skipna, keep_attrs=keep_attrs, where=where)
    result: SameLabelled = reduced(job, x, dim)
    return result
