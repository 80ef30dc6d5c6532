"""The array API on tensors: through the operators if autograd, a transform or a tracer has to see the call."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from tilefold.backends.tensors import on_cpu, operators  # noqa: F401 - importing them registers them
from tilefold.backends.tensors.autograd import without_forward_mode, without_gradient
from tilefold.backends.tensors.engines import (
    ENGINES,
    Engine,
    check_one_device,
    check_served,
    engine_for,
    engine_of,
    flatten,
    run_on,
    stacked,
)
from tilefold.backends.tensors.observers import is_in_forward_mode, is_observed, is_traced
from tilefold.backends.tensors.schemas import Arguments, call_operator, for_rank
from tilefold.backends.uncompiled import call_uncompiled
from tilefold.core.arrays import as_array
from tilefold.core.call import Request
from tilefold.core.foreign import is_list_of_arrays, note_written
from tilefold.core.given import Given
from tilefold.core.quantiles import as_quantiles
from tilefold.core.results import Outs
from tilefold.core.statistic import Numbers
from tilefold.dtypes import supported
from tilefold.stats import STATISTICS

with suppress(ImportError, AttributeError):  # a private name, which only torch.export.save needs
    from torch.utils import _pytree

    for _kind in {statistic.result_tuple for statistic in STATISTICS.values() if statistic.result_tuple}:
        _pytree._register_namedtuple(_kind, serialized_type_name=f"tilefold.{_kind.__name__}")


def _tensors_in(*values: object) -> list[Tensor]:
    return [value for value in flatten(*values) if isinstance(value, Tensor)]


def _needs_gradient(tensors: Sequence[Tensor]) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _refuse_derivatives(what: str, tensors: Sequence[Tensor]) -> None:
    if is_in_forward_mode() and any(forward_ad.unpack_dual(x).tangent is not None for x in tensors):
        raise without_forward_mode()
    if _needs_gradient(tensors):
        raise without_gradient(what)


def _takes_operator(given: Sequence[object], outs: Sequence[object]) -> bool:
    """Tell whether a call has to go through its operator. Only then is a list of tensors stacked."""
    if outs:
        _refuse_derivatives("a call with out=", _tensors_in(*given, *outs))
        return False
    if torch.compiler.is_compiling():
        return True
    items = flatten(*given)
    if not any(is_observed(item) for item in items if isinstance(item, Tensor)):
        return False
    check_served(items, (*ENGINES, "meta"))
    check_one_device(*items)
    return True


def _tensor(x: Any, name: str = "x") -> Tensor:
    """Convert an operand to the tensor that an operator takes. None stays None."""
    if is_list_of_arrays(x):
        return stacked([_tensor(item, name) for item in x])
    if x is None or isinstance(x, Tensor):
        return x
    if not torch.compiler.is_compiling():
        array = as_array(x, name)
        return on_cpu.as_tensor(array.astype(supported(array.dtype, name)))
    is_pythons = isinstance(x, int | float | list | tuple) and name != "where"
    return torch.tensor(x, dtype=torch.float64, device="cpu") if is_pythons else torch.as_tensor(x)


def _mask(where: object, x: Tensor) -> Tensor | None:
    return torch.full((), where, device=x.device) if isinstance(where, bool) else _tensor(where, "where")


def _q_tensor(q: object) -> Tensor:
    if isinstance(q, Tensor) and q.requires_grad and torch.is_grad_enabled():
        raise TypeError("q needs a gradient, which would be lost here; detach it")
    if isinstance(q, Tensor) or torch.compiler.is_compiling():
        return _tensor(q, "q")
    numbers = as_quantiles(q)
    if not numbers.shape:
        return torch.full((), numbers.flat[0], dtype=torch.float64, device="cpu")
    return torch.tensor(numbers.flat, dtype=torch.float64, device="cpu").view(numbers.shape)


def _directly(
    call: Callable[..., Sequence[Tensor]], given: Sequence[object], outs: Sequence[Tensor]
) -> Sequence[Tensor]:
    """Go straight to an engine, which no tracer can see into. `call` takes it, the outs and what is `given`."""
    if is_traced(_tensors_in(*given, *outs)):
        raise RuntimeError("windows, groups and out= cannot be traced or transformed")
    engine = engine_for(*given, *outs)
    targets = [_resolved(out) for out in outs]
    found = call(engine, targets or None, *map(_resolved, given))
    for out, target in zip(outs, targets, strict=True):
        if target is not out:
            out.detach().copy_(target)
        note_written(out)
    return outs or found


def _resolved(x: Any) -> object:
    """Carry out any lazy negation, which the engines would not see."""
    if isinstance(x, Tensor):
        return x.resolve_neg()
    return [_resolved(item) for item in x] if is_list_of_arrays(x) else x


def is_plain(x: Tensor) -> bool:
    """Tell whether `run_plain` may serve this tensor."""
    return not (torch.compiler.is_compiling() or is_observed(x) or x.ndim == 0)


def run_plain(request: Request, x: Tensor) -> Sequence[Tensor]:
    """Run with none of the checks that masks, lists and observers need, which are most of a small call."""
    return engine_of(x).run(request, x, None, None)


def run(given: Given) -> Sequence[Tensor]:
    """Serve any call whose input is or holds a tensor."""
    operands = given.x, given.where, given.weights
    outs = given.outs or ()
    if "scope" in given.options:  # Windows and groups have no operator.
        _refuse_derivatives("a window or a group", _tensors_in(given.x, given.weights))
    elif given.statistic.name not in STATISTICS:  # Nor have the weighted forms, and the centres of several bands.
        _refuse_derivatives(f"a {given.statistic}", _tensors_in(given.x, given.weights))
    elif _takes_operator(operands, outs) or _has_hidden_q(given):
        return _through_operator(given)
    return call_uncompiled(_directly, partial(_on_an_engine, given), operands, outs)


def _has_hidden_q(given: Given) -> bool:
    """Tell whether `q` is a tensor whose numbers only an operator may read."""
    q = given.options.get("q")
    return isinstance(q, Tensor) and not given.outs and (torch.compiler.is_compiling() or is_observed(q))


def _on_an_engine(given: Given, engine: Engine, outs: Outs, x: object, where: object, weights: object) -> list[Tensor]:
    q = given.options.get("q")
    request = given.request(q=q.cpu()) if isinstance(q, Tensor) else given.request()
    return run_on(engine, for_rank(request, x.ndim if isinstance(x, Tensor) else 1), x, where, outs, weights)


def _through_operator(given: Given) -> Sequence[Tensor]:
    x = _tensor(given.x)
    weights = _tensor(given.weights, "weights")
    q = _q_tensor(given.options["q"]) if given.statistic.takes_q else None
    request = given.request() if q is None else given.request(q=Numbers(tuple(q.shape), ()))
    if request.dtype is not None and not getattr(torch, request.dtype.name).is_floating_point:
        _refuse_derivatives(f"a result of type {request.dtype}", _tensors_in(x, weights))
    return call_operator(Arguments(request, x, _mask(given.where, x), weights, q))


def partadd(a: object, b: object, out: Tensor | None) -> Tensor:
    targets = () if out is None else (out,)
    if _takes_operator((a, b), targets):
        return torch.ops.tilefold.partadd(_tensor(a), _tensor(b))

    def on_an_engine(engine: Engine, outs: Outs, a: object, b: object) -> list[Tensor]:
        return [engine.partadd(a, b, outs[0]) if outs else engine.partadd(a, b, None).contiguous()]

    return call_uncompiled(_directly, on_an_engine, (a, b), targets)[0]
