"""Signed integers in the order of the elements that they stand for. NaN comes after all, and hidden elements last."""

from tilefold.cpu.simd.floats import is_nan, storage
from tilefold.cpu.simd.vector import Vec, where
from tilefold.dtypes import DType, has_infinity, is_float, sign_bit, signed


def hidden_key(dtype: DType) -> int:
    """For an integer type, this is also the key of its largest value."""
    return sign_bit(dtype) - 1


def nan_key(dtype: DType) -> int:
    return sign_bit(dtype) - 2


def _offset(dtype: DType) -> int:
    """A float with one NaN of each sign has its keys moved down, to leave two of them free at the top."""
    return 0 if has_infinity(dtype) else 1


def _flip_negatives(bits: Vec, dtype: DType) -> Vec:
    return where(bits < 0, bits ^ sign_bit(dtype) - 1, bits)


def to_keys_of_numbers(raw: Vec, dtype: DType) -> Vec:
    """A NaN lands at one end or the other."""
    bits = raw.view(signed(dtype.itemsize))
    if not is_float(dtype):
        return bits if dtype.kind == "i" else bits ^ sign_bit(dtype)
    return _flip_negatives(bits, dtype) - _offset(dtype)


def to_keys(raw: Vec, dtype: DType, ties_zeros: bool = False) -> Vec:
    """-0 comes before +0, unless `ties_zeros` makes it +0."""
    keys = to_keys_of_numbers(raw, dtype)
    if not is_float(dtype):
        return keys
    if ties_zeros:
        keys = where(keys == -1 - _offset(dtype), keys.like(-_offset(dtype)), keys)
    return where(is_nan(raw, dtype), keys.like(nan_key(dtype)), keys)


def to_elements(keys: Vec, dtype: DType) -> Vec:
    """The keys of NaN and of hidden floats give a NaN."""
    if is_float(dtype):
        bits = _flip_negatives(keys + _offset(dtype), dtype)
    else:
        bits = keys if dtype.kind == "i" else keys ^ sign_bit(dtype)
    return bits.view(storage(dtype))
