"""Run a statistic in a moving window, from its declaration."""

import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from tilefold.backends.array import large_integers, window_forms, window_indices
from tilefold.backends.array.base import Plan
from tilefold.backends.array.retrying import retry
from tilefold.core import results
from tilefold.core.call import Call, Request, request_for
from tilefold.core.elements import element_bits
from tilefold.core.memory import check_fits_in_memory
from tilefold.core.methods import Counting, Folding, Ranking, Robust
from tilefold.core.operands import MaskData, Operand
from tilefold.core.scopes import SLICES, Window
from tilefold.core.statistic import Scale, Statistic
from tilefold.cpu.access.layout import Layout, Mask
from tilefold.cpu.window.arithmetic import Arithmetic
from tilefold.cpu.window.geometry import Extent
from tilefold.cpu.window.picking import Picking
from tilefold.cpu.window.plan import Sliding, plan_window
from tilefold.dtypes import F64, LARGEST_EXACT, Array, Form, integer_range, is_float
from tilefold.stats import medians, reductions
from tilefold.stats.common import float64_bits

_MOST_ELEMENTS = 2**30  # in a window; the kernels count them, and the positions of two windows, in 32 bits


class MovingPlan(Plan):
    def __init__(
        self,
        call: Call,
        layout: Layout,
        masks: tuple[Mask, ...],
        request: Request,
        plan_for: Callable[[Request, Operand], Plan],
    ) -> None:
        """`plan_for` finds the plans of other statistics in the same window, such as its count."""
        super().__init__(call, layout, masks)
        self._request = request
        self._window = cast(Window, call.scope)
        self._plan_for = plan_for
        # By whether the arithmetic is careful, and by the result's strides.
        self._slidings: dict[tuple[bool, tuple[int, ...]], Sliding] = {}

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        window = cast(Window, request.scope)
        if self.call.leading_shape:
            return [window_forms.for_each_quantile(self._compute, self.call, request, operand)]
        if not self.call.input_shape:
            return [self._of_scalar(operand)]
        if window.spans is not None and window.spans.order is not None:
            return [window_forms.within_labels(self._compute, self.call, request, window, operand)]
        data = operand.arrays[0]
        dtype = self.call.dtypes[0]
        check_fits_in_memory(data.size * dtype.itemsize, f"the result, of shape {data.shape},")
        (found,) = self.compute_into(np.empty_like(data, dtype), operand, window)
        if is_float(self.call.source) and not self.call.skips_nan:
            window_forms.spoil(self._compute, self.call, window, operand, found)
        return [found]

    def _compute(self, request: Request, operand: Operand) -> Array:
        return self._plan_for(request, operand).compute(operand, request)[0]

    def compute_into(self, found: Array, operand: Operand, window: Window) -> list[Array]:
        """Compute into an array of the result's shape and type, with any strides, that is apart from the input.

        This skips NaN. `window` is the plan's own, but with any spans that belong to this input.
        """
        call = self.call
        self._slide(operand, window, found)
        if found.size and large_integers.can_be_rounded(call.source):
            self._refuse_rounded_integers(operand, window, found)
        scale = call.statistic.outputs[0].scale
        if found.size and scale is Scale.INDEX:
            (axis,) = call.axes
            window_indices.count_along_axis(found, axis, self._extent())

        if operand.is_masked and scale is not Scale.COUNT:
            least = max(1, self._window.min_count or 0)
            return [results.masked_where(self._other(reductions.COUNT, operand, window) < least, found)]
        # Counting takes time and memory, so it is left out where the stand-in appears nowhere.
        if self.masks and call.lacks_value_of_nothing and found.max(initial=0) == self._value_of_nothing():
            check_no_window_is_empty(self._other(reductions.COUNT, operand, window) == 0, call)
        return [found]

    def _of_scalar(self, operand: Operand) -> Array:
        """Treat a lone element as an axis of length 1."""
        request = self._request._replace(scope=self._window._replace(sizes=(1,), befores=(0,)))
        series = operand.with_arrays([array[np.newaxis] for array in operand.arrays])
        return self._compute(request, series).reshape(())

    def _other(self, statistic: Statistic, operand: Operand, window: Window) -> Array:
        """Compute another statistic in the same window, as a plain array."""
        request = request_for(statistic, self.call.axes, scope=window._replace(min_count=0))
        return self._compute(request, operand._replace(is_masked=False))

    def _slide(self, operand: Operand, window: Window, out: Array) -> None:
        if not out.size:
            return
        if self._window.edges == "shrink" and not is_float(self.call.source) and not operand.masks:
            # The engine puts NaN outside the input. Integers have none, so they need a mask that is true inside.
            operand = operand._replace(masks=(MaskData(np.broadcast_to(True, out.shape), hides=False),))
        reaches = () if window.spans is None else (window.spans.backs, window.spans.aheads)
        if not self._attempt(operand, reaches, out, careful=False):
            retry(self.call, lambda: self._attempt(operand, reaches, out, careful=True))

    def _attempt(self, operand: Operand, reaches: Sequence[Array], out: Array, careful: bool) -> bool:
        """Run the engine once, planning it first if need be. Return False if a result was doubtful."""
        key = careful, out.strides
        if key not in self._slidings:
            out_form: Form = out.shape, out.strides, out.dtype
            sliding = plan_window(
                self.layout, operand.mask_layouts, self._extent(), self._arithmetic(careful), out_form
            )
            check_fits_in_memory(sliding.workspace_bytes, f"a window of {self._window.sizes}")
            self._slidings[key] = sliding
        return self._slidings[key].run(out, operand.arrays, reaches)

    def _extent(self) -> Extent:
        """Describe the window to the engine. If its edges shrink, what a box has past the whole axis is cut off."""
        window = self._window
        sizes = []
        befores = []
        for size, before, length in zip(window.sizes, window.befores, self.call.input_shape, strict=True):
            after = size - 1 - before
            if window.edges == "shrink" and window.footprint is None:
                before = min(before, length - 1)
                after = min(after, length - 1)
            sizes.append(before + 1 + after)
            befores.append(before)
        if math.prod(sizes) > _MOST_ELEMENTS:
            raise ValueError(f"a window of {window.sizes} is too large; it may have {_MOST_ELEMENTS} elements at most")
        edge_bits = element_bits(window.edge_value, self.call.source, "edge_value")
        varies = window.spans is not None and math.prod(sizes) > 1
        return Extent(tuple(sizes), tuple(befores), window.edges, edge_bits, window.footprint, varies)

    def _value_of_nothing(self) -> float:
        """Give what the engine writes for an empty window. If that is an error, any value can stand in."""
        call = self.call
        if call.fill_value is not None:
            return call.fill_value
        return integer_range(call.dtypes[0])[1] if call.lacks_value_of_nothing else results.value_of_nothing(call)

    def _arithmetic(self, careful: bool) -> Arithmetic:
        call = self.call
        result = call.dtypes[0]
        # With no recipe and no picking, a window only counts. The other methods add to that.
        counting = Arithmetic(
            min_count=min(self._window.min_count or 0, _MOST_ELEMENTS + 1),
            nothing=element_bits(self._value_of_nothing(), result, "fill_value"),
        )
        match call.statistic.method:
            case Counting():
                return counting
            case Folding() as method:
                of_valid = call.without_skipping()  # The window itself leaves NaN out.
                return counting._replace(
                    recipe=method.recipe_for(of_valid, careful), parameter=method.parameter(of_valid)
                )
            case Ranking() if self._request.leading is not None:
                (q,) = self._request.leading.flat
                picking = Picking(call.options["method"], result)
                return counting._replace(picking=picking, parameter=element_bits(q, F64, "q"))
            case Ranking():
                return counting._replace(picking=Picking(None, result, takes_upper_middle=call.picks_element))
            case Robust(in_windows=in_windows) if in_windows is not None:
                ranked, number = in_windows(call)
                return counting._replace(picking=Picking(None, result), ranked=ranked, parameter=float64_bits(number))
        raise TypeError(f"{call.statistic} has no kernel for a moving window")

    def _refuse_rounded_integers(self, operand: Operand, window: Window, found: Array) -> None:
        """Raise if float64 has changed a result that should have been one of the integers, or lie between two."""
        call = self.call
        if not is_float(call.dtypes[0]) or self._is_computed_exactly() or not large_integers.holds_large(operand):
            return
        if isinstance(call.statistic.method, Robust):
            centres = self._other(medians.NANMEDIAN, operand, window)
            is_rounded = large_integers.is_far_from_zero(centres) & (found == found)
        else:
            is_rounded = np.abs(found) >= LARGEST_EXACT
        if is_rounded.any():
            raise large_integers.rounding_error(f"a moving {call.statistic.name.removeprefix('nan')}")

    def _is_computed_exactly(self) -> bool:
        """Tell whether this is a sum, a mean or the like, which is computed from the integers and then rounded."""
        call = self.call
        if not isinstance(call.statistic.method, Folding):
            return False
        (type_of_slices,) = self._request._replace(scope=SLICES).result_types(call.source)
        return is_float(type_of_slices) or call.statistic.outputs[0].integer_range is not None


def check_no_window_is_empty(empty: Array, call: Call) -> None:
    if empty.any():
        raise ValueError(
            f"nothing is left of {np.count_nonzero(empty)} windows, and {call.dtypes[0]} has no NaN;"
            " use fill_value=, or a larger window, or a masked NumPy array as input, for a masked result"
        )
