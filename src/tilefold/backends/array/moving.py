"""Run a statistic in a moving window, from its declaration."""

import math

import numpy as np

from tilefold.backends.array import large_integers, missing_integers
from tilefold.core import results
from tilefold.core.call import Call, Request, request_for, resolve
from tilefold.core.elements import element_bits
from tilefold.core.memory import check_fits_in_memory
from tilefold.core.methods import Counting, Folding, Ranking, Robust
from tilefold.core.operands import Operand, operand_of
from tilefold.core.windows import Moving
from tilefold.cpu.window.geometry import Window
from tilefold.cpu.window.picking import Picking
from tilefold.cpu.window.plan import Arithmetic, Sliding
from tilefold.cpu.window.shortcuts import histogram_job, tiny_job
from tilefold.dtypes import F64, I64, LARGEST_EXACT, Array, DType, integer_range, is_float, supported
from tilefold.stats import medians, reductions, robust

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


def _stand_in(moving: Moving, dtype: DType) -> float:
    """Give what the median filter writes for an empty window. An integer type has no NaN, so any value must do."""
    if moving.fill_value is not None:
        return moving.fill_value
    return math.nan if is_float(dtype) else integer_range(dtype)[1]


def check_fill_value(moving: Moving, dtype: DType) -> None:
    """Check it as a statistic that picks an element would."""
    if moving.fill_value is not None:
        resolve(request_for(reductions.MAX, 0, fill_value=moving.fill_value), (1,), dtype)


def lacks_value_of_nothing(moving: Moving, source: DType) -> bool:
    return moving.request is None and moving.fill_value is None and not is_float(source)


def check_something_is_left(empty: Array, dtype: DType) -> None:
    if empty.any():
        raise ValueError(
            f"nothing is left of {np.count_nonzero(empty)} windows, and {dtype} has no NaN;"
            " use fill_value=, or a larger window, or a masked NumPy array as input, for a masked result"
        )


def _slide(moving: Moving, operand: Operand, dtype: DType) -> Array:
    data, source = operand.arrays[0], supported(operand.data.dtype)
    check_fits_in_memory(data.size * dtype.itemsize, f"the result, of shape {data.shape},")
    out = np.empty_like(data, dtype)
    if not out.size:
        return out
    if moving.edges == "shrink" and not is_float(source) and not operand.masks:
        operand = operand._replace(masks=((np.broadcast_to(True, data.shape), False),))
    for careful in (False, True):
        if moving.request is None:
            nothing = element_bits(_stand_in(moving, dtype), dtype, "fill_value")
            arithmetic = Arithmetic(picking=Picking(None, dtype, is_filter=True), nothing=nothing)
        else:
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
    source = supported(operand.data.dtype)
    check_fill_value(moving, source)
    found = _slide(moving, operand, moving.result_type(source))
    if moving.request and large_integers.can_be_rounded(source) and found.size:
        _refuse_rounded_integers(moving, moving.request, operand, found)
    if operand.is_masked and not (moving.request and moving.request.statistic is reductions.COUNT):
        return results.masked_where(_counts(moving, operand) < max(1, moving.min_count), found)
    # Counting takes time and memory, so it is left out where the stand-in appears nowhere.
    if operand.masks and lacks_value_of_nothing(moving, source) and found.max(initial=0) == _stand_in(moving, source):
        check_something_is_left(_counts(moving, operand) == 0, source)
    return found


def _counts(moving: Moving, operand: Operand) -> Array:
    return _slide(moving._replace(request=request_for(reductions.COUNT, 0)), operand, I64)


def _refuse_rounded_integers(moving: Moving, request: Request, operand: Operand, found: Array) -> None:
    """Sums, means and variances are computed from the exact integers. The others pick elements, as float64."""
    call = resolve(request, (1,), operand.data.dtype)
    is_exact = isinstance(call.statistic.method, Counting | Folding) and not call.picks_element
    if is_exact or not large_integers.holds_large(operand):
        return
    if isinstance(call.statistic.method, Robust):
        centres = _slide(moving._replace(request=request_for(medians.NANMEDIAN, 0)), operand, F64)
        is_rounded = large_integers.is_far_from_zero(centres)
    else:
        is_rounded = np.abs(found) >= LARGEST_EXACT
    if is_rounded.any():
        raise large_integers.rounding_error(f"a moving {call.statistic.name.removeprefix('nan')}")
