"""From a public function's arguments to its result."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from tilefold.backends import route
from tilefold.core import results
from tilefold.core.call import request_for
from tilefold.core.results import Outs
from tilefold.core.statistic import Statistic
from tilefold.dtypes import DType
from tilefold.interrupts import load

if TYPE_CHECKING:
    from tilefold.backends.array.base import Plan

_PLAIN_TYPES = frozenset({type(None), bool, int, str})  # not floats, since -0.0 equals 0.0


@lru_cache(256, typed=True)
def _direct_plan(
    statistic: Statistic,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    dtype: DType,
    names: tuple[str, ...],
    axis: object,
    keepdims: object,
    *values: object,
) -> "Plan | None":
    """One look-up, in place of the checks that are most of a small call."""
    load("tilefold.backends.array")
    from tilefold.backends.array.plans import kept_plan

    if statistic.leading or statistic.takes_weights:
        return None
    request = request_for(statistic, axis, keepdims, None, **dict(zip(names, values, strict=True)))
    plan = kept_plan(request, (shape, strides, dtype, ()), (), None)
    return plan if plan.is_direct else None


def _as_returned(statistic: Statistic, found: Sequence[object]) -> object:
    return found[0] if statistic.result_tuple is None else statistic.result_tuple(*found)


def _as_outs(statistic: Statistic, out: object) -> Outs:
    if statistic.result_tuple is None:
        return (out,)
    if isinstance(out, tuple | list) and len(out) == len(statistic.outputs) and all(part is not None for part in out):
        return out
    found = [type(part).__name__ for part in out] if isinstance(out, tuple | list) else type(out).__name__
    raise TypeError(f"out must be a pair of arrays, ({', '.join(one.name for one in statistic.outputs)}), not {found}")


def compute(
    statistic: Statistic,
    x: object,
    axis: object,
    keepdims: object,
    dtype: object,
    out: object,
    where: object,
    weights: object = None,
    **options: object,
) -> Any:
    if type(x) is np.ndarray and dtype is None and out is None and where is None and weights is None:
        values = axis, keepdims, *options.values()
        if _PLAIN_TYPES.issuperset(map(type, values)) and (
            plan := _direct_plan(statistic, x.shape, x.strides, x.dtype, tuple(options), *values)
        ):
            return _as_returned(statistic, plan.run(x))
    if weights is None and statistic.takes_weights:
        raise TypeError(f"{statistic} needs weights, not None; tilefold.mean takes none")
    backend, x = route(x, where, options.get("initial"), weights)
    outs = None if out is None else _as_outs(statistic, out)
    request = request_for(statistic, axis, keepdims, dtype, **options)
    found = backend(request, x, where, outs, weights)
    if statistic.leading_replaces_dim:
        found = [results.with_leading_at(part, request.axis) for part in found]
    return _as_returned(statistic, found)
