"""Run the engine's windows as the hosts need them: with any reach, type and layout of the result."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tilefold.backends.array.moving import MovingPlan
from tilefold.backends.array.plans import plan_for
from tilefold.core.call import request_for
from tilefold.core.operands import operand_of
from tilefold.core.scopes import Window
from tilefold.core.statistic import Statistic
from tilefold.dtypes import Array


def box(ndim: int, sizes: Mapping[int, int], befores: Mapping[int, int], min_count: int) -> Window:
    """Make a window whose edges shrink. `sizes` and `befores` are by axis, for the axes that it spans."""
    every_size = tuple(sizes.get(axis, 1) for axis in range(ndim))
    return Window(every_size, tuple(befores.get(axis, 0) for axis in range(ndim)), "shrink", min_count)


def slide_into(
    out: Array, x: Array, statistic: Statistic, window: Window, where: Array | None = None, **options: Any
) -> Array:
    """Compute into `out`, in its type and layout."""
    if statistic.takes("skipna"):
        options["skipna"] = True
    axes = tuple(axis for axis, size in enumerate(window.sizes) if size > 1) or (x.ndim - 1,)
    dtype = out.dtype if out.dtype.kind == "f" and statistic.takes_dtype else None
    request = request_for(statistic, axes, dtype=dtype, scope=window, **options)
    operand = operand_of(x, where, None)
    plan = plan_for(request, operand)
    assert isinstance(plan, MovingPlan)
    assert (out.shape, out.dtype) == (x.shape, plan.call.dtypes[0])
    assert not np.may_share_memory(out, x)
    return plan.compute_into(out, operand, window)[0]
