"""Make the public function of each statistic from its declaration."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

import xarray as xr
from numpy.typing import DTypeLike

from tilefold.core.statistic import Statistic
from tilefold.modes import ReduceMode
from tilefold.stats import by_mode
from tilefold.xarray.arguments import Dims, Job, SameLabelled, check_keywords, job_for
from tilefold.xarray.meanings import Meaning, meaning_of
from tilefold.xarray.reductions import reduced

_SHARED = "where", "weights", "skipna", "keep_attrs", "min_count"


def _signature(statistic: Statistic) -> Signature:
    required = ["x", "weights"] if statistic.takes_weights else ["x"]
    required += [option.name for option in statistic.all_options if option.is_required]
    keywords: dict[str, object] = {"where": None}
    keywords.update({option.name: option.default for option in statistic.options if not option.is_required})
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
        ]
    )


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
    function.__doc__ = (
        f"{statistic.summary}, over `dim`. See `tilefold.{statistic}`.\n\n"
        "As in xarray, missing elements are skipped by default."
    )
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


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
    """`tilefold.reduce` over the dimensions `dim`, or all. Missing elements are skipped unless `skipna` is False."""
    check_keywords("reduce", unknown, ("x", "mode", "dim", "where", "skipna", "dtype", "keep_attrs"))
    job = job_for(by_mode(mode), {"dtype": dtype}, skipna=skipna, keep_attrs=keep_attrs, where=where)
    result: SameLabelled = reduced(job, x, dim)
    return result
