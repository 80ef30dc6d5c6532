"""Compute a statistic of stored numbers, and decode the result.

Where it can, the engine reads those numbers in place, under a mask of the missing ones.
"""

import math
from typing import Any

import numpy as np
import xarray as xr

from tilefold.core.arguments import as_result_type
from tilefold.core.call import request_for
from tilefold.dtypes import F64, DType, is_float, supported
from tilefold.stats.weighted import with_weights
from tilefold.xarray.arguments import Data, Job
from tilefold.xarray.meanings import Meaning
from tilefold.xarray.scope import Scope
from tilefold.xarray.storage import Packing, Stored, both, is_float_array, with_nan
from tilefold.xarray.units import Unit, split_unit


class Calculation:
    """One statistic of one variable's numbers, which have no unit."""

    def __init__(self, job: Job, scope: Scope, stored: Stored, meanings: list[Meaning]) -> None:
        self._job = job
        self._scope = scope
        self._meanings = meanings
        self._options = dict(job.options)
        self._dtype = as_result_type(job.options["dtype"]) if "dtype" in job.options else None
        if stored.packing is not None and self._dtype is not None and not is_float(self._dtype):
            raise ValueError(
                f"the result of a packed variable is unpacked, so dtype={self._dtype} would round it;"
                " use a float type, or take scale_factor and add_offset out of the attributes"
            )
        self._input = stored.decoded() if self._must_decode(stored) else stored
        self._mask = self._input.unmarked()
        self._has_fill_value = job.options.get("fill_value") is not None
        self._blanks_empty = False  # whether an empty slice gets a 0 from the engine, and NaN afterwards
        # Whether the input's markers also mark the missing elements of the first result.
        self.has_markers = self._has_fill_value and job.options["fill_value"] in stored.all_markers

    def _must_decode(self, stored: Stored) -> bool:
        """Tell whether the result cannot be found from the stored numbers."""
        job = self._job
        if stored.markers and not job.skipna:
            return True  # The missing elements have to act as NaN does.
        if stored.packing is None:
            return False
        if stored.packing.scale <= 0:
            return True  # The order is reversed, and neither ties nor all kinds of quantile are symmetric.
        if is_float_array(stored.data) and stored.data.dtype.itemsize == 2:
            return True  # A result in the stored type would be too coarse, and might overflow.
        if job.options.get("initial") is not None or job.options.get("fill_value") is not None:
            return True  # These are unpacked values, which may have no stored form.
        if (job.statistic.takes_dim or job.statistic.has_bands) and job.where is not None and not stored.markers:
            return True  # An element is picked in its own type, where nothing could stand for an emptied slice.
        if self._meanings[0] in (Meaning.MAGNITUDE, Meaning.SQUARES):
            return stored.packing.offset != 0
        return self._meanings[0] is Meaning.PRODUCT

    def hide(self, mask: Data | None) -> None:
        """Leave out the elements where `mask` is false."""
        self._mask = both(self._mask, mask)

    def weigh(self, variable: xr.Variable) -> None:
        """Take the weights, whose unit cancels. A missing weight makes its element missing."""
        numbers, _ = split_unit(variable.data)
        supported(getattr(numbers.dtype, "numpy_dtype", numbers.dtype), "weights")
        weights = Stored.read(numbers, variable.attrs)
        if weights.packing is not None or not self._job.skipna:
            self.hide(weights.unmarked() if self._job.skipna else None)
            weights = weights.decoded()
        self._options["weights"] = weights.data
        self.hide(weights.unmarked())
        if self._job.min_count:
            self.hide(weights.data != 0)
        # Only `average` takes a NaN for a missing weight. The others refuse it.
        if self._job.skipna and is_float_array(weights.data) and self._job.statistic.takes_weights:
            is_number = ~np.isnan(weights.data)
            if not isinstance(is_number, np.ndarray) or not is_number.all():
                self.hide(is_number)

    def run(self) -> list[Data]:
        job, scope, packing = self._job, self._scope, self._input.packing
        gaps = None if self._has_fill_value else scope.gaps
        can_be_too_few = self._can_be_too_few()
        needs_nan = packing is not None or gaps is not None or can_be_too_few

        if packing is not None and job.statistic.takes_dtype and not scope.has_own_type:
            self._options["dtype"] = F64
        marker = self._prepare_for_empty_slices(needs_nan)
        results = scope.compute(job.statistic, self._input.data, self._mask, self._options, job.skipna)

        if marker is not None and (needs_nan or not job.keep_attrs):
            results[0] = with_nan(results[0], results[0] == marker)
        elif marker is not None:
            self.has_markers = True
        if packing is not None:
            results = [self._unpacked(packing, *pair) for pair in zip(results, self._meanings, strict=True)]
        if gaps is not None:
            results[0] = with_nan(results[0], gaps)
        if can_be_too_few or self._blanks_empty:
            results[0] = with_nan(results[0], self._counts() < max(job.min_count, 1))
        return results

    def _can_be_too_few(self) -> bool:
        """Tell whether `min_count` may ask for NaN. Integers that nothing hides stay integers if they are enough."""
        if self._job.min_count == 0:
            return False
        if self._mask is not None or is_float_array(self._input.data):
            return True
        counts = self._scope.count(np.broadcast_to(True, self._input.data.shape), None)
        return bool(np.any(counts < self._job.min_count))

    def _prepare_for_empty_slices(self, needs_nan: bool) -> Any:
        """Give an integer result a way to say that nothing was left. Return the marker, if that is the way."""
        statistic = self._job.statistic
        if not math.isnan(statistic.outputs[0].of_nothing) or self._scope.has_own_type or self._has_fill_value:
            return None
        source = supported(self._input.data.dtype)
        result = self._result_type(source)
        if is_float(result):
            return None
        holds_marker = self._dtype is None or (self._job.keep_attrs and np.can_cast(source, result))
        if self._input.markers and holds_marker and self._meanings[0] is Meaning.LEVEL:
            marker = self._input.all_markers[0]
            self._options["fill_value"] = int(marker)
            return marker
        if needs_nan and self._input.packing is None:
            self._options["fill_value"] = 0
            self._blanks_empty = True
        return None  # Otherwise the engine asks for a fill_value if it needs one.

    def _result_type(self, source: DType) -> DType:
        options = {name: value for name, value in self._options.items() if name != "weights"}
        statistic = with_weights(self._job.statistic) if "weights" in self._options else self._job.statistic
        return request_for(statistic, 0, **options).result_types(source)[0]

    def _counts(self) -> Data:
        return self._scope.count(self._input.data, self._mask)

    def _unpacked(self, packing: Packing, result: Data, meaning: Meaning) -> Data:
        """Turn a statistic of the stored numbers into that of the values which they stand for."""
        dtype = packing.dtype if self._dtype is None else self._dtype
        match meaning:
            case Meaning.NUMBER:
                return result
            case Meaning.SHAPE:
                values = result
            case Meaning.LEVEL:
                values = packing._replace(dtype=F64 if dtype == F64 else packing.dtype).unpack(result)
            case Meaning.SPREAD | Meaning.MAGNITUDE:
                values = result * packing.scale
            case Meaning.VARIANCE | Meaning.SQUARES:
                values = result * packing.scale**2
            case Meaning.TOTAL:
                values = result * packing.scale
                if packing.offset != 0:
                    values = values + self._counts() * packing.offset
            case _:
                raise NotImplementedError(f"a result that is a {meaning.name.lower()} cannot be unpacked")
        return values.astype(dtype, copy=False)

    def unit_of_product(self, unit: Unit) -> Unit:
        """Raise a unit to the number of factors, which must be the same in every slice."""
        if unit.power(2) == unit:
            return unit
        if self._scope.fixed_count is not None:
            return unit.power(self._scope.fixed_count)
        data = self._input.data
        if not (self._job.skipna and is_float_array(data)):
            data = np.broadcast_to(True, data.shape)  # No value is skipped, so a lazy input need not be read.
        counts = self._scope.count(data, self._mask)
        if not isinstance(counts, np.ndarray | np.generic) or len(np.unique(counts)) > 1:
            raise ValueError(
                f"a product in {unit.native} needs as many factors in every slice, and for a lazy input that must be"
                " known beforehand; use skipna=False and no where=, or take the unit off"
            )
        return unit.power(int(np.max(counts, initial=0)))
