"""Operators that take every kind of parameter, for acl_operators.cpp."""

import os
import time

import numpy as np

from tilefold.acl import Kind, Operator


def echo(numbers, reals, flags, scalar, dtype, flag, tiny, small, large, single, twice, text, absent):
    found = [*numbers, *reals, *flags, scalar, dtype.itemsize, flag, tiny, small, large, single, twice]
    return np.array([*found, len(text), absent is None], float)


def dawdle(out):
    time.sleep(0.2)
    os.write(2, b"computed\n")
    return np.zeros_like(out)


DAWDLE = Operator("aclnnDawdle", {"out": Kind.OUTPUT}, dawdle, header="aclnn_declared.h")
ECHO = Operator(
    "aclnnEcho",
    {
        "numbers": Kind.INT_ARRAY,
        "reals": Kind.FLOAT_ARRAY,
        "flags": Kind.BOOL_ARRAY,
        "scalar": Kind.SCALAR,
        "dtype": Kind.DATA_TYPE,
        "flag": Kind.BOOL,
        "tiny": Kind.INT8,
        "small": Kind.INT32,
        "large": Kind.INT64,
        "single": Kind.FLOAT,
        "twice": Kind.DOUBLE,
        "text": Kind.STRING,
        "absent": Kind.INPUT,
        "out": Kind.OUTPUT,
    },
    echo,
    optional=["absent"],
    header="aclnn_declared.h",
)
CAT = Operator(
    "aclnnCat",
    {"tensors": Kind.INPUT_LIST, "dim": Kind.INT64, "out": Kind.OUTPUT},
    lambda tensors, dim: np.concatenate(tensors, dim),
)
BROKEN = Operator("aclnnBroken", {"out": Kind.OUTPUT}, lambda out: 1 // 0, header="aclnn_declared.h")
