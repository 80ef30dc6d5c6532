"""Between the numbers that FITS stores and the values that they stand for."""

import math
from collections.abc import Callable

import numpy as np

from tilefold.cli.formats.fits.hdus import Header, number
from tilefold.dtypes import BOOL, F16, F32, F64, U8, Array, DType, is_extension, sign_bit, unsigned


def sign_offset(stored: DType) -> int:
    """The BZERO that turns a stored integer type into the one of the other sign."""
    return -128 if stored == U8 else sign_bit(stored)


def with_other_sign(part: Array) -> Array:
    flipped: Array = np.bitwise_xor(part.view(f">u{part.itemsize}"), sign_bit(part.dtype))
    return flipped.view(np.dtype("i1") if part.dtype == U8 else unsigned(part.itemsize))


def decoder(stored: DType, header: Header) -> Callable[[Array], Array] | None:
    """Stored integers become integers again where the offset only changes their sign. A BLANK becomes NaN."""
    zero, scale = number(header, "BZERO", 0, whole=False), number(header, "BSCALE", 1, whole=False)
    blank = number(header, "BLANK") if "BLANK" in header and stored.kind != "f" else None
    changes_sign = stored.kind != "f" and scale == 1 and zero == sign_offset(stored)
    if blank is None and changes_sign:
        return with_other_sign
    if blank is None and (zero, scale) == (0, 1):
        return None
    result = F32 if stored.itemsize <= (4 if stored.kind == "f" else 2) else F64

    def decode(part: Array) -> Array:
        with np.errstate(all="ignore"):
            # In floats, adding 2^63 would round every small value away.
            wide = with_other_sign(part) if changes_sign else part.astype(F64) * float(scale) + float(zero)
            values: Array = wide.astype(result)
        if blank is not None:
            values[part == blank] = math.nan
        return values

    return decode


def storage_of(dtype: DType) -> tuple[DType, int]:
    """The stored type and BZERO. FITS has no 16-bit float or bool, so those are widened, exactly."""
    dtype = F32 if is_extension(dtype) else {F16: F32, BOOL: U8}.get(dtype, dtype)
    stored = np.dtype(f">{'f' if dtype.kind == 'f' else 'u' if dtype.itemsize == 1 else 'i'}{dtype.itemsize}")
    return stored, 0 if stored.kind == dtype.kind else sign_offset(stored)


def encode(values: Array) -> Array:
    stored, zero = storage_of(values.dtype)
    return (values.view(unsigned(values.itemsize)) ^ sign_bit(stored) if zero else values).astype(stored)
