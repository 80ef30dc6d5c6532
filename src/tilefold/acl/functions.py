"""The built-in operators on NumPy arrays, under their C names."""

from __future__ import annotations

from collections.abc import Sequence

from numpy.typing import DTypeLike

from tilefold.acl.calls import Planned, Stream, get_workspace_size, launch
from tilefold.acl.operators import elementwise, medians, reductions
from tilefold.acl.shared_docs import documented
from tilefold.dtypes import Array


@documented
def aclnnNanMedianDimGetWorkspaceSize(
    self: Array, dim: int, keepDim: bool, valuesOut: Array, indicesOut: Array, *, platform: str | None = None
) -> Planned:
    """Check and plan the lower median along `dim` and its index, ignoring NaN.

    Parameters
    ----------
    {self, dim, keepDim, valuesOut, indicesOut, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnNanMedianDim}
    """
    return get_workspace_size(medians.NAN_MEDIAN_DIM, self, dim, keepDim, valuesOut, indicesOut, platform=platform)


@documented
def aclnnNanMedianDim(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnNanMedianDimGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnNanMedianDim}
    """
    return launch(medians.NAN_MEDIAN_DIM, workspace, workspaceSize, executor, stream)


@documented
def aclnnMedianDimGetWorkspaceSize(
    self: Array, dim: int, keepDim: bool, valuesOut: Array, indicesOut: Array, *, platform: str | None = None
) -> Planned:
    """Check and plan the lower median along `dim` and its index.

    Parameters
    ----------
    {self, dim, keepDim, valuesOut, indicesOut, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnMedianDim}
    """
    return get_workspace_size(medians.MEDIAN_DIM, self, dim, keepDim, valuesOut, indicesOut, platform=platform)


@documented
def aclnnMedianDim(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnMedianDimGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnMedianDim}
    """
    return launch(medians.MEDIAN_DIM, workspace, workspaceSize, executor, stream)


@documented
def aclnnNanMedianGetWorkspaceSize(self: Array, out: Array, *, platform: str | None = None) -> Planned:
    """Check and plan the lower median of all elements, ignoring NaN.

    Parameters
    ----------
    {self, out, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnNanMedian}
    """
    return get_workspace_size(medians.NAN_MEDIAN, self, out, platform=platform)


@documented
def aclnnNanMedian(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnNanMedianGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnNanMedian}
    """
    return launch(medians.NAN_MEDIAN, workspace, workspaceSize, executor, stream)


@documented
def aclnnMedianGetWorkspaceSize(self: Array, out: Array, *, platform: str | None = None) -> Planned:
    """Check and plan the lower median of all elements.

    Parameters
    ----------
    {self, out, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnMedian}
    """
    return get_workspace_size(medians.MEDIAN, self, out, platform=platform)


@documented
def aclnnMedian(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnMedianGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnMedian}
    """
    return launch(medians.MEDIAN, workspace, workspaceSize, executor, stream)


@documented
def aclnnReduceSumGetWorkspaceSize(
    self: Array, dims: Sequence[int], keepDims: bool, dtype: DTypeLike, out: Array, *, platform: str | None = None
) -> Planned:
    """Check and plan the sum over `dims`.

    Parameters
    ----------
    {self, dims, keepDims, dtype, out, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnReduceSum}
    """
    return get_workspace_size(reductions.REDUCE_SUM, self, dims, keepDims, dtype, out, platform=platform)


@documented
def aclnnReduceSum(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnReduceSumGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnReduceSum}
    """
    return launch(reductions.REDUCE_SUM, workspace, workspaceSize, executor, stream)


@documented
def aclnnMeanGetWorkspaceSize(
    self: Array, dims: Sequence[int], keepDims: bool, dtype: DTypeLike, out: Array, *, platform: str | None = None
) -> Planned:
    """Check and plan the mean over `dims`.

    Parameters
    ----------
    {self, dims, keepDims, dtype, out, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnMean}
    """
    return get_workspace_size(reductions.MEAN, self, dims, keepDims, dtype, out, platform=platform)


@documented
def aclnnMean(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnMeanGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnMean}
    """
    return launch(reductions.MEAN, workspace, workspaceSize, executor, stream)


@documented
def aclnnArgMaxGetWorkspaceSize(
    self: Array, dim: int, keepDim: bool, out: Array, *, platform: str | None = None
) -> Planned:
    """Check and plan the index of the first largest element along `dim`.

    Parameters
    ----------
    {self, dim, keepDim, out, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnArgMax}
    """
    return get_workspace_size(reductions.ARG_MAX, self, dim, keepDim, out, platform=platform)


@documented
def aclnnArgMax(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnArgMaxGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnArgMax}
    """
    return launch(reductions.ARG_MAX, workspace, workspaceSize, executor, stream)


@documented
def aclnnCastGetWorkspaceSize(self: Array, dtype: DTypeLike, out: Array, *, platform: str | None = None) -> Planned:
    """Check and plan a conversion to `dtype`.

    Parameters
    ----------
    {self, dtype, out, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnCast}
    """
    return get_workspace_size(elementwise.CAST, self, dtype, out, platform=platform)


@documented
def aclnnCast(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnCastGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnCast}
    """
    return launch(elementwise.CAST, workspace, workspaceSize, executor, stream)


@documented
def aclnnInplaceCopyGetWorkspaceSize(selfRef: Array, src: Array, *, platform: str | None = None) -> Planned:
    """Check and plan a copy of `src` into `selfRef`.

    Parameters
    ----------
    {selfRef, src, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnInplaceCopy}
    """
    return get_workspace_size(elementwise.INPLACE_COPY, selfRef, src, platform=platform)


@documented
def aclnnInplaceCopy(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnInplaceCopyGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnInplaceCopy}
    """
    return launch(elementwise.INPLACE_COPY, workspace, workspaceSize, executor, stream)


@documented
def aclnnAddGetWorkspaceSize(
    self: Array, other: Array, alpha: float, out: Array, *, platform: str | None = None
) -> Planned:
    """Check and plan `self + alpha * other`.

    Parameters
    ----------
    {self, other, alpha, out, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnAdd}
    """
    return get_workspace_size(elementwise.ADD, self, other, alpha, out, platform=platform)


@documented
def aclnnAdd(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnAddGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnAdd}
    """
    return launch(elementwise.ADD, workspace, workspaceSize, executor, stream)


@documented
def aclnnInplaceAddGetWorkspaceSize(
    selfRef: Array, other: Array, alpha: float, *, platform: str | None = None
) -> Planned:
    """Check and plan `selfRef += alpha * other`.

    Parameters
    ----------
    {selfRef, other, alpha, platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {aclnnInplaceAdd}
    """
    return get_workspace_size(elementwise.INPLACE_ADD, selfRef, other, alpha, platform=platform)


@documented
def aclnnInplaceAdd(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Launch what `tilefold.acl.aclnnInplaceAddGetWorkspaceSize` planned.

    Parameters
    ----------
    {workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {aclnnInplaceAdd}
    """
    return launch(elementwise.INPLACE_ADD, workspace, workspaceSize, executor, stream)
