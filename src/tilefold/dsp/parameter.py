"""`ReduceParameter`, and how a shape and its axes fill one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from tilefold.core.arguments import Axis, as_index, hashable_axis, reduced_axes
from tilefold.dtypes import Array
from tilefold.modes import ReduceMode, as_mode


@dataclass(slots=True)
class ReduceParameter:
    """The C structure's members. Step `i` sees what is left of the data as (outer, axis, inner), and drops the axis."""

    data_buffers_: Sequence[Array] | None = None
    outer_sizes_: Sequence[int] = field(default_factory=list)
    inner_sizes_: Sequence[int] = field(default_factory=list)
    axis_sizes_: Sequence[int] = field(default_factory=list)
    total_num_: int = 0
    num_axes_: int = 0
    mode_: int = 0
    output_num_: int = 0


def pack_parameter(shape: Sequence[int], axes: Axis, mode: ReduceMode | int | str) -> ReduceParameter:
    """Make the parameter that reduces an array of a given shape.

    Parameters
    ----------
    shape : sequence of int
        The input's shape.
    axes : int, sequence of int or None
        The axes to reduce, one step for each, in the order given. None means all.
    mode : ReduceMode, int or str
        The reduction, as in `tilefold.reduce`.

    Returns
    -------
    ReduceParameter
        Its `data_buffers_` is None, which the Python functions accept.

    Examples
    --------
    >>> from tilefold import dsp
    >>> param = dsp.pack_parameter((2, 3, 4), axes=(2, 0), mode="sum")
    >>> param.outer_sizes_, param.axis_sizes_, param.inner_sizes_
    ([6, 1], [4, 2], [1, 3])
    """
    sizes = [as_index(size, "each size in shape") for size in shape]
    given = hashable_axis(axes)
    every = reduced_axes(given, len(sizes))
    if not every or min(sizes) < 1:
        raise ValueError(
            f"shape {tuple(sizes)} with axes {axes} leaves nothing to reduce; a DSP needs an axis and data"
        )
    total, outers, lengths, inners = math.prod(sizes), [], [], []
    for axis in [axis % len(sizes) for axis in given] if isinstance(given, tuple) else every:
        outers.append(math.prod(sizes[:axis]))
        lengths.append(sizes[axis])
        inners.append(math.prod(sizes[axis + 1 :]))
        sizes[axis] = 1
    return ReduceParameter(None, outers, inners, lengths, total, len(every), as_mode(mode), math.prod(sizes))
