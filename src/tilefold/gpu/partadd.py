"""Plan a partadd: tiles of rows and columns, with the rows of all batches numbered through."""

import math
from collections.abc import Sequence

from tilefold.dtypes import DType
from tilefold.gpu.kernels import adding
from tilefold.gpu.launching import Known, Launch, Step
from tilefold.gpu.layouts import allows_vectors, as_group, is_wide, kind_of, merged_axes
from tilefold.sizes import ceil_div

_TILE = 2048
_WIDTHS = 512, 64, 8


def plan(
    shape: Sequence[int], corner: Sequence[int], strides: Sequence[Sequence[int]], is_aligned: bool, dtype: DType
) -> Step:
    """Adds "small", whose matrices have the shape `corner`, to "x", into "values". `strides` has those of all three."""
    down, along = (-1, -2) if strides[0][-2] < strides[0][-1] else (-2, -1)  # let columns run along memory
    batch, height, width = shape[:-2], shape[down], shape[along]
    rows = [(height, *(each[down] for each in strides)), *merged_axes(batch, range(len(batch)), strides)]
    line, all_rows = [(width, *(each[along] for each in strides))], height * math.prod(batch)
    in_vectors = is_aligned and corner[along] % 16 == 0 and allows_vectors(line, rows, 3)
    columns = next((size for size in _WIDTHS if size <= width), _WIDTHS[-1])
    return Launch(
        adding.partadd,
        ceil_div(all_rows, _TILE // columns) * ceil_div(width, columns),
        ("x", "small", "values"),
        as_group(rows, 3, False, in_vectors, 3),
        as_group(line, 3, True, in_vectors, 3),
        *(all_rows, corner[down], Known(corner[along]) if in_vectors else corner[along]),
        KIND=kind_of(dtype),
        WIDE=is_wide(shape, *strides),
        ROWS=_TILE // columns,
        COLUMNS=columns,
    )
