"""From a public function's arguments to its result."""

from typing import Any

from tilefold.backends import route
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
    **options: object,
) -> Any:
    backend, x = route(x, where, options.get("initial"))
    outs = None if out is None else _as_outs(statistic, out)
    found = backend(request_for(statistic, axis, keepdims, dtype, **options), x, where, outs)
    return found[0] if statistic.result_tuple is None else statistic.result_tuple(*found)
