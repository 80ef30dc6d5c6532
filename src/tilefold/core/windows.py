"""Check the arguments that describe a moving window."""

import math
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from tilefold.core.arguments import as_index, as_number, hashable_axis, reduced_axes
from tilefold.core.arrays import as_array
from tilefold.core.scopes import Window
from tilefold.dtypes import Array
from tilefold.modes import EDGES

# Unless its edges shrink, a window really holds the elements that it repeats. These bound what that can cost.
_SIDE_ALWAYS_ALLOWED = 1 << 10
_SIDE_OVER_AXIS = 8
_ELEMENTS_ALWAYS_ALLOWED = 1 << 18
_ELEMENTS_OVER_INPUT = 64

_SHAPE = "the footprint's shape"


def sizes_by_axis(window: object, axis: object, ndim: int, name: str) -> dict[int, int]:
    """Pair each axis that `axis` names with its size in `window`, which is one number for all or one for each."""
    named = hashable_axis(axis)
    reduced_axes(named, ndim)  # This refuses an axis that is out of range or repeated.
    if named is None:
        named = tuple(range(ndim))
    axes = [one % ndim for one in (named if isinstance(named, tuple) else (named,))]

    if isinstance(window, tuple | list) or (isinstance(window, np.ndarray) and window.ndim == 1):
        sizes = [as_index(size, name) for size in window]
        smallest = min(sizes, default=1)
    else:
        smallest = as_index(window, name)
        sizes = [smallest] * len(axes)
    if smallest < 1:
        raise ValueError(f"{name} is {window!r}; it must be 1 or more")
    if len(sizes) != len(axes):
        raise ValueError(f"{name} {window!r} has {len(sizes)} sizes; it needs one for each of the chosen axes, {axes}")
    return dict(zip(axes, sizes, strict=True))


def as_edges(edges: object, can_be_constant: bool) -> str:
    allowed = [name for name in EDGES if can_be_constant or name != "constant"]
    if not isinstance(edges, str) or edges.lower() not in allowed:
        raise ValueError(f"edges is {edges!r}; it must be one of {', '.join(allowed)}")
    return edges.lower()


def moving_window(
    shape: Sequence[int], sizes: Mapping[int, int], is_centred: bool, edges: object, min_count: int
) -> Window:
    """Make a box that is centred on its element, or else ends at it."""
    every_size = tuple(sizes.get(axis, 1) for axis in range(len(shape)))
    befores = tuple(size // 2 if is_centred else size - 1 for size in every_size)
    window = Window(every_size, befores, as_edges(edges, can_be_constant=False), min_count)
    _check_repetition(window.sizes, window.edges, shape)
    return window


def filter_window(
    shape: Sequence[int],
    *,
    size: object,
    footprint: object,
    axes: object,
    origin: object,
    edges: object,
    edge_value: object,
) -> tuple[tuple[int, ...], Window]:
    """Give the axes and the window of a filter, from arguments that mean what they do in `scipy.ndimage`."""
    if (size is None) == (footprint is None):
        raise TypeError("a filter needs either a size or a footprint, and not both")
    flags = None if footprint is None else _as_footprint(footprint)
    sizes = sizes_by_axis(size if flags is None else flags.shape, axes, len(shape), "size" if flags is None else _SHAPE)
    shifts = _shifts_by_axis(origin, sizes)
    every_size = tuple(sizes.get(axis, 1) for axis in range(len(shape)))
    window = Window(
        sizes=every_size,
        befores=tuple(length // 2 + shifts.get(axis, 0) for axis, length in enumerate(every_size)),
        edges=as_edges(edges, can_be_constant=True),
        min_count=None,
        edge_value=0 if edge_value is None else as_number(edge_value, "edge_value"),
        # The footprint's axes come in the order of `axes`, and the window's in that of the input.
        footprint=None if flags is None or flags.all() else flags.transpose(np.argsort(list(sizes))).tobytes(),
    )
    if edge_value is not None and window.edges != "constant":
        raise ValueError(f"edge_value is for edges='constant', but edges is {edges!r}")
    _check_repetition(window.sizes, window.edges, shape)
    return tuple(sizes), window


def _as_footprint(footprint: object) -> Array:
    given = as_array(footprint, "footprint")
    if given.dtype.kind not in "biuf":
        raise TypeError(f"footprint has type {given.dtype}; it must be bools, or numbers of which 0 is false")
    if not given.any():
        raise ValueError("footprint has no true element; it needs at least one")
    return np.asarray(given != 0)


def _shifts_by_axis(origin: object, sizes: Mapping[int, int]) -> dict[int, int]:
    is_several = isinstance(origin, tuple | list) or (isinstance(origin, np.ndarray) and origin.ndim == 1)
    given = list(cast(Sequence[object], origin)) if is_several else [origin] * len(sizes)
    if len(given) != len(sizes):
        raise ValueError(f"origin is {origin!r}; it must be one number, or one for each of the axes {list(sizes)}")
    shifts = {axis: as_index(shift, "origin") for axis, shift in zip(sizes, given, strict=True)}
    for axis, size in sizes.items():
        lowest = -(size // 2)
        highest = (size - 1) // 2
        if not lowest <= shifts[axis] <= highest:
            raise ValueError(f"origin is {origin!r}; for a window of {size} it must be from {lowest} to {highest}")
    return shifts


def as_min_count(min_count: object, elements: int) -> int:
    """By default, all the window's `elements` must be valid."""
    least = elements if min_count is None else as_index(min_count, "min_count")
    if not 0 <= least <= elements:
        raise ValueError(f"min_count is {least}; it must be from 0 to the window's {elements} elements")
    return least


def _check_repetition(sizes: Sequence[int], edges: str, shape: Sequence[int]) -> None:
    """Refuse a window whose edges would repeat the input so often that it costs far more than the input does."""
    input_size = math.prod(shape)
    if edges == "shrink" or input_size == 0:
        return
    remedy = f"with edges={edges!r}; use a smaller one, or edges='shrink'"
    for size, length in zip(sizes, shape, strict=True):
        series = input_size // length
        longest = max(_SIDE_ALWAYS_ALLOWED, _SIDE_OVER_AXIS * length, _ELEMENTS_ALWAYS_ALLOWED // series)
        if size > longest:
            raise ValueError(f"a window of {size} along an axis of {length} is over the limit of {longest} {remedy}")
    most = max(_ELEMENTS_ALWAYS_ALLOWED, _ELEMENTS_OVER_INPUT * input_size)
    if math.prod(sizes) > most:
        raise ValueError(f"a window of {sizes} in shape {shape} is over the limit of {most} elements {remedy}")
