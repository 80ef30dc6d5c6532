"""Ascend's two-phase operators on NumPy arrays, and the record that declares one."""

from tilefold.acl import status as _status
from tilefold.acl.calls import AclWarning, Stream, aclGetRecentErrMsg, get_workspace_size, launch
from tilefold.acl.declaration import Kind, Operator, TensorSpec
from tilefold.acl.functions import (
    aclnnAdd,
    aclnnAddGetWorkspaceSize,
    aclnnArgMax,
    aclnnArgMaxGetWorkspaceSize,
    aclnnCast,
    aclnnCastGetWorkspaceSize,
    aclnnInplaceAdd,
    aclnnInplaceAddGetWorkspaceSize,
    aclnnInplaceCopy,
    aclnnInplaceCopyGetWorkspaceSize,
    aclnnMean,
    aclnnMeanGetWorkspaceSize,
    aclnnMedian,
    aclnnMedianDim,
    aclnnMedianDimGetWorkspaceSize,
    aclnnMedianGetWorkspaceSize,
    aclnnNanMedian,
    aclnnNanMedianDim,
    aclnnNanMedianDimGetWorkspaceSize,
    aclnnNanMedianGetWorkspaceSize,
    aclnnReduceSum,
    aclnnReduceSumGetWorkspaceSize,
)

ACLNN_SUCCESS = _status.SUCCESS
ACLNN_ERR_PARAM_NULLPTR = _status.Cause.NULL.value[1]
ACLNN_ERR_PARAM_INVALID = _status.Cause.INVALID.value[1]
ACLNN_ERR_RUNTIME_ERROR = _status.Cause.UNSYNCHRONISED.value[1]
ACLNN_ERR_INNER = _status.Cause.INTERNAL.value[1]

__all__ = [
    "ACLNN_ERR_INNER",
    "ACLNN_ERR_PARAM_INVALID",
    "ACLNN_ERR_PARAM_NULLPTR",
    "ACLNN_ERR_RUNTIME_ERROR",
    "ACLNN_SUCCESS",
    "AclWarning",
    "Kind",
    "Operator",
    "Stream",
    "TensorSpec",
    "aclGetRecentErrMsg",
    "aclnnAdd",
    "aclnnAddGetWorkspaceSize",
    "aclnnArgMax",
    "aclnnArgMaxGetWorkspaceSize",
    "aclnnCast",
    "aclnnCastGetWorkspaceSize",
    "aclnnInplaceAdd",
    "aclnnInplaceAddGetWorkspaceSize",
    "aclnnInplaceCopy",
    "aclnnInplaceCopyGetWorkspaceSize",
    "aclnnMean",
    "aclnnMeanGetWorkspaceSize",
    "aclnnMedian",
    "aclnnMedianDim",
    "aclnnMedianDimGetWorkspaceSize",
    "aclnnMedianGetWorkspaceSize",
    "aclnnNanMedian",
    "aclnnNanMedianDim",
    "aclnnNanMedianDimGetWorkspaceSize",
    "aclnnNanMedianGetWorkspaceSize",
    "aclnnReduceSum",
    "aclnnReduceSumGetWorkspaceSize",
    "get_workspace_size",
    "launch",
]

for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__  # so that pickles outlive a move of the private modules
