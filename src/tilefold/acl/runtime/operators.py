"""Each median's GetWorkspaceSize and launch functions, and the executors passed between them."""

from dataclasses import dataclass

from tilefold.acl.medians import Executor, current_product, tensor_names
from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.allocations import DEVICE
from tilefold.acl.runtime.devices import check_config_path, check_initialised, stream_of
from tilefold.acl.runtime.handles import Handles
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.runtime.tasks import Task
from tilefold.acl.runtime.tensors import TENSORS, Tensor
from tilefold.acl.runtime.warnings import warn
from tilefold.acl.status import Refusal


@dataclass
class _BoundExecutor:
    executor: Executor
    handles: tuple[int, ...]
    tensors: list[Tensor]  # copies, which outlive the caller's descriptors
    repeatable: bool = False


_executors: Handles[_BoundExecutor] = Handles("aclOpExecutor", "consumed by a launch, or destroyed; get a new one")


def aclnnInit(caller: Caller, path: int) -> None:
    check_config_path(path)


def aclnnFinalize(caller: Caller) -> None:
    """Does nothing: the operators hold no resources."""


def _plan(operator: str, handles: tuple[int, ...], dim: int | None, keep: bool, size: int, executor: int) -> None:
    names = tensor_names(operator)
    tensors = list(map(TENSORS.get, names, handles))
    size_out, executor_out = pointers.at("workspaceSize", size), pointers.at("executor", executor)
    check_initialised()
    checked = Executor(operator, current_product(), list(map(Tensor.described, tensors, names)), dim, keep)
    # Null data may still be bound by aclSetTensorAddr, so only a launch refuses it.
    arrays = [tensor.array(name) if tensor.data else None for tensor, name in zip(tensors, names, strict=True)]
    outputs = [array for array in arrays[1:] if array is not None]
    if len(outputs) == len(names) - 1:
        checked.check_outputs(outputs)
    for name, handle in zip(names, handles, strict=True):
        TENSORS.warn_if_destroyed_with_list(f"{operator}GetWorkspaceSize", name, handle)
    if checked.warning:
        warn(operator, checked.warning)
    size_out.value, executor_out.value = (
        checked.workspace_size,
        _executors.add(_BoundExecutor(checked, handles, tensors)),
    )


def plan_along(
    operator: str, caller: Caller, source: int, dim: int, keep: int, values: int, indices: int, size: int, executor: int
) -> None:
    _plan(operator, (source, values, indices), pointers.signed(dim), bool(keep), size, executor)


def plan_whole(operator: str, caller: Caller, source: int, out: int, size: int, executor: int) -> None:
    _plan(operator, (source, out), None, False, size, executor)


def launch(operator: str, caller: Caller, workspace: int, size: int, executor: int, stream: int) -> None:
    bound = _executors.get("executor", executor)
    bound.executor.check_launch(operator, size, bool(workspace))
    target_stream = stream_of(caller, stream)
    arrays = list(map(Tensor.array, bound.tensors, bound.executor.names))
    work, uses = bound.executor.prepare(arrays, DEVICE.bytes_at("workspace", workspace, size) if size else None)
    target_stream.submit(Task(operator, work, uses))
    if not bound.repeatable:
        _executors.live.pop(executor, None)


def aclSetAclOpExecutorRepeatable(caller: Caller, executor: int) -> None:
    _executors.get("executor", executor).repeatable = True


def aclSetTensorAddr(caller: Caller, executor: int, index: int, tensor: int, address: int) -> None:
    bound = _executors.get("executor", executor)
    names = bound.executor.names
    pointers.check_not_null("tensor", tensor)
    pointers.check_not_null("address", address)
    if not bound.repeatable:
        raise Refusal("the executor is not repeatable; call aclSetAclOpExecutorRepeatable first")
    if index >= len(names):
        raise Refusal(f"index is {index}; it must be {', '.join(f'{i} for {name}' for i, name in enumerate(names))}")
    moved = bound.tensors[index]._replace(data=address)
    if tensor != bound.handles[index] and TENSORS.get("tensor", tensor)._replace(data=address) != moved:
        raise Refusal(f"tensor is not the executor's {names[index]}, which index {index} means")
    moved.array(names[index])
    bound.tensors[index] = moved
    if tensor in TENSORS.live:
        TENSORS.live[tensor] = moved


def aclDestroyAclOpExecutor(caller: Caller, executor: int) -> None:
    _executors.remove("executor", executor)
