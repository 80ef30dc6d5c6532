"""Take a public function's arguments to the backend that serves its input, and bring back the result."""

from collections.abc import Hashable, Sequence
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
from tilefold.dtypes import Array

# Arguments of these types can be the key of a cache. Floats cannot, since -0.0 equals 0.0.
_SIMPLE_TYPES = frozenset({type(None), bool, int, str})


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
    if dtype is None and out is None and where is None and not (statistic.leading or statistic.takes_weights):
        values = axis, keepdims, *options.values()
        if type(x) is np.ndarray:
            if _SIMPLE_TYPES.issuperset(map(type, values)):
                return call_uncompiled(_of_plain_array, statistic, x, tuple(options), values)
        elif is_tensor(x):
            load_tensor_backend()
            import tilefold.backends.tensors.calls as on_tensors

            if on_tensors.is_plain(x) and _SIMPLE_TYPES.issuperset(map(type, values)):
                request = _simple_request(statistic, tuple(options), *values)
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


def _of_plain_array(statistic: Statistic, x: Array, names: tuple[str, ...], values: tuple[Hashable, ...]) -> object:
    """Serve a NumPy array with simple arguments. `values` has the axis, `keepdims` and then the named options."""
    results = plain_array_backend()(_simple_request(statistic, names, *values), x)
    return results[0] if statistic.result_tuple is None else statistic.result_tuple(*results)


def _of_other_input(given: Given) -> Sequence[object]:
    """Serve anything but tensors."""
    request = given.request()
    backend, x = route(request, given.x, given.where, given.weights, given.options.get("initial"))
    found = backend(request, x, given.where, given.outs, given.weights)
    if given.statistic.leading_replaces_dim:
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
