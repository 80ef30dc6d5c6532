"""Choose the engine by the tensors' device. Nothing is ever moved between devices."""

from collections.abc import Container, Sequence
from functools import cache
from typing import Any, Protocol, cast

import torch
from torch import Tensor

from tilefold.core.call import Request
from tilefold.core.foreign import is_list_of_arrays
from tilefold.core.results import Outs
from tilefold.dtypes import DType
from tilefold.interrupts import load

ENGINES = {"cpu": "tilefold.backends.tensors.on_cpu", "cuda": "tilefold.backends.tensors.on_gpu"}


class Engine(Protocol):
    def run(
        self, request: Request, x: object, where: object, outs: Outs, weights: object = None, /
    ) -> list[Tensor]: ...

    def at_ranks(self, x: Tensor, ranks: Tensor, dim: int, where: Tensor | None, /) -> Tensor: ...

    def partadd(self, a: object, b: object, out: Tensor | None, /) -> Tensor: ...


def flatten(*values: Any) -> list[object]:
    """List the values, with each list of arrays replaced by its items. A list of numbers stays whole."""
    return [item for value in values for item in (flatten(*value) if is_list_of_arrays(value) else [value])]


def stacked(x: object) -> Tensor:
    """Stack a list of tensors. PyTorch promotes types by other rules than NumPy, so they must agree."""
    if not isinstance(x, list | tuple):
        return x
    items = [stacked(item) for item in x]
    if any(item.dtype != items[0].dtype for item in items):
        raise TypeError(f"cannot stack tensors of types {[item.dtype for item in items]}; convert them to one")
    if any(item.shape != items[0].shape for item in items):
        raise ValueError(f"cannot stack tensors of shapes {[tuple(item.shape) for item in items]}")
    return torch.stack(items)


def new_like(x: Tensor, shape: Sequence[int], dtype: DType) -> Tensor:
    return x.new_empty(shape, dtype=getattr(torch, dtype.name))


def check_one_device(*values: object) -> torch.device:
    given = [value for value in values if value is not None and not isinstance(value, bool)]
    devices = {value.device if isinstance(value, Tensor) else torch.device("cpu") for value in given}
    if len(devices) > 1:
        raise ValueError(f"the arguments are on {' and '.join(sorted(map(str, devices)))}; move them to one device")
    return devices.pop()


def check_served(tensors: Sequence[object], devices: Container[str]) -> None:
    for tensor in tensors:
        if isinstance(tensor, Tensor) and (
            tensor.device.type not in devices or tensor.layout != torch.strided or tensor.is_nested
        ):
            kind = "nested" if tensor.is_nested else tensor.layout
            raise TypeError(
                f"tilefold serves dense tensors on the CPU or a CUDA GPU, not a {kind} one on {tensor.device}"
            )


@cache
def _imported(module: str) -> Engine:
    return cast(Engine, load(module))


def engine_of(x: Tensor) -> Engine:
    """Choose the engine, with no checks, for a tensor that is known to be served."""
    return _imported(ENGINES["cpu" if x.is_cpu else "cuda"])


def engine_for(*values: object) -> Engine:
    given = flatten(*values)
    check_served(given, ENGINES)
    return _imported(ENGINES[check_one_device(*given).type])


def run_on(engine: Engine, request: Request, x: object, where: object, outs: Outs, weights: object) -> list[Tensor]:
    """Run an engine, and put the leading axis in its place. New results are contiguous, and are not views."""
    found = engine.run(request, x, where, outs, weights)
    if not request.statistic.leading_replaces_dim:
        return found
    is_scalar = isinstance(x, Tensor) and x.ndim == 0  # PyTorch then gives no axis
    return [(part.squeeze(0) if is_scalar else part.movedim(0, request.axis)).contiguous().detach() for part in found]
