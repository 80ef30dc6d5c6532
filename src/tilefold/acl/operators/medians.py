"""The four median operators."""

import math
from functools import partial

import numpy as np

from tilefold.acl.declaration import Kind, Operator, TensorSpec
from tilefold.acl.operators import rules
from tilefold.acl.products import SUPPORTED
from tilefold.backends.array import run
from tilefold.chips.platforms import Ascend
from tilefold.core.call import request_for
from tilefold.core.statistic import Statistic
from tilefold.dtypes import I64, Array, is_bfloat16, is_float
from tilefold.stats import medians

_HEADER = "aclnn_median.h"


def _check_source(source: TensorSpec, platform: Ascend) -> None:
    if not platform.median_types:
        raise ValueError(f"{platform.name} ({platform.series}) is not a supported product; use {SUPPORTED}")
    if str(source.dtype) not in platform.median_types:
        raise ValueError(f"self has type {source.dtype}; {platform.name} supports {', '.join(platform.median_types)}")


def _check_along(
    self: TensorSpec, dim: int, keepDim: bool, valuesOut: TensorSpec, indicesOut: TensorSpec, platform: Ascend
) -> None:
    _check_source(self, platform)
    rules.check_type("valuesOut", valuesOut, self.dtype)
    rules.check_type("indicesOut", indicesOut, I64)
    axes = rules.axes_of(self.shape, [dim])
    rules.check_not_empty(self.shape, dim, "a median")
    if self.shape and self.shape[dim] == 1 and is_bfloat16(self.dtype):
        raise ValueError(
            f"dim {dim} of self's shape {self.shape} has length 1, which {platform.name} refuses for bfloat16"
        )
    rules.check_reduced_shape("valuesOut", valuesOut, self, axes, keepDim)
    rules.check_reduced_shape("indicesOut", indicesOut, self, axes, keepDim)


def _check_whole(self: TensorSpec, out: TensorSpec, platform: Ascend) -> None:
    _check_source(self, platform)
    rules.check_type("out", out, self.dtype)
    if math.prod(out.shape) != 1:
        raise ValueError(f"out has shape {out.shape}; it must have one element")
    if 0 in self.shape and not is_float(self.dtype):
        raise ValueError(f"self has shape {self.shape}; integers have no NaN to give as the median of nothing")


def _suspect_time_out(self: TensorSpec) -> str | None:
    limit = 150_000_000 if self.dtype == I64 else 725_000_000
    if is_float(self.dtype) or math.prod(self.shape) <= limit:
        return None
    return f"self has {math.prod(self.shape)} elements; a device may time out beyond {limit} of {self.dtype}"


def _compute_along(
    statistic: Statistic, self: Array, dim: int, keepDim: bool, valuesOut: Array, indicesOut: Array
) -> tuple[Array, Array]:
    run(request_for(statistic, dim, keepDim), self, outs=[valuesOut, indicesOut])
    return valuesOut, indicesOut


def _compute_whole(statistic: Statistic, self: Array, out: Array) -> Array:
    if self.size == 0:
        return np.full(out.shape, math.nan)
    over_all_axes = request_for(statistic, 0)._replace(axis=None)
    run(over_all_axes, self, outs=[out.reshape(()), np.empty((), I64)])
    return out


def _along_a_dimension(name: str, statistic: Statistic) -> Operator:
    return Operator(
        name,
        {
            "self": Kind.INPUT,
            "dim": Kind.INT64,
            "keepDim": Kind.BOOL,
            "valuesOut": Kind.OUTPUT,
            "indicesOut": Kind.OUTPUT,
        },
        partial(_compute_along, statistic),
        check=_check_along,
        suspect=_suspect_time_out,
        header=_HEADER,
    )


def _of_all_elements(name: str, statistic: Statistic) -> Operator:
    return Operator(
        name,
        {"self": Kind.INPUT, "out": Kind.OUTPUT},
        partial(_compute_whole, statistic),
        check=_check_whole,
        suspect=_suspect_time_out,
        header=_HEADER,
    )


NAN_MEDIAN_DIM = _along_a_dimension("aclnnNanMedianDim", medians.NANMEDIAN_DIM)
MEDIAN_DIM = _along_a_dimension("aclnnMedianDim", medians.MEDIAN_DIM)
NAN_MEDIAN = _of_all_elements("aclnnNanMedian", medians.NANMEDIAN_DIM)
MEDIAN = _of_all_elements("aclnnMedian", medians.MEDIAN_DIM)
