"""Run a statistic of observations that have several bands."""

import numpy as np

from tilefold.backends.array import large_integers
from tilefold.backends.array.base import SlicePlan
from tilefold.core import results
from tilefold.core.call import Request, reduced_shape
from tilefold.core.memory import check_fits_in_memory
from tilefold.core.methods import OfVectors, method_of
from tilefold.core.operands import Operand
from tilefold.cpu.bands.plan import Pixels
from tilefold.dtypes import I64, Array, Form


def _form_of(array: Array) -> Form:
    return array.shape, array.strides, array.dtype


class VectorPlan(SlicePlan):
    """Until the end, its results keep every axis."""

    _pixels: Pixels | None = None

    def compute(self, operand: Operand, request: Request) -> list[Array]:
        call = self.call
        (axis,) = call.axes
        bands = call.options["bands"] % len(call.input_shape)
        data = operand.arrays[0]
        values = np.empty(reduced_shape(call.input_shape, [axis], keepdims=True), call.dtypes[0])
        indices = np.full(reduced_shape(call.input_shape, [axis, bands], keepdims=True), -1, I64)
        if not self.is_empty:
            if large_integers.can_be_rounded(call.source) and large_integers.holds_large(operand):
                raise large_integers.rounding_error(call.statistic.name)
            self._planned(axis, bands, values, indices).run(values, indices, *operand.arrays)
            if call.picks_element:
                values[...] = np.take_along_axis(data, np.maximum(indices, 0), axis)

        indices = np.broadcast_to(indices, values.shape)
        empty = indices < 0
        np.copyto(values, np.array(results.value_of_nothing(call), values.dtype), where=empty)
        found = [part.reshape(call.shape) for part in (values, indices)[: len(call.dtypes)]]
        return results.mark_empty(call, found, empty.reshape(call.shape), operand.is_masked)

    def _planned(self, axis: int, bands: int, values: Array, indices: Array) -> Pixels:
        if self._pixels is None:
            finder = method_of(self.call, OfVectors).finder
            computed = None if self.call.picks_element else _form_of(values)
            pixels = Pixels(self.layout, self.masks, axis, bands, finder, computed, _form_of(indices))
            check_fits_in_memory(pixels.workspace_bytes, "one pixel's observations")
            self._pixels = pixels
        return self._pixels
