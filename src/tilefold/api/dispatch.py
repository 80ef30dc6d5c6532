"""From a public function's arguments to its result."""

from typing import Any

from tilefold.backends import route
from tilefold.core import results
from tilefold.core.call import request_for
from tilefold.core.results import Outs
from tilefold.core.statistic import Statistic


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
    if weights is None and statistic.takes_weights:
        raise TypeError(f"{statistic} needs weights, not None; tilefold.mean takes none")
    backend, x = route(x, where, options.get("initial"), weights)
    outs = None if out is None else _as_outs(statistic, out)
    request = request_for(statistic, axis, keepdims, dtype, **options)
    found = backend(request, x, where, outs, weights)
    if statistic.leading_replaces_dim:
        found = [results.with_leading_at(part, request.axis) for part in found]
    return found[0] if statistic.result_tuple is None else statistic.result_tuple(*found)
