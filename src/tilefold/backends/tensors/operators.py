"""The `torch.ops.tilefold` operators, one for each statistic that declares a gradient. Results are contiguous."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from tilefold.backends.tensors.engines import engine_for
from tilefold.core.call import Request, reduced_shape, request_for
from tilefold.core.corners import common_type, larger_first
from tilefold.core.foreign import numpy_type
from tilefold.core.gradient import Backward, Gradient
from tilefold.core.statistic import Scale, Statistic
from tilefold.stats import STATISTICS

_SCHEMA_TYPES = {bool: "bool", int: "int", float: "Scalar?"}


def _define(
    name: str,
    schema: str,
    run: Callable[..., object],
    shape: Callable[..., object],
    keep: Callable[..., None],
    backward: Callable[..., object],
) -> None:
    torch.library.define(f"tilefold::{name}", schema, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(f"tilefold::{name}", "default", run)
    torch.library.register_fake(f"tilefold::{name}", shape)
    torch.library.register_autograd(f"tilefold::{name}", backward, setup_context=keep)


def _schema(statistic: Statistic) -> str:
    parameters = [
        "Tensor x",
        "int dim=-1, bool keepdim=False" if statistic.takes_dim else "int[1]? axis=None, bool keepdims=False",
        *["ScalarType? dtype=None"] * statistic.takes_dtype,
        "Tensor? where=None",
        *(f"{_SCHEMA_TYPES[option.kind]} {option.name}={option.default}" for option in statistic.options),
    ]
    return f"({', '.join(parameters)}) -> ({', '.join(['Tensor'] * len(statistic.outputs))})"


def call_operator(request: Request, x: Tensor, where: Tensor | None) -> Sequence[Tensor]:
    statistic, axis = request.statistic, request.axis
    axes = [axis] if isinstance(axis, int) and not statistic.takes_dim else axis
    dtype = [None if request.dtype is None else getattr(torch, request.dtype.name)] if statistic.takes_dtype else []
    # A Scalar has 64 bits.
    values = [float(v) if isinstance(v, int) and not -(2**63) <= v < 2**64 else v for v in request.values]
    found = getattr(torch.ops.tilefold, statistic.name)(x, axes, request.keepdims, *dtype, where, *values)
    return found if len(statistic.outputs) > 1 else [found]


def _unpack(statistic: Statistic, arguments: Sequence[object]) -> tuple[Request, Tensor | None]:
    """Undoes `call_operator`. PyTorch leaves out the last arguments if they have their defaults."""
    names = "axis", "keepdims", *["dtype"] * statistic.takes_dtype, "where", *(own.name for own in statistic.options)
    given = {"axis": -1 if statistic.takes_dim else None} | dict(zip(names, arguments, strict=False))
    where = given.pop("where", None)
    return request_for(statistic, **given), where


def _new_results(request: Request, x: Tensor) -> list[Tensor]:
    """Without `resolve`, whose checks would fix symbolic sizes."""
    shape = reduced_shape(x.shape, request.axes(x.ndim), request.keepdims)
    return [x.new_empty(shape, dtype=getattr(torch, str(kind))) for kind in request.result_types(numpy_type(x.dtype))]


def _as_returned(results: Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
    return results[0] if len(results) == 1 else tuple(results)


def _shape(statistic: Statistic, x: Tensor, *arguments: object) -> Tensor | tuple[Tensor, ...]:
    return _as_returned(_new_results(_unpack(statistic, arguments)[0], x))


def _run(statistic: Statistic, x: Tensor, *arguments: object) -> Tensor | tuple[Tensor, ...]:
    request, where = _unpack(statistic, arguments)
    return _as_returned(engine_for(x, where).run(request, x, where, _new_results(request, x)))


def _keep(statistic: Statistic, gradient: Gradient, ctx: FunctionCtx, inputs: tuple[Any, ...], output: Any) -> None:
    x, (request, where) = inputs[0], _unpack(statistic, inputs[1:])
    ctx.axes, ctx.options, ctx.others = list(request.axes(x.ndim)), request.options, len(inputs) - 1
    ctx.hides_nan = ctx.options["skipna"] and (gradient.reads != "indices" or ctx.options["fill_value"] is not None)
    if gradient.reads != "values" and not ctx.hides_nan:
        x = x.new_zeros(()).expand(x.shape)  # keeping `x` would hold its memory, and forbid changing it in place
    indices = [output[number] for number, own in enumerate(statistic.outputs) if own.scale is Scale.INDEX]
    ctx.save_for_backward(x, where, *(indices if gradient.reads == "indices" else ()))


def _backward(gradient: Gradient, ctx: FunctionCtx, grad: Tensor, *unused: Tensor) -> tuple[Tensor | None, ...]:
    def reduce(name: str, values: Tensor, where: Tensor | None = None, **options: object) -> Tensor:
        return call_operator(request_for(STATISTICS[name], ctx.axes, True, **options), values, where)[0]

    x, used, *indices = ctx.saved_tensors
    if ctx.hides_nan:
        used = ~x.isnan() if used is None else used & ~x.isnan()
    shape = reduced_shape(x.shape, ctx.axes, True)
    slope = grad.reshape(shape).to(torch.promote_types(torch.promote_types(x.dtype, grad.dtype), torch.float32))
    places = indices[0].reshape(shape) if indices else None
    slope = gradient.rule(Backward(x, slope, used, places, ctx.axes, ctx.options, reduce))
    return (slope if used is None else slope.where(used, 0)).to(x.dtype).expand(x.shape), *[None] * ctx.others


def _partadd_shape(a: Tensor, b: Tensor) -> Tensor:
    common_type(numpy_type(a.dtype, "a"), numpy_type(b.dtype, "b"))
    return a.new_empty(larger_first(a, b)[0].shape)


def _partadd(a: Tensor, b: Tensor) -> Tensor:
    return engine_for(a, b).partadd(a, b, _partadd_shape(a, b))


def _keep_partadd(ctx: FunctionCtx, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.corners = [x.shape[-2:] for x in inputs]


def _partadd_backward(ctx: FunctionCtx, grad: Tensor) -> tuple[Tensor, ...]:
    return tuple(grad[..., :rows, :columns] for rows, columns in ctx.corners)


for _statistic in STATISTICS.values():
    if _gradient := _statistic.gradient:
        _rules = partial(_run, _statistic), partial(_shape, _statistic), partial(_keep, _statistic, _gradient)
        _define(_statistic.name, _schema(_statistic), *_rules, partial(_backward, _gradient))
_define("partadd", "(Tensor a, Tensor b) -> Tensor", _partadd, _partadd_shape, _keep_partadd, _partadd_backward)
