"""Each operator's GetWorkspaceSize and launch functions, and the executors passed between them."""

import threading
from dataclasses import dataclass

from tilefold.acl.declaration import Operator
from tilefold.acl.executor import Executor
from tilefold.acl.products import current_product
from tilefold.acl.runtime import pointers
from tilefold.acl.runtime.allocations import DEVICE
from tilefold.acl.runtime.arguments import read_arguments
from tilefold.acl.runtime.devices import check_config_path, check_initialised, stream_of
from tilefold.acl.runtime.findings import report_fault, warn
from tilefold.acl.runtime.handles import Handles
from tilefold.acl.runtime.pointers import Caller
from tilefold.acl.runtime.tasks import Task
from tilefold.acl.runtime.tensors import TENSORS, Tensor
from tilefold.acl.status import Cause, Fault, Refusal


@dataclass
class _BoundExecutor:
    executor: Executor
    handles: list[int]
    tensors: list[Tensor]
    repeatable: bool = False

    @property
    def names(self) -> list[str]:
        return [slot.name for slot in self.executor.slots]


_executors: Handles[_BoundExecutor] = Handles("aclOpExecutor", "consumed by a launch, or destroyed; get a new one")
_unplanned: dict[int, Operator] = {}  # by thread, the operator whose phase one has just failed


def aclnnInit(caller: Caller, path: int) -> None:
    check_config_path(path)


def aclnnFinalize(caller: Caller) -> None:
    """Does nothing: the operators hold no resources."""


def _check_tensors(bound: _BoundExecutor) -> None:
    named = list(zip(bound.names, bound.tensors, strict=True))
    # Null data may still be bound by aclSetTensorAddr, so only a launch refuses it.
    bound.executor.check_outputs([tensor.array(name) if tensor.data else None for name, tensor in named])
    for name, tensor in named:
        if tensor.overrun:
            report_fault(f"{bound.executor.operator.name}GetWorkspaceSize", f"{name} {tensor.overrun}")


def plan(operator: Operator, caller: Caller, *words: int) -> None:
    """Serve phase one. The words are the operator's arguments, and then the addresses of the size and the executor."""
    *own_words, size, executor = words
    _unplanned[threading.get_ident()] = operator
    arguments = read_arguments(operator, own_words)
    size_out = pointers.at("workspaceSize", size)
    executor_out = pointers.at("executor", executor)
    check_initialised()
    checked = Executor(operator, current_product(), arguments.values)
    bound = _BoundExecutor(checked, arguments.handles, arguments.tensors)
    _check_tensors(bound)
    if checked.warning:
        warn(operator.name, checked.warning)
    size_out.value = checked.workspace_size
    executor_out.value = _executors.add(bound)
    del _unplanned[threading.get_ident()]


def launch(operator: Operator, caller: Caller, workspace: int, size: int, executor: int, stream: int) -> None:
    if _unplanned.pop(threading.get_ident(), None) is operator and executor not in _executors.live:
        # The cause has been reported, and what the variable happens to hold must not change the verdict.
        cause = Cause.INVALID if executor else Cause.NULL
        raise Refusal(f"there is no executor, since {operator.name}GetWorkspaceSize failed", cause)
    bound = _executors.get("executor", executor)
    bound.executor.check_launch(operator, size, bool(workspace))
    target_stream = stream_of(caller, stream)
    arrays = list(map(Tensor.array, bound.tensors, bound.names))
    work, uses = bound.executor.prepare(arrays, DEVICE.bytes_at("workspace", workspace, size) if size else None)
    target_stream.submit(Task(operator.name, work, uses))
    if not bound.repeatable:
        _executors.live.pop(executor, None)


def aclSetAclOpExecutorRepeatable(caller: Caller, executor: int) -> None:
    _executors.get("executor", executor).repeatable = True


def aclSetTensorAddr(caller: Caller, executor: int, index: int, tensor: int, address: int) -> None:
    bound = _executors.get("executor", executor)
    names = bound.names
    pointers.check_not_null("tensor", tensor)
    pointers.check_not_null("address", address)
    if not bound.repeatable:
        raise Refusal("the executor is not repeatable; call aclSetAclOpExecutorRepeatable first")
    if index >= len(names):
        raise Refusal(f"index is {index}; it must be {', '.join(f'{i} for {name}' for i, name in enumerate(names))}")
    moved = bound.tensors[index]._replace(data=address)
    if tensor != bound.handles[index] and TENSORS.get("tensor", tensor)._replace(data=address) != moved:
        raise Fault(f"tensor is not the executor's {names[index]}, which index {index} means")
    moved.array(names[index])
    bound.tensors[index] = moved
    if tensor in TENSORS.live:
        TENSORS.live[tensor] = moved


def aclDestroyAclOpExecutor(caller: Caller, executor: int) -> None:
    _executors.remove("executor", executor)
