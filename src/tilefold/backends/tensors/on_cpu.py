"""Tensors on the CPU, through NumPy views of their memory."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from tilefold.backends import array
from tilefold.backends.array.partadd import partadd as on_arrays
from tilefold.core.call import Request
from tilefold.core.foreign import view_of_tensor
from tilefold.core.results import Outs, out_name
from tilefold.dtypes import Array, is_bfloat16


def as_arrays(x: object, name: str) -> Any:
    if isinstance(x, list | tuple):
        return [as_arrays(item, name) for item in x]
    return view_of_tensor(x, name) if isinstance(x, torch.Tensor) else x


def as_tensor(found: Array) -> Tensor:
    if np.ma.isMaskedArray(found):
        raise TypeError("a masked array among tensors would lose its mask; pass the mask as where=")
    plain = np.asarray(found)
    if is_bfloat16(plain.dtype):
        return torch.from_numpy(plain.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(plain)


def run(request: Request, x: object, where: object, outs: Outs, weights: object = None) -> list[Tensor]:
    views = outs and [as_arrays(out, out_name(outs, number)) for number, out in enumerate(outs)]
    found = array.run(request, as_arrays(x, "x"), where, views, as_arrays(weights, "weights"))
    return list(outs or map(as_tensor, found))


def partadd(a: object, b: object, out: Tensor | None) -> Tensor:
    found = on_arrays(as_arrays(a, "a"), as_arrays(b, "b"), as_arrays(out, "out"))
    return as_tensor(found) if out is None else out
