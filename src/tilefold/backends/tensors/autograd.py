"""The operators' derivatives.

`torch.library.register_autograd` does not work under `torch.func.grad`, and gives a tangent of zero in forward mode.
So each operator has an autograd kernel of its own, which acts on one level of nested transforms, as PyTorch's do.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch._C import DispatchKeySet
from torch._functorch.utils import enable_single_level_autograd_function
from torch._ops import OpOverload
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from tilefold.backends.tensors.observers import is_in_forward_mode, is_traced
from tilefold.backends.tensors.schemas import NAMES, Arguments, call_operator, unpack
from tilefold.core.call import Request, reduced_shape, request_for
from tilefold.core.gradient import Backward
from tilefold.core.statistic import Scale, Statistic
from tilefold.core.weights import laid_along, weighted_axes
from tilefold.stats import STATISTICS

_OWN_INPUTS = 2  # `Tilefold.forward` takes `run` and `derivative` ahead of the operator's arguments.


class Context(Protocol):
    """PyTorch's record of one call, which goes from the forward pass to the backward pass."""

    needs_input_grad: tuple[bool, ...]
    saved_tensors: tuple[Tensor, ...]
    # The rest are ours. A statistic sets the next three, `partadd` the corners, and `_scatter` the dimension.
    derivative: "Derivative"
    request: Request
    needs: dict[str, bool]  # by an argument's name, whether it needs a gradient
    hides_nan: bool
    corners: list[tuple[int, int]]
    dim: int

    def save_for_backward(self, *tensors: Tensor | None) -> None: ...


class Derivative(NamedTuple):
    keep: Callable[[Context, Sequence[Any], Any], None]  # saves what it needs of the arguments and the output
    backward: Callable[[Context, Tensor], Sequence[Tensor | None]]  # gives the gradients of the first arguments


def without_gradient(what: str) -> RuntimeError:
    return RuntimeError(f"{what} has no gradient, but a tensor here needs one; detach it, or use torch.no_grad()")


def without_forward_mode() -> RuntimeError:
    return RuntimeError("tilefold has no forward-mode derivatives; use backward(), torch.func.grad or jacrev")


def _below_autograd(operator: OpOverload, keys: DispatchKeySet, *arguments: object) -> object:
    with torch._C._AutoDispatchBelowAutograd():
        return operator.redispatch(keys & torch._C._after_autograd_keyset, *arguments)


class Tilefold(_SingleLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(context: Context, run: Callable[..., object], derivative: Derivative, *arguments: object) -> object:
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):  # for the transforms further out
            output = run(*arguments)
        context.derivative = derivative
        derivative.keep(context, arguments, output)
        return output

    @staticmethod
    def backward(context: Context, grad: Tensor, *of_indices: Tensor) -> tuple[Tensor | None, ...]:
        """Give one gradient for each input of `forward`, with None for those that have none."""
        gradients: list[Tensor | None] = [None] * len(context.needs_input_grad)
        found = context.derivative.backward(context, grad)
        gradients[_OWN_INPUTS : _OWN_INPUTS + len(found)] = found
        return tuple(gradients)

    @staticmethod
    def jvp(context: Context, *tangents: object) -> None:
        raise without_forward_mode()


def dispatch(operator: OpOverload, derivative: Derivative | None, keys: DispatchKeySet, *arguments: object) -> object:
    """Act as an operator's autograd kernel: run it, and record the call if a derivative may be asked for."""
    is_recorded = is_in_forward_mode() or (torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments))
    if derivative is None or not is_recorded:
        return _below_autograd(operator, keys, *arguments)
    with enable_single_level_autograd_function():
        return Tilefold.apply(partial(_below_autograd, operator, keys), derivative, *arguments)


def _keep(statistic: Statistic, context: Context, arguments: Sequence[object], output: Sequence[Tensor]) -> None:
    """Save no more than the statistic's rule reads."""
    request, x, where, weights, q = unpack(statistic, arguments)
    needs = dict(zip(NAMES[statistic.name], context.needs_input_grad[_OWN_INPUTS:], strict=False))
    gradient = statistic.gradient
    options = request.options
    if gradient is None or needs.get("q"):
        if any(needs.values()):
            raise without_gradient(statistic.name if gradient is None else "q")
        return
    context.request = request
    context.needs = needs
    context.hides_nan = options["skipna"] and (gradient.reads != "indices" or options["fill_value"] is not None)
    if gradient.reads != "values" and not context.hides_nan and not needs.get("weights"):
        x = x.new_zeros(()).expand(x.shape)  # keeping `x` would hold its memory, and forbid changing it in place
    indices = [output[number] for number, own in enumerate(statistic.outputs) if own.scale is Scale.INDEX]
    context.save_for_backward(x, where, weights, q, *(indices if gradient.reads == "indices" else ()))


def _keeping_axes(
    name: str, x: Tensor, axes: list[int], where: Tensor | None = None, weights: Tensor | None = None, **options: object
) -> Tensor:
    """Compute a statistic for a gradient rule, through its operator, so that the rule can itself be differentiated."""
    request = request_for(STATISTICS[name], axes, True, **options)
    return call_operator(Arguments(request, x, where, weights))[0]


