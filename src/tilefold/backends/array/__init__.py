"""Arrays in this process's memory, and lists of them, on the CPU engine."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import numpy.ma  # NumPy would import it on first use, in the middle of a call, where a fork may come

from tilefold.backends.array import missing_integers
from tilefold.backends.array.base import Plan
from tilefold.backends.array.mixed_frames import by_blocks
from tilefold.backends.array.plans import kept_plan, plan_for
from tilefold.core import results
from tilefold.core.call import Request
from tilefold.core.memory import overlaps
from tilefold.core.operands import Operand, operand_of
from tilefold.core.results import Outs
from tilefold.dtypes import Array, DType


def run(request: Request, x: object, where: object = None, outs: Outs = None, weights: object = None) -> list[Array]:
    if type(x) is np.ndarray and where is None and weights is None and request.leading is None:
        return _on_plain(request, x, outs)
    holds_na = missing_integers.holds_na(x)
    if holds_na and (request.statistic.takes_na_as_nan or request.options.get("fill_value") is not None):
        x = missing_integers.exactly_with_nan(x, request.statistic.name)
    elif holds_na:

        def as_type(x: object, dtype: DType | None) -> list[Array]:
            return _on_operand(request._replace(dtype=dtype), operand_of(x, where, request.axis))

        return results.hand_over(missing_integers.compute(as_type, x, request), outs)
    operand = operand_of(x, where, request.axis, weights)
    if operand.is_plain and request.leading is None:
        return _on_plain(request, operand.arrays[0], outs)
    return results.hand_over(_on_operand(request, operand), outs)


def prepare(request: Request, x: Array, outs: Sequence[Array]) -> Callable[[], object]:
    """Check and compile now what a call on a plain array will need, and return the call."""
    _plan_for_plain(request, x, None if any(overlaps(x, out) for out in outs) else outs).compile()
    return partial(_on_plain, request, x, outs)


def _plan_for_plain(request: Request, x: Array, outs: Outs) -> Plan:
    strides = outs and tuple([results.strides_of(out, results.out_name(outs, i)) for i, out in enumerate(outs)])
    return kept_plan(request, (x.shape, x.strides, x.dtype, ()), (), strides)


def _on_plain(request: Request, x: Array, outs: Outs) -> list[Array]:
    """Straight into the caller's arrays, unless they overlap the input or an error could leave them half written."""
    plan = _plan_for_plain(request, x, outs)
    if not plan.is_direct:
        return results.hand_over(_on_operand(request, Operand(x)), outs)
    if outs is None:
        return plan.run(x)
    results.check_outs(outs, plan.call.shape, plan.call.dtypes)
    if plan.can_overflow or any(overlaps(x, out) for out in outs):
        for out, result in zip(outs, _on_plain(request, x, None), strict=True):
            out[...] = result
    else:
        plan.write(x, *outs)
    return list(outs)


def _on_operand(request: Request, operand: Operand) -> list[Array]:
    if not operand.is_uniform:
        return by_blocks(operand, partial(_on_operand, request))
    return plan_for(request, operand).compute(operand, request)
