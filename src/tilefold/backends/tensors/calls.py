"""The array API on tensors: through the operators where there is one, so that autograd and tracers see the call."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from tilefold.backends.tensors import on_cpu
from tilefold.backends.tensors.engines import Engine, engine_for, flatten, stacked
from tilefold.backends.tensors.operators import call_operator
from tilefold.core.arrays import as_array
from tilefold.core.call import Request
from tilefold.core.foreign import is_list_of_arrays, note_written
from tilefold.core.results import Outs
from tilefold.dtypes import Array
from tilefold.stats import STATISTICS

with suppress(ImportError, AttributeError):  # a private name, which only torch.export.save needs
    from torch.utils import _pytree

    for _kind in {statistic.result_tuple for statistic in STATISTICS.values() if statistic.result_tuple}:
        _pytree._register_namedtuple(_kind, serialized_type_name=f"tilefold.{_kind.__name__}")


def _needs_gradient(*values: object) -> bool:
    tensors = [value for value in flatten(*values) if isinstance(value, Tensor)]
    if any(forward_ad.unpack_dual(x).tangent is not None for x in tensors):
        raise RuntimeError("tilefold has no forward-mode derivatives; use backward() or torch.autograd.grad")
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _without_gradient(what: str) -> RuntimeError:
    return RuntimeError(f"{what} has no gradient, but a tensor here needs one; detach it, or use torch.no_grad()")


def _takes_operator(inputs: Sequence[object], where: object, outs: Sequence[object]) -> bool:
    """A list of tensors is stacked only if it has to be."""
    if not torch.compiler.is_compiling():
        engine_for(*inputs, where, *outs)
    if outs:
        if _needs_gradient(*inputs, *outs):
            raise _without_gradient("a call with out=")
        return False
    are_tensors = all(isinstance(x, Tensor) for x in inputs) and (where is None or isinstance(where, Tensor))
    return _needs_gradient(*inputs) or are_tensors or torch.compiler.is_compiling()


def _tensor(x: Any, name: str = "x") -> Tensor:
    if is_list_of_arrays(x):
        return stacked([_tensor(item, name) for item in x])
    return x if x is None or isinstance(x, Tensor) else torch.from_numpy(as_array(x, name).copy())


def _mask(where: object, x: Tensor) -> Tensor | None:
    return torch.full((), where, device=x.device) if isinstance(where, bool) else _tensor(where, "where")


def _directly(*arguments: Any) -> Any:
    # Not as a decorator, which would import the compiler for everyone.
    return (torch.compiler.disable(_on_an_engine) if torch.compiler.is_compiling() else _on_an_engine)(*arguments)


def _on_an_engine(call: Callable[[Engine], object], given: Sequence[object], outs: Sequence[object]) -> object:
    """Straight to an engine, which no tracer can see into."""
    tensors = [value for value in flatten(*given, *outs) if isinstance(value, Tensor)]
    tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
    is_traced = torch.jit.is_tracing() or (tracer is not None and tracer.get_proxy_mode() is not None)
    if is_traced or any(torch.func.debug_unwrap(tensor, recurse=False) is not tensor for tensor in tensors):
        raise RuntimeError("statistics with no gradient, lists of tensors and out= cannot be traced or transformed")
    results = call(engine_for(*given, *outs))
    for out in outs:
        note_written(out)
    return results


def run(request: Request, x: object, where: object, outs: Outs, weights: object) -> Sequence[Tensor]:
    targets = outs or ()
    if request.statistic.gradient is None:
        if _needs_gradient(x, weights, *targets):
            raise _without_gradient(request.statistic.name)
    elif _takes_operator((x,), where, targets):
        tensor, dtype = _tensor(x), request.dtype
        if dtype is not None and not getattr(torch, dtype.name).is_floating_point and _needs_gradient(tensor):
            raise _without_gradient(f"a result of type {dtype}")
        return call_operator(request, tensor, _mask(where, tensor))
    found: list[Tensor] = _directly(
        lambda engine: engine.run(request, x, where, outs, weights), (x, where, weights), targets
    )
    return found


def through_arrays(run: Callable[[object, object], Array], x: object, where: object, name: str) -> Tensor:
    """For what only the CPU's engine computes."""
    if _needs_gradient(x):
        raise _without_gradient(name)

    def on_the_cpu(engine: Engine) -> Tensor:
        if engine is not on_cpu:
            raise TypeError(f"{name} has no kernel for a GPU; pass a tensor on the CPU")
        return on_cpu.as_tensor(run(on_cpu.as_arrays(x, "x"), where))

    return _directly(on_the_cpu, (x, where), ())


def partadd(a: object, b: object, out: Tensor | None) -> Tensor:
    targets = () if out is None else (out,)
    if _takes_operator((a, b), None, targets):
        return torch.ops.tilefold.partadd(_tensor(a), _tensor(b))
    return _directly(lambda engine: engine.partadd(a, b, out), (a, b), targets)
