"""`partadd`: add two matrices where both have an element, and copy the larger elsewhere."""

from functools import lru_cache

import numpy as np

from tilefold.backends.array.plans import PLANS_KEPT
from tilefold.core.arrays import as_array
from tilefold.core.corners import common_type, larger_first
from tilefold.core.memory import address_of, overlaps
from tilefold.core.operands import layout_of
from tilefold.core.results import check_out, strides_of
from tilefold.cpu.elementwise.partadd_plan import plan_partadd
from tilefold.cpu.runtime.pool import Job
from tilefold.dtypes import Array, Form


@lru_cache(PLANS_KEPT)
def _planned(large: Form, small: Form, out: Form) -> Job:
    return plan_partadd(*(layout_of(*operand) for operand in (large, small, out)))


def _is_corner_of(out: Array, x: Array) -> bool:
    """Tell whether `x` is the top left corner of `out`. Each element is then read just before it is written."""
    return x.strides == out.strides and address_of(x) == address_of(out)


def partadd(a: object, b: object, out: Array | None = None) -> Array:
    first, second = as_array(a, "a"), as_array(b, "b")
    dtype = common_type(first.dtype, second.dtype)
    large, small = larger_first(first, second)
    if out is None:
        out = np.empty_like(large, dtype, order="K" if 0 not in large.strides else "C")
    else:
        strides_of(out)  # This refuses anything but a plain array.
        check_out(out, large.shape, dtype)
        if any(overlaps(x, out) and not _is_corner_of(out, x) for x in (large, small)):
            out[...] = partadd(large, small)
            return out
    if out.size:
        forms = [(x.shape, x.strides, x.dtype) for x in (large, small, out)]
        _planned(*forms).run(large, small, out)
    return out
