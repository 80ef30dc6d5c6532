"""Ascend's two-phase median operators, on NumPy arrays."""

from tilefold.acl import status as _status
from tilefold.acl.functions import (
    AclWarning,
    Stream,
    aclGetRecentErrMsg,
    aclnnMedian,
    aclnnMedianDim,
    aclnnMedianDimGetWorkspaceSize,
    aclnnMedianGetWorkspaceSize,
    aclnnNanMedian,
    aclnnNanMedianDim,
    aclnnNanMedianDimGetWorkspaceSize,
    aclnnNanMedianGetWorkspaceSize,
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
    "Stream",
    "aclGetRecentErrMsg",
    "aclnnMedian",
    "aclnnMedianDim",
    "aclnnMedianDimGetWorkspaceSize",
    "aclnnMedianGetWorkspaceSize",
    "aclnnNanMedian",
    "aclnnNanMedianDim",
    "aclnnNanMedianDimGetWorkspaceSize",
    "aclnnNanMedianGetWorkspaceSize",
]

for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__  # so that pickles outlive a move of the private modules
