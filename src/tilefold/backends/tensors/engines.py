"""Choose the engine by the tensors' device. Nothing is ever moved between devices."""

from importlib import import_module
from typing import Any, Protocol, cast

import torch

from tilefold.core.call import Request
from tilefold.core.foreign import is_list_of_arrays
from tilefold.core.results import Outs

ENGINES = {"cpu": "tilefold.backends.tensors.on_cpu", "cuda": "tilefold.backends.tensors.on_gpu"}


class Engine(Protocol):
    def run(
        self, request: Request, x: object, where: object, outs: Outs, weights: object = None, /
    ) -> list[torch.Tensor]: ...

    def partadd(self, a: object, b: object, out: torch.Tensor | None, /) -> torch.Tensor: ...


def flatten(*values: Any) -> list[Any]:
    """Lists of arrays are opened; lists of numbers are not."""
    return [item for value in values for item in (flatten(*value) if is_list_of_arrays(value) else [value])]


def stacked(x: object) -> Any:
    """A list of tensors as one. PyTorch promotes types by other rules than NumPy, so they must agree."""
    if not isinstance(x, list | tuple):
        return x
    items = [stacked(item) for item in x]
    if any(item.dtype != items[0].dtype for item in items):
        raise TypeError(f"cannot stack tensors of types {[item.dtype for item in items]}; convert them to one")
    if any(item.shape != items[0].shape for item in items):
        raise ValueError(f"cannot stack tensors of shapes {[tuple(item.shape) for item in items]}")
    return torch.stack(items)


def engine_for(*values: object) -> Engine:
    given = [value for value in flatten(*values) if value is not None and not isinstance(value, bool)]
    tensors = [value for value in given if isinstance(value, torch.Tensor)]
    devices = {value.device if isinstance(value, torch.Tensor) else torch.device("cpu") for value in given}
    for tensor in tensors:
        if tensor.device.type not in ENGINES or tensor.layout != torch.strided or tensor.is_nested or tensor.is_neg():
            kind = "lazily negated" if tensor.is_neg() else "nested" if tensor.is_nested else tensor.layout
            raise TypeError(
                f"tilefold serves dense tensors on the CPU or a CUDA GPU, not a {kind} one on {tensor.device}"
            )
    if len(devices) > 1:
        raise ValueError(f"the arguments are on {' and '.join(sorted(map(str, devices)))}; move them to one device")
    return cast(Engine, import_module(ENGINES[devices.pop().type]))
