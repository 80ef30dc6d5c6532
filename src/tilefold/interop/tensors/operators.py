"""The `torch.ops.tilefold` operators: their schemas, shape rules and gradients. Results are contiguous."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tilefold.interop.tensors import gradients
from tilefold.interop.tensors.engines import engine_for
from tilefold.modes import EXTREMES, QuantileMethod, ReduceMode, default_result_type
from tilefold.ops import median, reduce
from tilefold.ops.arguments import as_result_type, hashable_axis, reduced_axes
from tilefold.ops.foreign import numpy_type
from tilefold.ops.partadd import common_type, larger_first

_REDUCTION = (
    "Tensor x, int[1]? axis=None, bool keepdims=False, ScalarType? dtype=None, Tensor? where=None, bool skipna=False"
)
_MEDIAN = "(Tensor x, int dim=-1, bool keepdim=False, Tensor? where=None) -> (Tensor, Tensor)"


def _define(
    name: str,
    schema: str,
    run: Callable[..., Any],
    shape: Callable[..., Any],
    keep: Callable[..., None],
    backward: Callable[..., Any],
) -> None:
    torch.library.define(f"tilefold::{name}", schema, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(f"tilefold::{name}", "default", run)
    torch.library.register_fake(f"tilefold::{name}", shape)
    torch.library.register_autograd(f"tilefold::{name}", backward, setup_context=keep)


def _reduced_shape(x: Tensor, axes: tuple[int, ...], keep: bool) -> list[Any]:
    return [1 if axis in axes else size for axis, size in enumerate(x.shape) if keep or axis not in axes]


def _reduction_shape(
    mode: ReduceMode, x: Tensor, axis: Any = None, keepdims: bool = False, dtype: Any = None, *others: Any
) -> Tensor:
    usual = getattr(torch, str(default_result_type(mode, numpy_type(x.dtype))))
    return x.new_empty(_reduced_shape(x, reduced_axes(hashable_axis(axis), x.ndim), keepdims), dtype=dtype or usual)


def _reduction(
    mode: ReduceMode,
    x: Tensor,
    axis: Any = None,
    keepdims: bool = False,
    dtype: Any = None,
    where: Any = None,
    skipna: bool = False,
    initial: Any = None,
) -> Any:
    request = reduce.Request(mode, hashable_axis(axis), keepdims, as_result_type(dtype), skipna, initial)
    return engine_for(x, where).reduce(x, where, _reduction_shape(mode, x, axis, keepdims, dtype), request)


def _stand_in(x: Tensor) -> Tensor:
    """For a gradient that needs no values. Keeping `x` would hold its memory, and forbid changing it in place."""
    return x.new_zeros(()).expand(x.shape)


def _keep_reduction(mode: ReduceMode, ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, axis, _, _, where, ctx.skipna, *initial = inputs
    ctx.axes, ctx.initial, ctx.others = (
        list(reduced_axes(hashable_axis(axis), x.ndim)),
        (*initial, None)[0],
        len(inputs) - 1,
    )
    ctx.save_for_backward(x if ctx.skipna or mode in gradients.NEEDS_VALUES else _stand_in(x), where)


def _reduction_backward(mode: ReduceMode, ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    x, where = ctx.saved_tensors
    return gradients.of_reduction(mode, grad, x, ctx.axes, where, ctx.skipna, ctx.initial), *[None] * ctx.others


def _count_shape(x: Tensor, axis: Any = None, keepdims: bool = False, where: Any = None) -> Tensor:
    return _reduction_shape(ReduceMode.SUM, x, axis, keepdims, torch.int64)


def _count(x: Tensor, axis: Any = None, keepdims: bool = False, where: Any = None) -> Any:
    request = reduce.Request(None, hashable_axis(axis), keepdims, skipna=True)
    return engine_for(x, where).reduce(x, where, _count_shape(x, axis, keepdims), request)


def _median_shape(x: Tensor, dim: int = -1, keepdim: bool = False, where: Any = None) -> tuple[Tensor, Tensor]:
    shape = _reduced_shape(x, reduced_axes(dim, max(x.ndim, 1)), keepdim)
    return x.new_empty(shape), x.new_empty(shape, dtype=torch.int64)


def _median(skipna: bool, x: Tensor, dim: int = -1, keepdim: bool = False, where: Any = None) -> tuple[Any, ...]:
    request = median.Request(dim, keepdim, skipna, QuantileMethod.LOWER)
    outs = dict(zip(request.result_names, _median_shape(x, dim, keepdim), strict=True))
    return tuple(engine_for(x, where).select(x, where, outs, request))


def _keep_median(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, ctx.dim, _, where = inputs
    ctx.save_for_backward(_stand_in(x), output[1], where)


def _median_backward(ctx: Any, grad: Tensor, _: object) -> tuple[Any, ...]:
    x, indices, where = ctx.saved_tensors
    return gradients.of_median(grad, x, ctx.dim, indices, where), None, None, None


def _partadd_shape(a: Tensor, b: Tensor) -> Tensor:
    common_type(numpy_type(a.dtype, "a"), numpy_type(b.dtype, "b"))
    return a.new_empty(larger_first(a, b)[0].shape)


def _partadd(a: Tensor, b: Tensor) -> Any:
    return engine_for(a, b).partadd(a, b, _partadd_shape(a, b))


def _keep_partadd(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.corners = [x.shape[-2:] for x in inputs]


def _partadd_backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
    return tuple(grad[..., :rows, :columns] for rows, columns in ctx.corners)


for _mode in ReduceMode:
    _schema = f"({_REDUCTION}{', Scalar? initial=None' * (_mode in EXTREMES)}) -> Tensor"
    _rules = partial(_reduction, _mode), partial(_reduction_shape, _mode), partial(_keep_reduction, _mode)
    _define(_mode.name.lower(), _schema, *_rules, partial(_reduction_backward, _mode))
for _name, _skipna in (("nanmedian_dim", True), ("median_dim", False)):
    _define(_name, _MEDIAN, partial(_median, _skipna), _median_shape, _keep_median, _median_backward)
_COUNT = "(Tensor x, int[1]? axis=None, bool keepdims=False, Tensor? where=None) -> Tensor"
_define("count", _COUNT, _count, _count_shape, lambda ctx, inputs, output: None, lambda ctx, grad: (None,) * 4)
_define("partadd", "(Tensor a, Tensor b) -> Tensor", _partadd, _partadd_shape, _keep_partadd, _partadd_backward)
