"""Plan a partadd: tiles of rows and columns, with the rows of all batches numbered through."""

import math

import torch

from tilefold.dtypes import DType
from tilefold.gpu import launching
from tilefold.gpu.kernels import adding
from tilefold.gpu.launching import power_of_two
from tilefold.sizes import ceil_div

_TILE = 2048


def partadd(large: torch.Tensor, small: torch.Tensor, out: torch.Tensor, dtype: DType) -> None:
    if large.stride(-2) < large.stride(-1):  # let columns run along memory
        large, small, out = large.mT, small.mT, out.mT
    tensors, (*batch, height, width) = (large, small, out), large.shape
    strides = [tensor.stride() for tensor in tensors]
    axes = [(height, *(each[-2] for each in strides)), *launching.merged_axes(batch, range(len(batch)), strides)]
    all_rows, columns = height * math.prod(batch), min(power_of_two(width), _TILE // 4)
    rows = min(power_of_two(all_rows), _TILE // columns)
    launching.launch(
        adding.partadd,
        ceil_div(all_rows, rows) * ceil_div(width, columns),
        large.device,
        *map(launching.bits_of, tensors),
        *(launching.as_group(axes, 3), tuple(each[-1] for each in strides), all_rows, width, *small.shape[-2:]),
        KIND=launching.kind_of(dtype),
        WIDE=launching.is_wide(*tensors),
        ROWS=rows,
        COLUMNS=columns,
    )
