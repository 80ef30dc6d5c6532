"""Tensors on the CPU, through NumPy views of their memory."""

from typing import Any

import numpy as np
import torch

from tilefold.dtypes import is_bfloat16
from tilefold.ops import median
from tilefold.ops import partadd as addition
from tilefold.ops import reduce as reduction
from tilefold.ops.foreign import view_of_tensor


def _view(x: Any, name: str) -> Any:
    if isinstance(x, list | tuple):
        return [_view(item, name) for item in x]
    return view_of_tensor(x, name) if isinstance(x, torch.Tensor) else x


def _result(found: Any, out: Any) -> Any:
    if out is not None:
        return out
    if np.ma.isMaskedArray(found):
        raise TypeError("a masked array among tensors would lose its mask; pass the mask as where=")
    array = np.asarray(found)
    return (
        torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
        if is_bfloat16(array.dtype)
        else torch.from_numpy(array)
    )


def reduce(x: Any, where: Any, out: Any, request: reduction.Request) -> Any:
    return _result(reduction.reduce(_view(x, "x"), where, _view(out, "out"), request), out)


def select(x: Any, where: Any, outs: dict[str, Any], request: median.Request) -> list[Any]:
    found = median.select(_view(x, "x"), where, {name: _view(out, name) for name, out in outs.items()}, request)
    return list(map(_result, found, outs.values()))


def partadd(a: Any, b: Any, out: Any) -> Any:
    return _result(addition.partadd(_view(a, "a"), _view(b, "b"), _view(out, "out")), out)
