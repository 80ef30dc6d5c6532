"""Take apart the kinds of array that astropy's statistics accept."""

from typing import Any, NamedTuple

import numpy as np
from astropy.units import Quantity

from tilefold.dtypes import LARGEST_EXACT, Array
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import arrays


class Data(NamedTuple):
    values: Array
    hidden: Array | None  # the mask of a masked array, if it has one
    unit: Any  # of a Quantity, or None

    @property
    def for_engine(self) -> Array:
        """The engine reads a masked array's mask in place."""
        return self.values if self.hidden is None else np.ma.MaskedArray(self.values, self.hidden)

    def with_unit(self, result: Any) -> Any:
        return result if self.unit is None else result << self.unit


def parts_of(data: Any) -> Data:
    if type(data) is Quantity:
        parts = Data(arrays.plain(data.value), None, data.unit)
    elif type(data) is np.ma.MaskedArray:
        parts = Data(arrays.plain(data.data), None if data.mask is np.ma.nomask else np.asarray(data.mask), None)
        if data.hardmask:
            raise Declined("a hard mask")
        if data.mask.all():
            raise Declined("input that is all masked")
    else:
        parts = Data(arrays.plain(data), None, None)
    if parts.values.dtype.kind != "f" and parts.values.itemsize == 8:
        arrays.check_within(parts.values, LARGEST_EXACT / 2)  # astropy takes integers through float64.
    return parts
