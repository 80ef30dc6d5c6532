"""The aclnn calls on NumPy arrays."""

import threading
import warnings
from typing import TypeAlias

import numpy as np

from tilefold.acl.medians import Described, Executor, current_product, tensor_names
from tilefold.acl.status import SUCCESS, Cause, Refusal, explain
from tilefold.acl.streams import Queue, check_ordered
from tilefold.core.arguments import as_index
from tilefold.core.arrays import is_masked
from tilefold.dtypes import U8, Array
from tilefold.strictness import is_strict


class AclWarning(UserWarning):
    """A call that works here, but may not on a device. With TILEFOLD_STRICT=1 it is raised."""


class Stream:
    """Runs launches in order, on a thread of its own."""

    def __init__(self) -> None:
        self._queue = Queue()

    def synchronize(self) -> int:
        """Wait for every launch so far, and return 0. A launch that failed raises RuntimeError."""
        try:
            self._queue.synchronize()
        except Refusal as error:
            _failed("synchronize", error)
            raise RuntimeError(str(error)) from None
        return SUCCESS


class _BoundExecutor:
    def __init__(self, executor: Executor, arrays: list[Array]) -> None:
        self.executor = executor
        self.arrays: list[Array] | None = arrays  # until a launch consumes it


Planned: TypeAlias = tuple[int, int, _BoundExecutor | None]

_recent = threading.local()


def _failed(function: str, error: Exception) -> int:
    status, _recent.message = explain(function, error, is_aclnn=True)
    return status


def aclGetRecentErrMsg() -> str:
    """The cause of this thread's latest failure, or an empty string."""
    return getattr(_recent, "message", "")


def _array(name: str, value: object) -> Array:
    if value is None:
        raise Refusal(f"{name} is a null pointer (None)", Cause.NULL)
    if not isinstance(value, np.ndarray) or is_masked(value):
        raise Refusal(f"{name} must be a plain NumPy array, not {type(value).__name__}")
    return value.view(np.ndarray)  # a descriptor of our own, whatever is later done to the caller's


def _whole_number(name: str, value: object) -> int:
    try:
        return as_index(value, name)
    except TypeError as error:
        raise Refusal(str(error)) from None


def _plan(operator: str, tensors: tuple[object, ...], dim: object, keep: object, platform: str | None) -> Planned:
    try:
        arrays = list(map(_array, tensor_names(operator), tensors))
        if not isinstance(keep, int | np.bool_ | np.integer):
            raise Refusal(f"keepDim must be a bool, not {keep!r}")
        axis = _whole_number("dim", dim) if operator.endswith("Dim") else None
        described = [Described(array.shape, array.dtype) for array in arrays]
        executor = Executor(operator, current_product(platform), described, axis, bool(keep))
        executor.check_outputs(arrays[1:])
    except Exception as error:
        return _failed(f"{operator}GetWorkspaceSize", error), 0, None
    if executor.warning:
        warning = AclWarning(f"{operator}: {executor.warning}")
        if is_strict():
            raise warning
        warnings.warn(warning, stacklevel=3)
    return SUCCESS, executor.workspace_size, _BoundExecutor(executor, arrays)


def _workspace(given: object, size: int) -> Array:
    array = _array("workspace", np.asarray(given) if isinstance(given, bytearray | memoryview) else given)
    if not (array.flags.c_contiguous and array.flags.writeable) or array.dtype.hasobject:
        raise Refusal("workspace must be contiguous, writeable memory, such as np.empty(workspaceSize, np.uint8)")
    if array.nbytes < size:
        raise Refusal(f"the workspace is too small: it has {array.nbytes} bytes, but workspaceSize is {size}")
    return array.reshape(-1).view(U8)[:size]


def _launch(operator: str, workspace: object, workspace_size: object, bound: object, stream: object) -> int:
    try:
        if bound is None:
            raise Refusal("executor is a null pointer (None)", Cause.NULL)
        if not isinstance(bound, _BoundExecutor):
            raise Refusal(f"executor must come from {operator}GetWorkspaceSize; it is a {type(bound).__name__}")
        if bound.arrays is None:
            raise Refusal(f"the executor was consumed by an earlier launch; call {operator}GetWorkspaceSize again")
        if stream is not None and not isinstance(stream, Stream):
            raise Refusal(f"stream must be an acl.Stream or None, not {type(stream).__name__}")
        size = _whole_number("workspaceSize", workspace_size)
        bound.executor.check_launch(operator, size, workspace is not None)
        work, uses = bound.executor.prepare(bound.arrays, _workspace(workspace, size) if size else None)
        if stream is None:
            check_ordered(uses)
            work()
        else:
            stream._queue.submit(operator, work, uses)
        bound.arrays = None
    except Exception as error:
        return _failed(operator, error)
    return SUCCESS


def aclnnNanMedianDimGetWorkspaceSize(
    self: Array, dim: int, keepDim: bool, valuesOut: Array, indicesOut: Array, *, platform: str | None = None
) -> Planned:
    """Check a `nanmedian_dim` call, and return (status, workspaceSize, executor)."""
    return _plan("aclnnNanMedianDim", (self, valuesOut, indicesOut), dim, keepDim, platform)


def aclnnMedianDimGetWorkspaceSize(
    self: Array, dim: int, keepDim: bool, valuesOut: Array, indicesOut: Array, *, platform: str | None = None
) -> Planned:
    """Check a `median_dim` call, and return (status, workspaceSize, executor)."""
    return _plan("aclnnMedianDim", (self, valuesOut, indicesOut), dim, keepDim, platform)


def aclnnNanMedianGetWorkspaceSize(self: Array, out: Array, *, platform: str | None = None) -> Planned:
    """Check a call for the lower median of all elements but NaN, and return (status, workspaceSize, executor)."""
    return _plan("aclnnNanMedian", (self, out), None, False, platform)


def aclnnMedianGetWorkspaceSize(self: Array, out: Array, *, platform: str | None = None) -> Planned:
    """Check a call for the lower median of all elements, and return (status, workspaceSize, executor)."""
    return _plan("aclnnMedian", (self, out), None, False, platform)


def aclnnNanMedianDim(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return _launch("aclnnNanMedianDim", workspace, workspaceSize, executor, stream)


def aclnnMedianDim(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return _launch("aclnnMedianDim", workspace, workspaceSize, executor, stream)


def aclnnNanMedian(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return _launch("aclnnNanMedian", workspace, workspaceSize, executor, stream)


def aclnnMedian(workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None) -> int:
    """Queue the call on `stream`, or with None run it at once, and return the status."""
    return _launch("aclnnMedian", workspace, workspaceSize, executor, stream)
