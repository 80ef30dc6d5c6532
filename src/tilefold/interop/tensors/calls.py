"""The array API on tensors: through the operators where there is one, so that autograd and tracers see the call."""

from typing import Any

import torch
from torch.autograd import forward_ad

import tilefold.interop.tensors.operators  # noqa: F401
from tilefold.interop.tensors.engines import engine_for, flatten
from tilefold.ops import median
from tilefold.ops import reduce as reduction
from tilefold.ops.arguments import as_array, as_number


def _needs_gradient(*values: Any) -> bool:
    tensors = [value for value in flatten(*values) if isinstance(value, torch.Tensor)]
    if not torch.compiler.is_compiling() and any(forward_ad.unpack_dual(x).tangent is not None for x in tensors):
        raise RuntimeError("tilefold has no forward-mode derivatives; use reverse mode")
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


def _tensor(x: Any) -> Any:
    if isinstance(x, list | tuple) and len(x) > 0 and not isinstance(x[0], int | float):
        return torch.stack([_tensor(item) for item in x])
    return x if x is None or isinstance(x, torch.Tensor) else torch.tensor(as_array(x))


def _mask(where: Any, x: torch.Tensor) -> Any:
    return torch.full((), where, device=x.device) if isinstance(where, bool) else _tensor(where)


def _written(results: Any, *outs: Any) -> Any:
    """Tell autograd, so that a gradient that needs a tensor's old contents fails rather than being wrong."""
    for out in outs:
        if isinstance(out, torch.Tensor):
            torch.autograd.graph.increment_version(out)
    return results


def _reduce_by_operator(x: Any, where: Any, request: reduction.Request) -> Any:
    mode, axis, keepdims, dtype, skipna, initial = request
    assert mode is not None
    x, result_type = _tensor(x), None if dtype is None else getattr(torch, dtype.name)
    if result_type is not None and not result_type.is_floating_point and _needs_gradient(x):
        raise _without_gradient(f"a result of type {dtype}")
    arguments = x, [axis] if isinstance(axis, int) else axis, keepdims, result_type, _mask(where, x), skipna
    return getattr(torch.ops.tilefold, mode.name.lower())(
        *arguments, *(() if initial is None else (as_number(initial, "initial"),))
    )


def reduce(x: Any, where: Any, out: Any, request: reduction.Request) -> Any:
    if request.mode is not None and _takes_operator((x,), where, [out]):
        return _reduce_by_operator(x, where, request)
    return _written(engine_for(x, where, out).reduce(x, where, out, request), out)


def _select_by_operator(x: Any, where: Any, request: median.Request) -> Any:
    x, operator = _tensor(x), torch.ops.tilefold.nanmedian_dim if request.skipna else torch.ops.tilefold.median_dim
    return operator(x, request.axis, request.keepdims, _mask(where, x))


def select(x: Any, where: Any, outs: dict[str, Any], request: median.Request) -> Any:
    if request.with_indices and _takes_operator((x,), where, list(outs.values())):
        return _select_by_operator(x, where, request)
    if _needs_gradient(x, *outs.values()):
        raise _without_gradient("unlike nanmedian_dim and median_dim, this median or quantile")
    return _written(engine_for(x, where, *outs.values()).select(x, where, outs, request), *outs.values())


def partadd(a: Any, b: Any, out: Any) -> Any:
    if _takes_operator((a, b), None, [out]):
        return torch.ops.tilefold.partadd(_tensor(a), _tensor(b))
    return _written(engine_for(a, b, out).partadd(a, b, out), out)
