"""The two phases of any operator, on NumPy arrays."""

from __future__ import annotations

import inspect
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from tilefold.acl.declaration import Kind, Operator, TensorSpec
from tilefold.acl.executor import Executor
from tilefold.acl.products import current_product
from tilefold.acl.shared_docs import documented
from tilefold.acl.status import SUCCESS, Cause, Fault, Refusal, as_refusal
from tilefold.acl.streams import Queue, check_ordered
from tilefold.chips import fault_flag, processes
from tilefold.chips.strictness import is_strict
from tilefold.core.arguments import as_index, as_number, as_result_type
from tilefold.core.arrays import is_masked
from tilefold.dtypes import U8, Array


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
_reported: set[tuple[str, str]] = set()


def script_line() -> str:
    """Return " at file:line" for the innermost Python caller outside tilefold, or "" if there is none."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("tilefold."):
        frame = frame.f_back
    return f" at {os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}" if frame else ""


def _report_to_command(function: str, refusal: Refusal) -> None:
    """Under `tilefold run`, a script that ignores a status is judged as a C program is."""
    place = script_line()
    if (function, place) not in _reported:
        _reported.add((function, place))
        processes.report(f"{function}: {refusal},{place}")
    if isinstance(refusal, Fault) or is_strict():
        fault_flag.raise_flag()


def _failed(function: str, error: Exception) -> int:
    refusal = as_refusal(error)
    _recent.message = f"{function}: {refusal}"
    if fault_flag.is_watched():
        _report_to_command(function, refusal)
    return refusal.status(is_aclnn=True)


def aclGetRecentErrMsg() -> str:
    """Tell the cause of this thread's latest failure.

    Returns
    -------
    str
        The function's name and the cause, or an empty string if nothing has failed.

    Examples
    --------
    >>> from tilefold import acl
    >>> acl.aclnnMedianGetWorkspaceSize(None, None)
    (161001, 0, None)
    >>> acl.aclGetRecentErrMsg()
    'aclnnMedianGetWorkspaceSize: self is a null pointer (None)'
    """
    return getattr(_recent, "message", "")


def _array(value: object, name: str) -> Array:
    if not isinstance(value, np.ndarray) or is_masked(value):
        raise TypeError(f"{name} must be a plain NumPy array, not {type(value).__name__}")
    return value.view(np.ndarray)  # a descriptor of our own, whatever is later done to the caller's


def _bool(value: object, name: str) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer):
        raise TypeError(f"{name} must be a bool, not {value!r}")
    return bool(value)


def _float(value: object, name: str) -> float:
    return float(as_number(value, name))


def _string(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value


def _members(value: object, name: str) -> Sequence[object]:
    if not isinstance(value, list | tuple | range | np.ndarray):
        raise TypeError(f"{name} must be a list or a tuple, not {value!r}")
    return list(value)


def _tuple_of(convert: Callable[[object, str], object]) -> Callable[[object, str], object]:
    return lambda value, name: tuple(convert(member, f"each of {name}") for member in _members(value, name))


_CONVERTERS: dict[Kind, Callable[[object, str], object]] = {
    Kind.SCALAR: as_number,
    Kind.INT_ARRAY: _tuple_of(as_index),
    Kind.FLOAT_ARRAY: _tuple_of(_float),
    Kind.BOOL_ARRAY: _tuple_of(_bool),
    Kind.DATA_TYPE: lambda value, name: as_result_type(value),
    Kind.BOOL: _bool,
    Kind.INT8: as_index,
    Kind.INT32: as_index,
    Kind.INT64: as_index,
    Kind.FLOAT: _float,
    Kind.DOUBLE: _float,
    Kind.STRING: _string,
}


def _read_arguments(operator: Operator, given: Sequence[object]) -> tuple[dict[str, object], list[Array]]:
    """Return the arguments as an `Executor` takes them, and the arrays among them."""
    arguments: dict[str, object] = {}
    arrays: list[Array] = []

    def describe(value: object, name: str) -> TensorSpec:
        array = _array(value, name)
        arrays.append(array)
        return TensorSpec(array.shape, array.dtype)

    for (name, kind), value in zip(operator.parameters.items(), given, strict=True):
        if value is None and name not in operator.optional:
            raise Refusal(f"{name} is a null pointer (None)", Cause.NULL)
        try:
            if value is None:
                arguments[name] = None
            elif kind.is_tensor:
                arguments[name] = describe(value, name)
            elif kind is Kind.INPUT_LIST:
                arguments[name] = [describe(member, f"each of {name}") for member in _members(value, name)]
            else:
                arguments[name] = _CONVERTERS[kind](value, name)
        except (TypeError, ValueError) as error:
            raise Refusal(str(error)) from None
    return arguments, arrays


@documented
def get_workspace_size(operator: Operator, *arguments: object, platform: str | None = None) -> Planned:
    """Check and plan a call of any operator. This is the first of its two phases.

    Parameters
    ----------
    {operator}
    *arguments : object
        One for each of the operator's parameters, in their order. None is a null pointer.
    {platform}

    Returns
    -------
    {planned}

    Examples
    --------
    {own_operator}
    """
    if len(arguments) != len(operator.parameters):
        raise TypeError(f"{operator.name} takes {', '.join(operator.parameters)}, but got {len(arguments)} arguments")
    try:
        named, arrays = _read_arguments(operator, arguments)
        executor = Executor(operator, current_product(platform), named)
        executor.check_outputs(arrays)
    except Exception as error:
        return _failed(f"{operator.name}GetWorkspaceSize", error), 0, None
    if executor.warning:
        warning = AclWarning(f"{operator.name}: {executor.warning}")
        if is_strict():
            raise warning
        warnings.warn(warning, stacklevel=3)
    return SUCCESS, executor.workspace_size, _BoundExecutor(executor, arrays)


def _workspace(given: object, size: int) -> Array:
    array = np.asarray(given) if isinstance(given, bytearray | memoryview) else given
    if not isinstance(array, np.ndarray) or is_masked(array):
        raise Refusal(f"workspace must be a plain NumPy array, not {type(given).__name__}")
    if not (array.flags.c_contiguous and array.flags.writeable) or array.dtype.hasobject:
        raise Refusal("workspace must be contiguous, writeable memory, such as np.empty(workspaceSize, np.uint8)")
    if array.nbytes < size:
        raise Fault(f"the workspace is too small: it has {array.nbytes} bytes, but workspaceSize is {size}")
    return array.view(np.ndarray).reshape(-1).view(U8)[:size]


def _workspace_size(given: object) -> int:
    try:
        return as_index(given, "workspaceSize")
    except TypeError as error:
        raise Refusal(str(error)) from None


@documented
def launch(
    operator: Operator, workspace: Array | None, workspaceSize: int, executor: object, stream: Stream | None
) -> int:
    """Launch what `tilefold.acl.get_workspace_size` planned.

    Parameters
    ----------
    {operator, workspace, workspaceSize, executor, stream}

    Returns
    -------
    {status}

    Examples
    --------
    {own_operator}
    """
    name = operator.name
    try:
        if executor is None:
            raise Refusal("executor is a null pointer (None)", Cause.NULL)
        if not isinstance(executor, _BoundExecutor):
            raise Refusal(f"executor must come from {name}GetWorkspaceSize; it is a {type(executor).__name__}")
        if executor.arrays is None:
            raise Fault(f"the executor was consumed by an earlier launch; call {name}GetWorkspaceSize again")
        if stream is not None and not isinstance(stream, Stream):
            raise Refusal(f"stream must be an acl.Stream or None, not {type(stream).__name__}")
        size = _workspace_size(workspaceSize)
        executor.executor.check_launch(operator, size, workspace is not None)
        work, uses = executor.executor.prepare(executor.arrays, _workspace(workspace, size) if size else None)
        if stream is None:
            check_ordered(uses)
            work()
        else:
            stream._queue.submit(name, work, uses)
        executor.arrays = None
    except Exception as error:
        return _failed(name, error)
    return SUCCESS
