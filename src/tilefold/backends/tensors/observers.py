"""Whether anything in PyTorch has to see a call. If not, it can skip the dispatcher, which costs more than it does."""

import sys
from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch.autograd import forward_ad


def _all_but(*names: str) -> int:
    """Give the bits of every dispatch key but these."""
    keys = [DispatchKeySet(getattr(DispatchKey, name)) for name in names]
    return ~int(reduce(DispatchKeySet.__or__, keys).raw_repr())


# The ordinary keys are listed, so that a feature that is not known here still gets its operator.
_SPECIAL_TENSOR = _all_but("CPU", "CUDA", "ADInplaceOrView", "AutogradCPU", "AutocastCPU", "AutocastCUDA")
_SPECIAL_THREAD = _all_but("BackendSelect", "ADInplaceOrView")


def is_in_forward_mode() -> bool:
    return bool(forward_ad._current_level >= 0)


def is_observed(x: Tensor) -> bool:
    """Tell whether autograd, a transform, a tracer, a mode, a subclass or the profiler has to see a call on `x`.

    A tensor that is not plain dense memory counts as observed too.
    """
    return bool(
        (x.requires_grad and torch.is_grad_enabled())
        or torch._C._dispatch_keys(x).raw_repr() & _SPECIAL_TENSOR
        or torch._C._dispatch_tls_local_include_set().raw_repr() & _SPECIAL_THREAD
        or torch.overrides.has_torch_function_unary(x)
        or is_in_forward_mode()
        or torch.autograd._profiler_enabled()
    )


def is_traced(tensors: Sequence[Tensor]) -> bool:
    """Tell whether a result that no operator made would be fixed in a graph, or lack a transform's wrapper."""
    tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if torch.jit.is_tracing() or (tracer is not None and tracer.get_proxy_mode() is not None):
        return True
    return any(torch.func.debug_unwrap(tensor, recurse=False) is not tensor for tensor in tensors)
