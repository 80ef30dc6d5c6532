"""Take a public function's arguments to the backend that serves its input, and bring back the result."""

import sys
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np

from tilefold.backends import holds_tensor, load_tensor_backend, plain_array_backend, refuse_labelled, route
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core.call import Request, request_for
from tilefold.core.foreign import is_tensor
from tilefold.core.given import Given
from tilefold.core.results import Outs
from tilefold.core.statistic import Statistic
from tilefold.dtypes import Array, Form
from tilefold.stats.weighted import with_weights

# Arguments of these types can be the key of a cache. Floats cannot, since -0.0 equals 0.0.
_SIMPLE_TYPES = frozenset({type(None), bool, int, str})
_ONLY_INT = frozenset({int})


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
    """Compute a statistic of any kind of input. `options` has the statistic's own, and any `scope`."""
    # Checking the arguments would be most of a small call, so the commonest calls reuse a request that was checked.
    # This part is written out, and not split into functions, because each Python call shows in such a call's time.
    # A statistic with a `leading` argument, such as the quantiles, has more to check and takes the general way.
    if weights is not None:
        statistic = with_weights(statistic)
    elif dtype is None and out is None and where is None and not (statistic.leading or statistic.takes_weights):
        values = keepdims, *options.values()
        is_simple = _SIMPLE_TYPES.issuperset(map(type, values)) and (
            type(axis) in _SIMPLE_TYPES or (type(axis) is tuple and _ONLY_INT.issuperset(map(type, axis)))
        )
        if is_simple and type(x) is np.ndarray:
            if "torch._dynamo" in sys.modules:
                results = call_uncompiled(_of_plain_array, statistic, x, tuple(options), axis, *values)
            else:
                results = _prepared(statistic, (x.shape, x.strides, x.dtype), tuple(options), axis, *values)(x)
            return results[0] if statistic.result_tuple is None else statistic.result_tuple(*results)
        if is_simple and is_tensor(x):
            load_tensor_backend()
            import tilefold.backends.tensors.calls as on_tensors

            if on_tensors.is_plain(x):
                request = _simple_request(statistic, tuple(options), axis, *values)
                return _as_returned(statistic, on_tensors.run_plain(request, x))

    if weights is None and statistic.takes_weights:
        raise TypeError(f"{statistic} needs weights, not None; tilefold.mean takes none")
    given = Given(statistic, x, axis, keepdims, dtype, _as_outs(statistic, out), where, weights, options)
    if holds_tensor(x):
        load_tensor_backend()
        import tilefold.backends.tensors.calls as on_tensors

        refuse_labelled(where, weights)
        return _as_returned(statistic, on_tensors.run(given))
    return _as_returned(statistic, call_uncompiled(_of_other_input, given))


@lru_cache(256, typed=True)
def _simple_request(
    statistic: Statistic, names: tuple[str, ...], axis: Hashable, keepdims: Hashable, *values: Hashable
) -> Request:
    """Check simple arguments once. `names` and `values` are those of the statistic's options."""
    return request_for(statistic, axis, keepdims, None, **dict(zip(names, values, strict=True)))


@lru_cache(256, typed=True)
def _prepared(
    statistic: Statistic, form: Form, names: tuple[str, ...], *values: Hashable
) -> Callable[[Array], Sequence[Array]]:
    """Find what serves NumPy arrays of this form. `values` has the axis, `keepdims` and then the named options."""
    return plain_array_backend()(_simple_request(statistic, names, *values), form)


def _of_plain_array(statistic: Statistic, x: Array, names: tuple[str, ...], *values: Hashable) -> Sequence[Array]:
    return _prepared(statistic, (x.shape, x.strides, x.dtype), names, *values)(x)


def _of_other_input(given: Given) -> Sequence[object]:
    """Serve anything but tensors."""
    request = given.request()
    backend, x = route(request, given.x, given.where, given.weights, given.options.get("initial"))
    found = backend(request, x, given.where, given.outs, given.weights)
    if given.statistic.leading_replaces_dim:
        # The backends put the `k` results of `topk` first, and PyTorch has them in the place of the reduced axis.
        return [np.moveaxis(part, 0, cast(int, request.axis)) for part in found]
    return found


def _as_outs(statistic: Statistic, out: object) -> Outs:
    """Turn `out=` into one array for each result."""
    if out is None:
        return None
    if statistic.result_tuple is None:
        return (out,)
    is_several = isinstance(out, tuple | list)
    parts = list(cast(Sequence[object], out)) if is_several else []
    if len(parts) == len(statistic.outputs) and all(part is not None for part in parts):
        return parts
    wanted = ", ".join(output.name for output in statistic.outputs)
    found = [type(part).__name__ for part in parts] if is_several else type(out).__name__
    raise TypeError(f"out must be a pair of arrays, ({wanted}), not {found}")


def _as_returned(statistic: Statistic, results: Sequence[object]) -> object:
    """Give a lone result as it is, and several in the statistic's named tuple."""
    return results[0] if statistic.result_tuple is None else statistic.result_tuple(*results)
