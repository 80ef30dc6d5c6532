"""The operators' derivatives.

`torch.library.register_autograd` does not work under `torch.func.grad`, and gives a tangent of zero in forward mode.
So each operator has an autograd kernel of its own, which acts on one level of nested transforms, as PyTorch's do.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from tilefold.backends.tensors.observers import is_in_forward_mode, is_traced
from tilefold.backends.tensors.schemas import NAMES, Arguments, call_operator, unpack
from tilefold.core.call import reduced_shape, request_for
from tilefold.core.gradient import Backward
from tilefold.core.statistic import Scale, Statistic
from tilefold.core.weights import laid_along, weighted_axes
from tilefold.stats import STATISTICS


class Derivative(NamedTuple):
    keep: Callable[[Any, Sequence[Any], Any], None]  # (context, arguments, output)
    backward: Callable[[Any, Tensor], Sequence[Tensor | None]]  # gives the gradients of the first arguments


def without_gradient(what: str) -> RuntimeError:
    return RuntimeError(f"{what} has no gradient, but a tensor here needs one; detach it, or use torch.no_grad()")


def without_forward_mode() -> RuntimeError:
    return RuntimeError("tilefold has no forward-mode derivatives; use backward(), torch.func.grad or jacrev")


def _below_autograd(operator: Any, keys: Any, *arguments: object) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return operator.redispatch(keys & torch._C._after_autograd_keyset, *arguments)


class Tilefold(_SingleLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, run: Callable[..., Any], derivative: Derivative, *arguments: object) -> Any:
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):  # for the transforms further out
            output = run(*arguments)
        context.derivative = derivative
        derivative.keep(context, arguments, output)
        return output

    @staticmethod
    def backward(context: Any, grad: Tensor, *of_indices: Tensor) -> tuple[Tensor | None, ...]:
        found = None, None, *context.derivative.backward(context, grad)
        return *found, *[None] * (len(context.needs_input_grad) - len(found))

    @staticmethod
    def jvp(context: Any, *tangents: object) -> None:
        raise without_forward_mode()


def dispatch(operator: Any, derivative: Derivative | None, keys: Any, *arguments: object) -> Any:
    is_recorded = is_in_forward_mode() or (torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments))
    if derivative is None or not is_recorded:
        return _below_autograd(operator, keys, *arguments)
    with enable_single_level_autograd_function():
        return Tilefold.apply(partial(_below_autograd, operator, keys), derivative, *arguments)


def _keep(statistic: Statistic, context: Any, arguments: Sequence[Any], output: Any) -> None:
    request, x, where, weights, q = unpack(statistic, arguments)
    needs = dict(zip(NAMES[statistic.name], context.needs_input_grad[2:], strict=False))
    gradient, options = statistic.gradient, request.options
    if gradient is None or needs.get("q"):
        if any(needs.values()):
            raise without_gradient(statistic.name if gradient is None else "q")
        return
    context.request, context.needs = request, needs
    context.hides_nan = options["skipna"] and (gradient.reads != "indices" or options["fill_value"] is not None)
    if gradient.reads != "values" and not context.hides_nan and not needs.get("weights"):
        x = x.new_zeros(()).expand(x.shape)  # keeping `x` would hold its memory, and forbid changing it in place
    indices = [output[number] for number, own in enumerate(statistic.outputs) if own.scale is Scale.INDEX]
    context.save_for_backward(x, where, weights, q, *(indices if gradient.reads == "indices" else ()))


def _keeping_axes(
    name: str, x: Tensor, axes: list[int], where: Tensor | None = None, weights: Tensor | None = None, **options: object
) -> Tensor:
    return call_operator(Arguments(request_for(STATISTICS[name], axes, True, **options), x, where, weights))[0]


def _with_rank(tensor: Tensor | None, ndim: int) -> Tensor | None:
    return None if tensor is None else tensor[(None,) * (ndim - tensor.ndim)]


def _along_one_axis(back: Backward, rule: Callable[[Backward], Tensor], grad: Tensor) -> Tensor:
    """Joins the reduced axes into one. Several results of a slice lie along it too."""
    x, axes, where = back.x, back.axes, back.where
    axis = axes[0] if axes else 0
    together = list(range(axis, axis + len(axes)))
    moved, kept = x.movedim(axes, together), reduced_shape(x.shape, axes, False)
    shape, of_results = ((*kept[:axis], size, *kept[axis:]) for size in (math.prod(x.shape[one] for one in axes), -1))
    if where is not None and len(axes) != 1:
        where = where.expand(x.shape).movedim(axes, together).reshape(shape)
    q = None if back.q is None else back.q.reshape(-1, *[1] * (len(kept) - axis))
    slope = grad.reshape(of_results) if q is None else grad.reshape(-1, *kept).movedim(0, axis)
    indices = None if back.indices is None else back.indices.reshape(of_results)
    found = rule(replace(back, x=moved.reshape(shape), slope=slope, where=where, axes=[axis], indices=indices, q=q))
    return found.reshape(moved.shape).movedim(together, axes)


def _backward(statistic: Statistic, context: Any, grad: Tensor) -> list[Tensor | None]:
    (x, where, weights, q, *indices), gradient = context.saved_tensors, statistic.gradient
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


def _keep_corners(context: Any, arguments: Sequence[Tensor], output: Tensor) -> None:
    context.corners = [x.shape[-2:] for x in arguments]


OF_PARTADD = Derivative(_keep_corners, lambda context, grad: [grad[..., :r, :c] for r, c in context.corners])


def _keep_indices(context: Any, arguments: Sequence[Any], output: Tensor) -> None:
    context.save_for_backward(arguments[1])
    context.dim = arguments[2]


def _gathered(context: Any, grad: Tensor) -> list[Tensor]:
    (indices,) = context.saved_tensors
    return [grad.gather(context.dim, indices.clamp(min=0)).where(indices >= 0, 0)]


OF_SCATTER = Derivative(_keep_indices, _gathered)
OF_COPY = Derivative(lambda context, arguments, output: None, lambda context, grad: [grad])
