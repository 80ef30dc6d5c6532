"""The array API on tensors: through the operators where there is one, so that autograd and tracers see the call."""

import sys
from contextlib import suppress
from typing import Any

import torch
from torch.autograd import forward_ad

import tilefold.interop.tensors.operators
from tilefold.interop.tensors.engines import engine_for, flatten, stacked
from tilefold.ops import median
from tilefold.ops import reduce as reduction
from tilefold.ops.arguments import as_array, as_number
from tilefold.ops.foreign import is_list_of_arrays, note_written

with suppress(ImportError, AttributeError):  # a private name, which only torch.export.save needs
    from torch.utils import _pytree

    _pytree._register_namedtuple(tilefold.MedianResult, serialized_type_name="tilefold.MedianResult")


def _needs_gradient(*values: Any) -> bool:
    tensors = [value for value in flatten(*values) if isinstance(value, torch.Tensor)]
    if any(forward_ad.unpack_dual(x).tangent is not None for x in tensors):
        raise RuntimeError("tilefold has no forward-mode derivatives; use backward() or torch.autograd.grad")
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _without_gradient(what: str) -> RuntimeError:
    return RuntimeError(f"{what} has no gradient, but a tensor here needs one; detach it, or use torch.no_grad()")


def _takes_operator(inputs: tuple[Any, ...], where: Any, outs: list[Any]) -> bool:
    """A list of tensors is stacked only if it has to be."""
    if not torch.compiler.is_compiling():
        engine_for(*inputs, where, *outs)
    if any(out is not None for out in outs):
        if _needs_gradient(*inputs, *outs):
            raise _without_gradient("a call with out=")
        return False
    are_tensors = all(isinstance(x, torch.Tensor) for x in inputs) and (
        where is None or isinstance(where, torch.Tensor)
    )
    return _needs_gradient(*inputs) or are_tensors or torch.compiler.is_compiling()


def _tensor(x: Any, name: str = "x") -> Any:
    if is_list_of_arrays(x):
        return stacked([_tensor(item, name) for item in x])
    return x if x is None or isinstance(x, torch.Tensor) else torch.from_numpy(as_array(x, name).copy())


def _mask(where: Any, x: torch.Tensor) -> Any:
    return torch.full((), where, device=x.device) if isinstance(where, bool) else _tensor(where, "where")


def _directly(*arguments: Any) -> Any:
    # Not as a decorator, which would import the compiler for everyone.
    return (torch.compiler.disable(_on_an_engine) if torch.compiler.is_compiling() else _on_an_engine)(*arguments)


def _on_an_engine(name: str, given: tuple[Any, ...], outs: list[Any], *arguments: Any) -> Any:
    """Straight to an engine, which no tracer can see into."""
    tensors = [value for value in flatten(*given, *outs) if isinstance(value, torch.Tensor)]
    tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
    is_traced = torch.jit.is_tracing() or (tracer is not None and tracer.get_proxy_mode() is not None)
    if is_traced or any(torch.func.debug_unwrap(tensor, recurse=False) is not tensor for tensor in tensors):
        raise RuntimeError(
            "nanmedian, median, the quantiles, lists of tensors and out= cannot be traced or transformed"
        )
    results = getattr(engine_for(*given, *outs), name)(*given, *arguments)
    for out in outs:
        note_written(out)
    return results


def _reduce_by_operator(x: Any, where: Any, request: reduction.Request) -> Any:
    mode, axis, keepdims, dtype, skipna, initial = request
    x, result_type = _tensor(x), None if dtype is None else getattr(torch, dtype.name)
    if result_type is not None and not result_type.is_floating_point and _needs_gradient(x):
        raise _without_gradient(f"a result of type {dtype}")
    axes = [axis] if isinstance(axis, int) else axis
    if mode is None:
        return torch.ops.tilefold.count(x, axes, keepdims, _mask(where, x))
    arguments = x, axes, keepdims, result_type, _mask(where, x), skipna
    operator = getattr(torch.ops.tilefold, mode.name.lower())
    if initial is None:
        return operator(*arguments)
    number = as_number(initial, "initial")
    return operator(*arguments, number if -(2**63) <= number < 2**64 else float(number))  # a Scalar has 64 bits


def reduce(x: Any, where: Any, out: Any, request: reduction.Request) -> Any:
    if _takes_operator((x,), where, [out]):
        return _reduce_by_operator(x, where, request)
    return _directly("reduce", (x, where), [out], out, request)


def _select_by_operator(x: Any, where: Any, request: median.Request) -> Any:
    x, operator = _tensor(x), torch.ops.tilefold.nanmedian_dim if request.skipna else torch.ops.tilefold.median_dim
    return operator(x, request.axis, request.keepdims, _mask(where, x))


def select(x: Any, where: Any, outs: dict[str, Any], request: median.Request) -> Any:
    if request.with_indices and _takes_operator((x,), where, list(outs.values())):
        return _select_by_operator(x, where, request)
    if _needs_gradient(x, *outs.values()):
        raise _without_gradient("unlike nanmedian_dim and median_dim, this median or quantile")
    return _directly("select", (x, where), list(outs.values()), outs, request)


def partadd(a: Any, b: Any, out: Any) -> Any:
    if _takes_operator((a, b), None, [out]):
        return torch.ops.tilefold.partadd(_tensor(a), _tensor(b))
    return _directly("partadd", (a, b), [out], out)
