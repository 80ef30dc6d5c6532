"""From a public function's arguments to its result."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from tilefold.backends import holds_tensor, load_tensor_backend, refuse_labelled, route
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core.call import Request, request_for
from tilefold.core.foreign import is_tensor
from tilefold.core.results import Outs
from tilefold.core.statistic import Statistic
from tilefold.dtypes import Array, DType
from tilefold.interrupts import load

if TYPE_CHECKING:
    from tilefold.backends.array.base import Plan

_PLAIN_TYPES = frozenset({type(None), bool, int, str})  # not floats, since -0.0 equals 0.0


@lru_cache(256, typed=True)
def _plain_request(
    statistic: Statistic, names: tuple[str, ...], axis: object, keepdims: object, *values: object
) -> Request:
    return request_for(statistic, axis, keepdims, None, **dict(zip(names, values, strict=True)))


@lru_cache(256, typed=True)
def _direct_plan(shape: tuple[int, ...], strides: tuple[int, ...], dtype: DType, *arguments: Hashable) -> "Plan | None":
    """One look-up, in place of the checks that are most of a small call."""
    load("tilefold.backends.array")
    from tilefold.backends.array.plans import kept_plan

    plan = kept_plan(_plain_request(*arguments), (shape, strides, dtype, ()), (), None)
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


def _on_a_plain_array(statistic: Statistic, x: Array, names: tuple[str, ...], values: tuple[Any, ...]) -> object:
    """None if the call needs the general path."""
    plan = _direct_plan(x.shape, x.strides, x.dtype, statistic, names, *values)
    return plan and _as_returned(statistic, plan.run(x))


def _on_arrays(
    statistic: Statistic,
    x: object,
    axis: object,
    keepdims: object,
    dtype: object,
    outs: Outs,
    where: object,
    weights: object,
    options: dict[str, object],
) -> Sequence[object]:
    request = request_for(statistic, axis, keepdims, dtype, **options)
    backend, x = route(x, where, options.get("initial"), weights, request.axis)
    found = backend(request, x, where, outs, weights)
    if statistic.leading_replaces_dim:
        return [np.moveaxis(part, 0, cast(int, request.axis)) for part in found]
    return found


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
    if dtype is None and out is None and where is None and not (statistic.leading or statistic.takes_weights):
        values: tuple[Any, ...] = axis, keepdims, *options.values()
        if type(x) is np.ndarray:
            if _PLAIN_TYPES.issuperset(map(type, values)):
                found = call_uncompiled(_on_a_plain_array, statistic, x, tuple(options), values)
                if found is not None:
                    return found
        elif is_tensor(x):
            load_tensor_backend()
            import tilefold.backends.tensors.calls as on_tensors

            if on_tensors.is_plain(x) and _PLAIN_TYPES.issuperset(map(type, values)):
                request = _plain_request(statistic, tuple(options), *values)
                return _as_returned(statistic, on_tensors.run_plain(request, x))
    if weights is None and statistic.takes_weights:
        raise TypeError(f"{statistic} needs weights, not None; tilefold.mean takes none")
    outs = None if out is None else _as_outs(statistic, out)
    arguments = statistic, x, axis, keepdims, dtype, outs, where, weights, options
    if holds_tensor(x):
        load_tensor_backend()
        import tilefold.backends.tensors.calls as on_tensors

        refuse_labelled(where, weights)
        return _as_returned(statistic, on_tensors.run(*arguments))
    return _as_returned(statistic, call_uncompiled(_on_arrays, *arguments))
