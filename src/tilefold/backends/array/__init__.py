"""The backend for arrays in this process's memory, and for lists of them. It runs the CPU engine."""

from collections.abc import Callable
from functools import partial

import numpy as np
import numpy.ma  # NumPy would import it on first use, in the middle of a call, where a fork may come.

from tilefold.backends.array import missing_integers
from tilefold.backends.array.base import Plan
from tilefold.backends.array.mixed_frames import by_blocks
from tilefold.backends.array.plans import kept_plan, plan_for
from tilefold.backends.array.repeats import check_repeats
from tilefold.core import results
from tilefold.core.call import Request
from tilefold.core.memory import overlaps
from tilefold.core.operands import Operand, operand_of
from tilefold.core.results import Outs
from tilefold.core.scopes import Slices
from tilefold.dtypes import Array, DType, Form


def run(request: Request, x: object, where: object = None, outs: Outs = None, weights: object = None) -> list[Array]:
    """Compute each of the statistic's results. They are written into `outs`, if those are given."""
    is_of_slices = type(request.scope) is Slices
    # Whole slices of a plain array can take a short way, unless the results have a leading axis.
    can_be_direct = is_of_slices and request.leading is None
    if can_be_direct and type(x) is np.ndarray and where is None and weights is None:
        return _of_plain_array(request, x, outs)
    if missing_integers.holds_na(x):
        if is_of_slices and not request.statistic.takes_na_as_nan and request.options.get("fill_value") is None:
            return results.hand_over(_of_integers_with_nulls(request, x, where), outs)
        x = missing_integers.exactly_with_nan(x, request.statistic.name)
    # A list of frames can stay unstacked only if whole slices run through it.
    operand = operand_of(x, where, request.axis, weights, stacks=not is_of_slices or request.statistic.has_bands)
    if request.statistic.weights_are_repeats:
        check_repeats(operand)
    if can_be_direct and operand.is_plain:
        return _of_plain_array(request, operand.arrays[0], outs)
    return results.hand_over(_of_operand(request, operand), outs)


def prepare_plain(request: Request, form: Form) -> Callable[[Array], list[Array]]:
    """Make a `run` for whole slices of plain arrays, with less of the Python that dominates a small call.

    It must only be given arrays of this form.
    """
    # The arguments are positional, as the cache finds those faster: no frames, no masks, and no strides of an `out`.
    plan = kept_plan(request, (*form, ()), (), None)
    return plan.run if plan.is_direct else partial(run, request)


def _plan_for_plain_array(request: Request, x: Array, outs: Outs) -> Plan:
    out_strides = None
    if outs:
        out_strides = tuple(results.strides_of(out, results.out_name(outs, place)) for place, out in enumerate(outs))
    return kept_plan(request, (x.shape, x.strides, x.dtype, ()), (), out_strides)


def _of_plain_array(request: Request, x: Array, outs: Outs) -> list[Array]:
    """Take the short way for an array with no masks, which also writes straight into the caller's arrays."""
    plan = _plan_for_plain_array(request, x, outs)
    if not plan.is_direct:
        return results.hand_over(_of_operand(request, Operand(x)), outs)
    if outs is None:
        return plan.run(x)
    results.check_outs(outs, plan.call.shape, plan.call.dtypes)
    # An overflow would leave `outs` half written, and an overlap would change the input while it is being read.
    if plan.can_overflow or any(overlaps(x, out) for out in outs):
        for out, result in zip(outs, _of_plain_array(request, x, None), strict=True):
            out[...] = result
    else:
        plan.write(x, *outs)
    return list(outs)


def _of_operand(request: Request, operand: Operand) -> list[Array]:
    """Take the general way, which serves masks, weights, lists of frames and every scope."""
    if not operand.is_uniform:
        return by_blocks(operand, partial(_of_operand, request))
    return plan_for(request, operand).compute(operand, request)


def _of_integers_with_nulls(request: Request, x: object, where: object) -> list[Array]:
    def in_type(x: object, dtype: DType | None) -> list[Array]:
        return _of_operand(request._replace(dtype=dtype), operand_of(x, where, request.axis))

    return missing_integers.compute(in_type, x, request)
