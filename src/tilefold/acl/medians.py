"""The rules of the four median operators, and their two phases, for Python and C."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tilefold import platforms
from tilefold.acl.status import Cause, Refusal
from tilefold.acl.streams import Use
from tilefold.backends.array import prepare
from tilefold.core.call import request_for
from tilefold.core.memory import overlaps, overlaps_itself
from tilefold.dtypes import I64, Array, DType, is_bfloat16, is_float
from tilefold.sizes import round_up
from tilefold.stats.medians import MEDIAN_DIM, NANMEDIAN_DIM

_SUPPORTED = "A2, A3, Ascend910A or Ascend910B"

MOST_DIMENSIONS = 8
OPERATORS = "aclnnNanMedianDim", "aclnnMedianDim", "aclnnNanMedian", "aclnnMedian"


class Described(NamedTuple):
    """A tensor, short of its contents."""

    shape: tuple[int, ...]
    dtype: DType


def current_product(name: str | None = None) -> platforms.Ascend:
    try:
        platform = platforms.choose(name)
    except ValueError as error:
        raise Refusal(f"{str(error).partition(';')[0]}; use {_SUPPORTED}") from None
    if not isinstance(platform, platforms.Ascend):
        raise Refusal(f"platform {platform.name} is a DSP, not an Ascend product; use {_SUPPORTED}")
    return platform


def tensor_names(operator: str) -> tuple[str, ...]:
    return ("self", "valuesOut", "indicesOut") if operator.endswith("Dim") else ("self", "out")


def _check_types(product: platforms.Ascend, names: Sequence[str], tensors: Sequence[Described]) -> None:
    dtype = tensors[0].dtype
    if not product.median_types:
        raise Refusal(f"{product.name} ({product.series}) is not a supported product; use {_SUPPORTED}")
    if str(dtype) not in product.median_types:
        raise Refusal(f"self has type {dtype}; {product.name} supports {', '.join(product.median_types)}")
    for name, tensor, wanted in zip(names, tensors, (dtype, dtype, I64), strict=False):
        if tensor.dtype != wanted:
            raise Refusal(f"{name} has type {tensor.dtype}; it must be {wanted}")
        if len(tensor.shape) > MOST_DIMENSIONS:
            raise Refusal(f"{name} has {len(tensor.shape)} dimensions; the most is {MOST_DIMENSIONS}")


def _check_along(product: platforms.Ascend, tensors: Sequence[Described], dim: int, keep: bool) -> None:
    shape, dtype = tensors[0]
    rank = max(len(shape), 1)
    if not -rank <= dim < rank:
        raise Refusal(f"dim is {dim}; for self of shape {shape} it must be from {-rank} to {rank - 1}")
    axis = dim % rank
    if shape and shape[axis] == 0:
        raise Refusal(f"dim {dim} of self's shape {shape} has length 0; a median needs at least one element")
    if shape and shape[axis] == 1 and is_bfloat16(dtype):
        raise Refusal(f"dim {dim} of self's shape {shape} has length 1, which {product.name} refuses for bfloat16")
    wanted = tuple(1 if i == axis else size for i, size in enumerate(shape) if keep or i != axis)
    for name, tensor in zip(("valuesOut", "indicesOut"), tensors[1:], strict=True):
        if tensor.shape != wanted:
            raise Refusal(
                f"{name} has shape {tensor.shape}; self of shape {shape}, dim {dim} and keepDim {keep} need {wanted}"
            )


def _check_whole(source: Described, out: Described) -> None:
    if math.prod(out.shape) != 1:
        raise Refusal(f"out has shape {out.shape}; it must have one element")
    if 0 in source.shape and not is_float(source.dtype):
        raise Refusal(f"self has shape {source.shape}; integers have no NaN to give as the median of nothing")


class Executor:
    """A call that has passed phase one."""

    def __init__(
        self, operator: str, product: platforms.Ascend, tensors: Sequence[Described], dim: int | None, keep: bool
    ) -> None:
        self.operator, self.names, self._dim, self._keep = operator, tensor_names(operator), dim, keep
        self._source = tensors[0]
        _check_types(product, self.names, tensors)
        if dim is None:
            _check_whole(*tensors)
        else:
            _check_along(product, tensors, dim, keep)
        # It grows with the results, so that a workspace kept from a smaller call is noticed.
        self.workspace_size = round_up(sum(math.prod(shape) * dtype.itemsize for shape, dtype in tensors[1:]), 512)

    @property
    def warning(self) -> str | None:
        shape, dtype = self._source
        limit = 150_000_000 if dtype == I64 else 725_000_000
        if is_float(dtype) or math.prod(shape) <= limit:
            return None
        return f"self has {math.prod(shape)} elements; a device may time out beyond {limit} of {dtype}"

    def check_outputs(self, outputs: Sequence[Array]) -> None:
        for name, out in zip(self.names[1:], outputs, strict=True):
            if not out.flags.writeable:
                raise Refusal(f"{name} is read-only")
            if overlaps_itself(out):
                raise Refusal(f"{name} has strides that give two results one address")
        if len(outputs) == 2 and np.shares_memory(outputs[0], outputs[1]):
            raise Refusal("valuesOut and indicesOut overlap")

    def check_launch(self, operator: str, workspace_size: int, has_workspace: bool) -> None:
        if operator != self.operator:
            raise Refusal(f"the executor came from {self.operator}GetWorkspaceSize, so only {self.operator} takes it")
        if workspace_size and not has_workspace:
            raise Refusal(f"workspace is a null pointer, but workspaceSize is {workspace_size}", Cause.NULL)
        if workspace_size < self.workspace_size:
            raise Refusal(f"the workspace is too small: workspaceSize is {workspace_size}, not {self.workspace_size}")

    def prepare(self, arrays: Sequence[Array], workspace: Array | None) -> tuple[Callable[[], object], list[Use]]:
        """The work of a launch, which may run many times, and the memory that it uses."""
        source, *outputs = arrays
        self.check_outputs(outputs)
        uses = [Use(name, array, name != "self") for name, array in zip(self.names, arrays, strict=True)]
        if workspace is not None:
            for use in uses:
                if overlaps(workspace, use.array):
                    raise Refusal(f"the workspace overlaps {use.name}, which a device would overwrite")
            uses.append(Use("workspace", workspace, True))
        if self._dim is None:
            outputs = [outputs[0].reshape(()), np.empty((), I64)]
            if source.size == 0:
                return partial(outputs[0].fill, math.nan), uses
        statistic = NANMEDIAN_DIM if "Nan" in self.operator else MEDIAN_DIM
        request = request_for(statistic, 0, self._keep)._replace(axis=self._dim)  # None is all axes, for the siblings
        return prepare(request, source, outputs), uses