def _with_rank(tensor: Tensor | None, ndim: int) -> Tensor | None:
    return None if tensor is None else tensor[(None,) * (ndim - tensor.ndim)]


def _along_one_axis(back: Backward, rule: Callable[[Backward], Tensor], grad: Tensor) -> Tensor:
    """Apply a rule with the reduced axes joined into one. Several results of a slice lie along that too."""
    x = back.x
    axes = back.axes
    axis = axes[0] if axes else 0
    together = list(range(axis, axis + len(axes)))
    moved = x.movedim(axes, together)
    kept = reduced_shape(x.shape, axes, keepdims=False)
    length = math.prod(x.shape[one] for one in axes)
    shape = (*kept[:axis], length, *kept[axis:])
    of_results = (*kept[:axis], -1, *kept[axis:])
    where = back.where
    if where is not None and len(axes) != 1:
        where = where.expand(x.shape).movedim(axes, together).reshape(shape)
    q = None if back.q is None else back.q.reshape(-1, *[1] * (len(kept) - axis))
    slope = grad.reshape(of_results) if q is None else grad.reshape(-1, *kept).movedim(0, axis)
    indices = None if back.indices is None else back.indices.reshape(of_results)
    found = rule(replace(back, x=moved.reshape(shape), slope=slope, where=where, axes=[axis], indices=indices, q=q))
    return found.reshape(moved.shape).movedim(together, axes)


def _backward(statistic: Statistic, context: Context, grad: Tensor) -> list[Tensor | None]:
    """Give the gradient of the input, and of the weights if the statistic takes any."""
    x, where, weights, q, *indices = context.saved_tensors
    gradient = statistic.gradient
    assert gradient is not None
    if any(isinstance(size, int) and size == 0 for size in (*x.shape, *grad.shape)):  # a symbolic one cannot be asked
        return [torch.zeros_like(one) if one.is_floating_point() else None for one in (x, weights) if one is not None]
    if gradient.reads == "values" and x.element_size() == 2 and is_traced(()):
        # Inductor may recompute `x` without rounding it, and it would then equal no result. It cannot see into a copy.
        x = torch.ops.tilefold._copy(x)
    axes = list(context.request.axes(x.ndim))
    weights_axes = None if weights is None else weighted_axes(weights.shape, x.shape, context.request.axis)
    grad = grad.to(torch.promote_types(torch.promote_types(x.dtype, grad.dtype), torch.float32))
    back = Backward(
        x=x,
        slope=grad if gradient.by_rank else grad.reshape(reduced_shape(x.shape, axes, True)),
        where=_with_rank(where, x.ndim),
        hides_nan=context.hides_nan and x.is_floating_point(),
        axes=axes,
        options=context.request.options,
        operator=_keeping_axes,
        at_ranks=torch.ops.tilefold._at_ranks,
        scatter=torch.ops.tilefold._scatter,
        indices=indices[0] if indices else None,
        weights=laid_along(weights, weights_axes, x.ndim) if weights_axes else _with_rank(weights, x.ndim),
        q=None if q is None else torch.ops.tilefold._decimals(q).to(x.device, non_blocking=not x.is_cpu),
    )
    if gradient.by_rank:
        return [_along_one_axis(back, gradient.rule, grad).to(x.dtype)]

    def of(name: str, rule: Callable[[Backward], Tensor] | None, like: Tensor) -> Tensor | None:
        if rule is None or not context.needs.get(name):
            return None
        slope = rule(back)
        return (slope if back.used is None else slope.where(back.used, 0)).to(like.dtype).expand(x.shape)

    if not statistic.takes_weights:
        return [of("x", gradient.rule, x)]
    of_weights = of("weights", gradient.of_weights, weights)
    if of_weights is not None and weights_axes:
        # Autograd sums a gradient over the leading axes that its tensor lacks, so the weights' own must come last.
        of_weights = of_weights.movedim(weights_axes, tuple(range(x.ndim - weights.ndim, x.ndim)))
    return [of("x", gradient.rule, x), of_weights]


def of_statistic(statistic: Statistic) -> Derivative:
    return Derivative(partial(_keep, statistic), partial(_backward, statistic))


def _keep_corners(context: Context, arguments: Sequence[Tensor], output: Tensor) -> None:
    context.corners = [x.shape[-2:] for x in arguments]


def _corners_of(context: Context, grad: Tensor) -> list[Tensor]:
    return [grad[..., :rows, :columns] for rows, columns in context.corners]


OF_PARTADD = Derivative(_keep_corners, _corners_of)


def _keep_indices(context: Context, arguments: Sequence[Any], output: Tensor) -> None:
    _values, indices, dim, _length = arguments
    context.save_for_backward(indices)
    context.dim = dim


def _gathered(context: Context, grad: Tensor) -> list[Tensor]:
    (indices,) = context.saved_tensors
    return [grad.gather(context.dim, indices.clamp(min=0)).where(indices >= 0, 0)]


OF_SCATTER = Derivative(_keep_indices, _gathered)
OF_COPY = Derivative(lambda context, arguments, output: None, lambda context, grad: [grad])
