"""Plan lower medians with indices: by ranking for short slices, bisection for medium ones, radix for huge ones."""

import math
from functools import partial

import torch

from tilefold.dtypes import DType
from tilefold.gpu import launching
from tilefold.gpu.kernels import radix, selecting
from tilefold.gpu.launching import bits_of, kind_of, power_of_two
from tilefold.sizes import ceil_div, round_up

LONGEST_SHORT = 16
REGISTER_BYTES = 64 << 10  # of keys that one program holds
BLOCK = 4096
_ENOUGH_PROGRAMS = 1024


def select(
    x: torch.Tensor,
    where: torch.Tensor | None,
    values: torch.Tensor,
    indices: torch.Tensor,
    axis: int,
    dtype: DType,
    skipna: bool,
) -> None:
    """The results have every axis of `x`, and `axis` with length 1."""
    tensors, others = (x, where, values, indices), [other for other in range(x.ndim) if other != axis]
    strides = [launching.strides_of(tensor, x.ndim) for tensor in tensors]
    axes = launching.merged_axes(x.shape, others, strides)
    kept, slices, length = launching.as_group(axes, 4), math.prod(size for size, *_ in axes), x.shape[axis]
    bits, line = tuple(map(bits_of, tensors)), (length, strides[0][axis], strides[1][axis])
    kind, wide, most = kind_of(dtype), launching.is_wide(*tensors), REGISTER_BYTES // max(4, dtype.itemsize)
    if length <= most:
        columns = power_of_two(length)
        side_by_side = 32 // dtype.itemsize if axes and 0 < axes[0][1] < strides[0][axis] else 1  # a sector of memory
        # One warp to a program where that is enough, so that a step of bisection needs no barrier.
        elements = 2048 if length <= LONGEST_SHORT else 512
        rows = min(power_of_two(slices), max(elements // columns, side_by_side), most // columns)
        launching.launch(
            selecting.select_in_registers,
            ceil_div(slices, rows),
            x.device,
            *(*bits, kept, slices, *line),
            KIND=kind,
            SKIPNA=skipna,
            IS_SHORT=length <= LONGEST_SHORT,
            WIDE=wide,
            ROWS=rows,
            COLUMNS=columns,
            num_warps=max(1, min(16, rows * columns // 512)),
        )
        return

    share = min(round_up(ceil_div(length, ceil_div(_ENOUGH_PROGRAMS, slices)), BLOCK), 1 << 30)
    splits = ceil_div(length, share)
    tallies = x.new_empty((slices, splits, radix.ROW.value), dtype=torch.int32)
    progress = x.new_empty((slices, radix.PROGRESS.value), dtype=torch.int64)
    launch = partial(launching.launch, num_warps=8)
    shifts, cuts, padded = range(8 * dtype.itemsize - 8, -1, -8), (splits, share), power_of_two(splits)
    for shift in shifts:
        arguments = *bits[:2], tallies, progress, kept, slices, *line, *cuts
        launch(radix.tally, slices * splits, x.device, *arguments, KIND=kind, SHIFT=shift, WIDE=wide, COLUMNS=BLOCK)
        launch(
            radix.settle, slices, x.device, tallies, progress, length, *cuts, IS_FIRST=shift == shifts[0], SPLITS=padded
        )
    arguments = *bits, tallies, progress, kept, *line, *cuts
    launch(radix.find, slices, x.device, *arguments, KIND=kind, SKIPNA=skipna, SPLITS=padded, COLUMNS=BLOCK)
