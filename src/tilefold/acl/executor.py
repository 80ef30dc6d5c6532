"""The two phases of a call to any declared operator, for Python and for C."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from tilefold.acl.declaration import PLATFORM, Kind, Operator, TensorSpec
from tilefold.acl.products import has_bfloat16
from tilefold.acl.status import Cause, Fault, Refusal
from tilefold.acl.streams import Use
from tilefold.chips import platforms
from tilefold.core.memory import address_of, overlaps, overlaps_itself
from tilefold.dtypes import Array, is_bfloat16, is_float, is_float8, is_supported
from tilefold.sizes import round_up

MOST_DIMENSIONS = 8
_WORKSPACE_UNIT = 512


class Slot(NamedTuple):
    """One tensor of a call. Each member of a list has its own."""

    name: str
    kind: Kind
    spec: TensorSpec


def _slots_of(operator: Operator, arguments: Mapping[str, object]) -> Iterator[Slot]:
    for name, kind in operator.parameters.items():
        value = arguments[name]
        if isinstance(value, TensorSpec):
            yield Slot(name, kind, value)
        elif isinstance(value, list):
            yield from (Slot(f"{name}[{index}]", Kind.INPUT, spec) for index, spec in enumerate(value))


def _check_slot(slot: Slot, platform: platforms.Ascend) -> None:
    shape, dtype = slot.spec
    if not is_supported(dtype) or is_float8(dtype) or not dtype.isnative:
        raise Refusal(f"{slot.name} has type {dtype}, which no operator supports")
    if is_bfloat16(dtype) and not has_bfloat16(platform):
        raise Refusal(f"{slot.name} has type bfloat16, which {platform.name} does not support")
    if len(shape) > MOST_DIMENSIONS:
        raise Refusal(f"{slot.name} has {len(shape)} dimensions; the most is {MOST_DIMENSIONS}")


def _is_same_view(first: Array, second: Array) -> bool:
    """Whether the two have each element at the same place. An axis of length 1 moves none."""

    def steps(array: Array) -> list[tuple[int, int]]:
        return [(size, stride) for size, stride in zip(array.shape, array.strides, strict=True) if size != 1]

    has_same_start = address_of(first) == address_of(second) and first.itemsize == second.itemsize
    return has_same_start and steps(first) == steps(second)


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def _checked_result(name: str, returned: object, out: Array) -> Array:
    if returned is None:
        raise TypeError(f"compute returned None for {name}; it must return the result")
    result = np.asarray(returned)
    if result.shape != out.shape:
        raise ValueError(f"compute returned the shape {result.shape}, but {name} has {out.shape}")
    if is_float(result.dtype) and not is_float(out.dtype):
        raise TypeError(f"compute returned {result.dtype}, but {name} has type {out.dtype}")
    if not is_supported(result.dtype):
        raise TypeError(f"compute returned {result.dtype} for {name}, which no tensor can hold")
    return result


class Executor:
    """A call that has passed phase one.

    Among the arguments, a tensor is a `TensorSpec` and a list of tensors is a `list`. The methods that take arrays
    want one for each of `slots`.
    """

    def __init__(self, operator: Operator, platform: platforms.Ascend, arguments: Mapping[str, object]) -> None:
        self.operator = operator
        self.slots = list(_slots_of(operator, arguments))
        self._arguments = {**arguments, PLATFORM: platform}
        for slot in self.slots:
            _check_slot(slot, platform)
        self._apply_check()
        self.warning = operator.apply(operator.suspect, self._arguments) if operator.suspect else None
        results = [slot.spec for slot in self.slots if slot.kind.is_written]
        # It grows with the results, so that a workspace kept from a smaller call is noticed.
        result_bytes = sum(math.prod(shape) * dtype.itemsize for shape, dtype in results)
        self.workspace_size = round_up(result_bytes, _WORKSPACE_UNIT)

    def _apply_check(self) -> None:
        if self.operator.check is None:
            return
        try:
            returned = self.operator.apply(self.operator.check, self._arguments)
        except ValueError as error:
            raise Refusal(str(error)) from None
        if returned is not None:
            raise TypeError(f"check returned {returned!r}; it must return nothing, and raise ValueError to refuse")

    def check_outputs(self, arrays: Sequence[Array | None]) -> None:
        """An array is None if its tensor has no data yet."""
        outputs = {
            slot.name: array
            for slot, array in zip(self.slots, arrays, strict=True)
            if slot.kind.is_written and array is not None
        }
        for name, out in outputs.items():
            if not out.flags.writeable:
                raise Refusal(f"{name} is read-only")
            if overlaps_itself(out):
                raise Fault(f"{name} has strides that give two results one address")
        for first, second in combinations(outputs, 2):
            if np.shares_memory(outputs[first], outputs[second]):
                raise Fault(f"{first} and {second} overlap")

    def check_launch(self, operator: Operator, workspace_size: int, has_workspace: bool) -> None:
        if operator is not self.operator:
            name = self.operator.name
            raise Fault(f"the executor came from {name}GetWorkspaceSize, so only {name} takes it")
        if workspace_size and not has_workspace:
            raise Refusal(f"workspace is a null pointer, but workspaceSize is {workspace_size}", Cause.NULL)
        if workspace_size < self.workspace_size:
            raise Fault(f"the workspace is too small: workspaceSize is {workspace_size}, not {self.workspace_size}")

    def prepare(self, arrays: Sequence[Array], workspace: Array | None) -> tuple[Callable[[], object], list[Use]]:
        """Return the work of a launch, which may run many times, and the memory that it uses."""
        self.check_outputs(arrays)
        tensors = list(zip(self.slots, arrays, strict=True))
        reads = [Use(slot.name, array, written=False) for slot, array in tensors if slot.kind is not Kind.OUTPUT]
        writes = [Use(slot.name, array, written=True) for slot, array in tensors if slot.kind.is_written]
        for read, write in product(reads, writes):
            if overlaps(read.array, write.array) and not _is_same_view(read.array, write.array):
                raise Fault(f"{write.name} overlaps {read.name} but is not the same view, so results overwrite input")
        uses = reads + writes
        if workspace is not None:
            for use in uses:
                if overlaps(workspace, use.array):
                    raise Fault(f"the workspace overlaps {use.name}, which a device would overwrite")
            uses.append(Use("workspace", workspace, written=True, is_workspace=True))
        return partial(self._run, self._with_arrays(arrays), writes), uses

    def _with_arrays(self, arrays: Sequence[Array]) -> dict[str, object]:
        remaining = (
            array if slot.kind.is_written else _read_only(array) for slot, array in zip(self.slots, arrays, strict=True)
        )
        arguments = dict(self._arguments)
        for name in self.operator.parameters:
            value = arguments[name]
            if isinstance(value, TensorSpec):
                arguments[name] = next(remaining)
            elif isinstance(value, list):
                arguments[name] = [next(remaining) for _ in value]
        return arguments

    def _run(self, arguments: Mapping[str, object], outputs: Sequence[Use]) -> None:
        with np.errstate(all="ignore"):  # a device overflows in silence
            returned = self.operator.apply(self.operator.compute, arguments)
            values = returned if isinstance(returned, tuple) else (returned,)
            if len(values) != len(outputs):
                names = " and ".join(out.name for out in outputs)
                raise ValueError(f"compute must return one result each for {names}, but it returned {len(values)}")
            results = [_checked_result(out.name, value, out.array) for out, value in zip(outputs, values, strict=True)]
            # A result may be a view of a tensor that another result is about to replace.
            copies = [
                (out.array, result.copy() if len(outputs) > 1 else result)
                for out, result in zip(outputs, results, strict=True)
                if result is not out.array
            ]
            for destination, result in copies:
                np.copyto(destination, result, casting="unsafe")
