"""Check the arguments that describe a moving window."""

import math
from collections.abc import Sequence

import numpy as np

from tilefold.core.arguments import as_index, hashable_axis, reduced_axes
from tilefold.modes import EDGES

# Unless its edges shrink, a window really holds the elements that it repeats. These bound what that can cost.
_SIDE_ALWAYS_ALLOWED = 1 << 10
_SIDE_OVER_AXIS = 8
_ELEMENTS_ALWAYS_ALLOWED = 1 << 18
_ELEMENTS_OVER_INPUT = 64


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


def as_edges(edges: object) -> str:
    if not isinstance(edges, str) or edges.lower() not in EDGES:
        raise ValueError(f"edges is {edges!r}; it must be one of {', '.join(EDGES)}")
    return edges.lower()


def as_min_count(min_count: object, elements: int) -> int:
    """By default, all the window's `elements` must be valid."""
    least = elements if min_count is None else as_index(min_count, "min_count")
    if not 0 <= least <= elements:
        raise ValueError(f"min_count is {least}; it must be from 0 to the window's {elements} elements")
    return least


def check_repetition(sizes: Sequence[int], edges: str, shape: Sequence[int]) -> None:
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
