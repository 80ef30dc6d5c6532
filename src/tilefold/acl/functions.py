"""The built-in operators on NumPy arrays, under their C names."""

from collections.abc import Sequence

from numpy.typing import DTypeLike

from tilefold.acl.calls import Planned, Stream, get_workspace_size, launch
from tilefold.acl.operators import elementwise, medians, reductions
from tilefold.dtypes import Array


def aclnnNanMedianDimGetWorkspaceSize(
    self: Array, dim: int, keepDim: bool, valuesOut: Array, indicesOut: Array, *, platform: str | None = None
) -> Planned:
    """Check a `nanmedian_dim` call, and return (status, workspaceSize, executor)."""
    return get_workspace_size(medians.NAN_MEDIAN_DIM, self, dim, keepDim, valuesOut, indicesOut, platform=platform)


def aclnnNanMedianDim(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(medians.NAN_MEDIAN_DIM, workspace, workspaceSize, executor, stream)


def aclnnMedianDimGetWorkspaceSize(
    self: Array, dim: int, keepDim: bool, valuesOut: Array, indicesOut: Array, *, platform: str | None = None
) -> Planned:
    """Check a `median_dim` call, and return (status, workspaceSize, executor)."""
    return get_workspace_size(medians.MEDIAN_DIM, self, dim, keepDim, valuesOut, indicesOut, platform=platform)


def aclnnMedianDim(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(medians.MEDIAN_DIM, workspace, workspaceSize, executor, stream)


def aclnnNanMedianGetWorkspaceSize(self: Array, out: Array, *, platform: str | None = None) -> Planned:
    """Check a call for the lower median of all elements but NaN, and return (status, workspaceSize, executor)."""
    return get_workspace_size(medians.NAN_MEDIAN, self, out, platform=platform)


def aclnnNanMedian(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(medians.NAN_MEDIAN, workspace, workspaceSize, executor, stream)


def aclnnMedianGetWorkspaceSize(self: Array, out: Array, *, platform: str | None = None) -> Planned:
    """Check a call for the lower median of all elements, and return (status, workspaceSize, executor)."""
    return get_workspace_size(medians.MEDIAN, self, out, platform=platform)


def aclnnMedian(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(medians.MEDIAN, workspace, workspaceSize, executor, stream)


def aclnnReduceSumGetWorkspaceSize(
    self: Array, dims: Sequence[int], keepDims: bool, dtype: DTypeLike, out: Array, *, platform: str | None = None
) -> Planned:
    """Check a call for the sum over `dims`, and return (status, workspaceSize, executor)."""
    return get_workspace_size(reductions.REDUCE_SUM, self, dims, keepDims, dtype, out, platform=platform)


def aclnnReduceSum(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(reductions.REDUCE_SUM, workspace, workspaceSize, executor, stream)


def aclnnMeanGetWorkspaceSize(
    self: Array, dims: Sequence[int], keepDims: bool, dtype: DTypeLike, out: Array, *, platform: str | None = None
) -> Planned:
    """Check a call for the mean over `dims`, and return (status, workspaceSize, executor)."""
    return get_workspace_size(reductions.MEAN, self, dims, keepDims, dtype, out, platform=platform)


def aclnnMean(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(reductions.MEAN, workspace, workspaceSize, executor, stream)


def aclnnArgMaxGetWorkspaceSize(
    self: Array, dim: int, keepDim: bool, out: Array, *, platform: str | None = None
) -> Planned:
    """Check a call for the index of the first largest element, and return (status, workspaceSize, executor)."""
    return get_workspace_size(reductions.ARG_MAX, self, dim, keepDim, out, platform=platform)


def aclnnArgMax(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(reductions.ARG_MAX, workspace, workspaceSize, executor, stream)


def aclnnCastGetWorkspaceSize(self: Array, dtype: DTypeLike, out: Array, *, platform: str | None = None) -> Planned:
    """Check a conversion to `dtype`, and return (status, workspaceSize, executor)."""
    return get_workspace_size(elementwise.CAST, self, dtype, out, platform=platform)


def aclnnCast(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(elementwise.CAST, workspace, workspaceSize, executor, stream)


def aclnnInplaceCopyGetWorkspaceSize(selfRef: Array, src: Array, *, platform: str | None = None) -> Planned:
    """Check a copy that broadcasts and converts `src`, and return (status, workspaceSize, executor)."""
    return get_workspace_size(elementwise.INPLACE_COPY, selfRef, src, platform=platform)


def aclnnInplaceCopy(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(elementwise.INPLACE_COPY, workspace, workspaceSize, executor, stream)


def aclnnAddGetWorkspaceSize(
    self: Array, other: Array, alpha: float, out: Array, *, platform: str | None = None
) -> Planned:
    """Check a call for `self + alpha * other`, and return (status, workspaceSize, executor)."""
    return get_workspace_size(elementwise.ADD, self, other, alpha, out, platform=platform)


def aclnnAdd(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(elementwise.ADD, workspace, workspaceSize, executor, stream)


def aclnnInplaceAddGetWorkspaceSize(
    selfRef: Array, other: Array, alpha: float, *, platform: str | None = None
) -> Planned:
    """Check a call for `selfRef += alpha * other`, and return (status, workspaceSize, executor)."""
    return get_workspace_size(elementwise.INPLACE_ADD, selfRef, other, alpha, platform=platform)


def aclnnInplaceAdd(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return launch(elementwise.INPLACE_ADD, workspace, workspaceSize, executor, stream)
