"""Read how a variable is stored: the numbers that mark missing elements, its packing, and `_Unsigned`."""

import math
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from tilefold.core.nullable import is_nullable
from tilefold.dtypes import BOOL, F32, F64, LARGEST_EXACT, DType, integer_range, is_float, supported
from tilefold.xarray.arguments import Data

MARKER_NAMES = "_FillValue", "missing_value", "nodata"
PACKING_NAMES = "scale_factor", "add_offset"


def type_with_nan(dtype: DType) -> DType:
    """Return the float type that xarray promotes `dtype` to."""
    if is_float(supported(dtype)):
        return supported(dtype)
    return F32 if dtype.kind in "iu" and dtype.itemsize <= 2 else F64


def with_nan(data: Data, is_missing: Data) -> Data:
    """Put NaN where an element is missing, in a float type that rounds none of the others."""
    if data.dtype.kind in "iu" and data.dtype.itemsize == 8:
        data = np.where(is_missing, data.dtype.type(0), data)
        is_lazy = not isinstance(data, np.ndarray)
        data = data.map_blocks(_unless_rounded, dtype=data.dtype) if is_lazy else _unless_rounded(data)
    return np.where(is_missing, type_with_nan(data.dtype).type(math.nan), data)


def _unless_rounded(integers: Data) -> Data:
    if ((integers > LARGEST_EXACT) | (integers < -LARGEST_EXACT)).any():
        raise ValueError(
            "integers beyond 2**53 would be rounded to make room for NaN; subtract an offset first,"
            " or convert them to floats if the rounding does not matter"
        )
    return integers


def is_float_array(data: Data) -> bool:
    """Tell whether the array can hold NaN. It may have either byte order, as those of NetCDF 3 files do."""
    return is_float(supported(data.dtype))


def both(mask: Data | None, other: Data | None) -> Data | None:
    """Combine two masks. None is one that hides nothing."""
    if mask is None:
        return other
    return mask if other is None else mask & other


class Packing(NamedTuple):
    """A stored number `x` stands for `x * scale + offset`, which has the type `dtype`."""

    scale: float
    offset: float
    dtype: DType

    def unpack(self, stored: Data) -> Data:
        """Round as xarray does, so that a picked element equals the decoded one."""
        values = stored.astype(self.dtype)
        values *= self.scale
        values += self.offset
        return values


class Stored(NamedTuple):
    """A variable's numbers, and what its attributes say about them."""

    data: Data
    markers: Mapping[str, list[Any]]  # for each attribute, the elements that it marks as missing
    packing: Packing | None

    @classmethod
    def read(cls, data: Data, attrs: Mapping[Hashable, object]) -> Self:
        """Read the attributes. A NumPy or Dask array is not copied or computed."""
        data = _without_na(data)
        # A comparison inherits its operand's attributes, which say nothing about True and False.
        if data.dtype == BOOL:
            return cls(data, {}, None)
        written_type = supported(data.dtype)
        data = _with_declared_sign(data, attrs)
        markers = {}
        for name in MARKER_NAMES:
            if name in attrs and (elements := _elements(attrs[name], written_type, supported(data.dtype))):
                markers[name] = elements
        return cls(data, markers, _packing(data.dtype, attrs))

    @property
    def all_markers(self) -> list[Any]:
        """Each marker comes once, and `_FillValue` first."""
        return list(dict.fromkeys(marker for elements in self.markers.values() for marker in elements))

    @property
    def is_plain(self) -> bool:
        return not self.markers and self.packing is None

    def unmarked(self) -> Data | None:
        """Return the mask of the elements that are no marker, or None if there are no markers."""
        mask = None
        for marker in self.all_markers:
            mask = both(mask, self.data != marker)
        return mask

    def decoded(self) -> "Stored":
        """Return what the numbers stand for, with NaN for the missing ones. That is a copy, unless they are plain."""
        values = self.data if self.packing is None else self.packing.unpack(self.data)
        if (unmarked := self.unmarked()) is not None:
            values = with_nan(values, ~unmarked)
        return Stored(values, {}, None)


def _without_na(data: Data) -> Data:
    """Turn one of pandas's nullable arrays into NumPy's, with NaN for NA."""
    if not is_nullable(data):
        return data
    dtype = data.dtype.numpy_dtype
    if not data.isna().any():
        return data.to_numpy(dtype)
    if is_float(dtype):
        return data.to_numpy(dtype, na_value=np.nan)
    if ((data > 2**53) | (data < -(2**53))).any():
        raise ValueError("integers beyond 2^53 beside an NA would be rounded; use fillna(), and a mask as where=")
    return data.to_numpy(F64, na_value=np.nan)


def _with_declared_sign(data: Data, attrs: Mapping[Hashable, object]) -> Data:
    """NetCDF 3 has no unsigned types, so it writes their bits as signed ones and sets `_Unsigned`."""
    kind = {"true": "u", "false": "i"}.get(str(attrs.get("_Unsigned")).lower())
    if kind is None or data.dtype.kind not in "iu" or data.dtype.kind == kind:
        return data
    declared = np.dtype(f"{data.dtype.byteorder}{kind}{data.dtype.itemsize}")
    return data.view(declared) if isinstance(data, np.ndarray) else data.astype(declared)


def numbers_in(attribute: Any) -> Iterator[float]:
    """Yield the numbers that an attribute holds, also as text. Anything else equals no element, and is passed over."""
    for item in np.ravel(np.asarray(attribute, object)):
        if isinstance(item, int | np.integer):
            yield int(item)
        else:
            with suppress(TypeError, ValueError):
                is_whole_text = isinstance(item, str) and item.strip().lstrip("+-").isdigit()
                yield int(item) if is_whole_text else float(item)


def _elements(attribute: object, written_type: DType, dtype: DType) -> list[Any]:
    """Convert an attribute's numbers to elements of `dtype`, and leave out those that no element can equal."""
    elements = []
    for number in numbers_in(attribute):
        if is_float(dtype):
            # A float32 file often has a float64 marker, such as 1e20, which was rounded when it was written.
            with np.errstate(over="ignore"):
                element = dtype.type(float(number))
            if np.isfinite(element) or math.isinf(number):
                elements.append(element)
        elif _fits(number, dtype):
            elements.append(dtype.type(number))
        elif _fits(number, written_type):
            elements.append(written_type.type(number).view(dtype.type))
    return elements


def _fits(number: float, dtype: DType) -> bool:
    lowest, highest = integer_range(dtype)
    return lowest <= number <= highest and number == int(number)


def _packing(dtype: DType, attrs: Mapping[Hashable, Any]) -> Packing | None:
    given = {name: attrs[name] for name in PACKING_NAMES if attrs.get(name) is not None}
    numbers = {"scale_factor": 1.0, "add_offset": 0.0}
    for name, attribute in given.items():
        found = list(numbers_in(attribute))
        if len(found) != 1 or not math.isfinite(found[0]):
            raise ValueError(f"the attribute {name} is {attribute!r}; it must be one finite number")
        numbers[name] = float(found[0])
    # Readers of GeoTIFF give every raster a scale of 1 and an offset of 0.
    if numbers == {"scale_factor": 1, "add_offset": 0}:
        return None
    is_single = all(np.asarray(attribute).dtype.type is np.float32 for attribute in given.values())
    unpacked_type = F32 if is_single and type_with_nan(dtype).itemsize <= 4 else F64
    return Packing(numbers["scale_factor"], numbers["add_offset"], unpacked_type)
