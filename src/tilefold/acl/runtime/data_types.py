"""The values of aclDataType."""

import ctypes

from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.status import Refusal
from tilefold.dtypes import BOOL, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, DType, bfloat16

_NUMPY_TYPES = {
    0: F32,
    1: F16,
    2: I8,
    3: I32,
    4: U8,
    6: I16,
    7: U16,
    8: U32,
    9: I64,
    10: U64,
    11: F64,
    12: BOOL,
}
_BFLOAT16 = 27  # Its NumPy type is slow to load, so only a program that uses it waits for that.
_STRING = 13
# Types that descriptors accept and the operators refuse, with the least size of one value in bytes.
_OTHER_TYPES = {
    _STRING: ("ACL_STRING", 1),
    16: ("ACL_COMPLEX64", 8),
    17: ("ACL_COMPLEX128", 16),
    29: ("ACL_INT4", 1),
    30: ("ACL_UINT1", 1),
    33: ("ACL_COMPLEX32", 4),
}


def dtype_of(name: str, data_type: int) -> DType:
    if data_type == _BFLOAT16:
        return bfloat16()
    if data_type not in _NUMPY_TYPES:
        label = _OTHER_TYPES[data_type][0] if data_type in _OTHER_TYPES else ctypes.c_int(data_type).value
        raise Refusal(f"{name} has data type {label}, which no operator supports")
    return _NUMPY_TYPES[data_type]


def element_size(data_type: int) -> int:
    if data_type == _BFLOAT16:
        return 2
    if data_type in _NUMPY_TYPES:
        return _NUMPY_TYPES[data_type].itemsize
    if data_type in _OTHER_TYPES:
        return _OTHER_TYPES[data_type][1]
    raise Refusal(f"dataType is {ctypes.c_int(data_type).value}, which is not a defined aclDataType")


def aclDataTypeSize(caller: Caller, size: int, data_type: int) -> None:
    pointers.at("size", size).value = 0 if data_type == _STRING else element_size(data_type)
