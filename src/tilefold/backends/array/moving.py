"""Run a statistic in a moving window, from its declaration."""

import math

import numpy as np

from tilefold.backends.array import missing_integers
from tilefold.core import results
from tilefold.core.call import Call, Request, request_for, resolve
from tilefold.core.elements import element_bits
from tilefold.core.memory import check_fits_in_memory
from tilefold.core.methods import Counting, Folding, Ranking
from tilefold.core.operands import Operand, operand_of
from tilefold.core.windows import Moving
from tilefold.cpu.window.geometry import Window
from tilefold.cpu.window.picking import Picking
from tilefold.cpu.window.plan import Arithmetic, Sliding
from tilefold.cpu.window.shortcuts import histogram_job, tiny_job
from tilefold.dtypes import F64, Array, DType, is_float, supported
from tilefold.stats import reductions, robust

_MOST_ELEMENTS = 2**31 - 1  # in a window, whose counts have 32 bits


def _window(moving: Moving, shape: tuple[int, ...]) -> Window:
    befores = [size // 2 if moving.is_centred else size - 1 for size in moving.sizes]
    afters = [size - 1 - before for size, before in zip(moving.sizes, befores, strict=True)]
    if moving.edges == "shrink":  # what reaches past the whole axis adds nothing
        befores, afters = (
            [min(n, length - 1) for n, length in zip(side, shape, strict=True)] for side in (befores, afters)
        )
    sizes = tuple(before + after + 1 for before, after in zip(befores, afters, strict=True))
    if math.prod(sizes) > _MOST_ELEMENTS:
        raise ValueError(f"a window of {moving.sizes} is too large; it may have {_MOST_ELEMENTS} elements at most")
    return Window(sizes, tuple(befores), moving.edges)


def _arithmetic(request: Request, call: Call, min_count: int, careful: bool) -> Arithmetic:
    method, result = call.statistic.method, call.dtypes[0]
    common = Arithmetic(
        min_count=min(min_count, _MOST_ELEMENTS), nothing=element_bits(results.value_of_nothing(call), result, "NaN")
    )
    if isinstance(method, Counting):
        return common
    if isinstance(method, Folding):
        # The window itself leaves NaN out, so the fold need not.
        unskipping = call._replace(options={**call.options, "skipna": False})
        return common._replace(recipe=method.recipe_for(unskipping, careful), parameter=method.parameter(unskipping))
    if isinstance(method, Ranking):
        picking = Picking(call.options["method"] if request.leading else None, result)
        return common._replace(
            picking=picking, parameter=element_bits(request.leading.flat[0] if request.leading else 0, F64, "q")
        )
    if call.statistic is robust.MAD:
        return common._replace(
            picking=Picking(None, result), is_mad=True, parameter=element_bits(call.options["scale"], F64, "scale")
        )
    raise TypeError(f"{call.statistic} has no kernel for a moving window")


def _slide(moving: Moving, operand: Operand, dtype: DType) -> Array:
    data, source = operand.arrays[0], supported(operand.data.dtype)
    check_fits_in_memory(data.size * dtype.itemsize, f"the result, of shape {data.shape},")
    out = np.empty_like(data, dtype)
    if not out.size:
        return out
    if moving.edges == "shrink" and not is_float(source) and not operand.masks:
        operand = operand._replace(masks=((np.broadcast_to(True, data.shape), False),))
    for careful in (False, True):
        arithmetic = Arithmetic(picking=Picking(None, dtype, is_filter=True))
        if moving.request:
            request = moving.request._replace(dtype=dtype if is_float(dtype) else None)
            arithmetic = _arithmetic(request, resolve(request, (1,), source), moving.min_count, careful)
        form = out.shape, out.strides, dtype
        window = _window(moving, data.shape)
        given = operand.layout, window, arithmetic, form
        if not operand.masks and (job := tiny_job(*given) or histogram_job(*given)):
            job.run(out, data)
            break
        sliding = Sliding(operand.layout, operand.mask_layouts, window, arithmetic, form)
        check_fits_in_memory(sliding.workspace_bytes, f"a window of {moving.sizes}")
        if sliding.run(out, *operand.arrays):
            break
    return out


def run(moving: Moving, x: object, where: object) -> Array:
    if missing_integers.holds_na(x):
        x = missing_integers.exactly_with_nan(x, "a moving window")
    operand = operand_of(x, where, None)
    if not moving.sizes:  # one element, as an axis of length 1
        moving, operand = moving._replace(sizes=(1,)), operand.block((None,))  # type: ignore[arg-type]
        return _with_mask(moving, operand)[0]  # type: ignore[no-any-return]
    return _with_mask(moving, operand)


def _with_mask(moving: Moving, operand: Operand) -> Array:
    found = _slide(moving, operand, moving.result_type(supported(operand.data.dtype)))
    if not operand.is_masked or (moving.request and moving.request.statistic is reductions.COUNT):
        return found
    counts = _with_mask(moving._replace(request=request_for(reductions.COUNT, 0)), operand)
    return results.masked_where(counts < max(1, moving.min_count), found)
