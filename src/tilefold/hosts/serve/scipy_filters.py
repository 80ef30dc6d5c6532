"""The median, rank and percentile filters of `scipy.ndimage`, and `medfilt` and `medfilt2d` of `scipy.signal`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tilefold.core.scopes import Window
from tilefold.core.windows import filter_window
from tilefold.dtypes import LARGEST_EXACT, Array
from tilefold.hosts.answers import Declined
from tilefold.hosts.serve import arrays
from tilefold.hosts.serve.windows import slide_into
from tilefold.stats.filters import MEDIAN_FILTER, RANK_FILTER

_EDGES = {
    "reflect": "reflect",
    "grid-mirror": "reflect",
    "mirror": "mirror",
    "nearest": "nearest",
    "wrap": "wrap",
    "grid-wrap": "wrap",
    "constant": "constant",
    "grid-constant": "constant",
}


def _window(x: Array, size: object, footprint: Any, mode: object, cval: object, origin: object, axes: object) -> Window:
    if type(mode) is not str or mode not in _EDGES:
        raise Declined("mode= that is not one known name")
    if size is not None and footprint is not None:
        raise Declined("both size= and footprint=")
    edge_value = arrays.as_real(cval, "cval")
    if math.isnan(edge_value):
        raise Declined("NaN, which SciPy does not order")
    edges = _EDGES[mode]
    filtered_axes, window = filter_window(
        x.shape,
        size=size,
        footprint=footprint,
        axes=axes,
        origin=origin,
        edges=edges,
        edge_value=edge_value if edges == "constant" else None,
    )
    if not filtered_axes or list(filtered_axes) != sorted(filtered_axes):
        raise Declined("axes= that do not ascend")  # SciPy pairs its sizes and its origins with them differently.
    if any(size > length for size, length in zip(window.sizes, x.shape, strict=True)):
        raise Declined("a window that is longer than its axis")
    if x.ndim == 1 and window.footprint is not None:
        raise Declined("a footprint with gaps, for one axis")  # Some versions of SciPy take it for a box.
    if x.ndim == 1 and x.dtype.kind == "f" and not x.dtype.isnative:
        raise Declined("swapped bytes, for one axis")  # Some versions refuse them.
    return window


def _output(output: Any, x: Array) -> Array:
    dtype = x.dtype.newbyteorder("=")
    if output is None or (isinstance(output, type | np.dtype) and np.dtype(output) == dtype):
        return np.empty(x.shape, dtype)
    if type(output) is not np.ndarray or (output.shape, output.dtype) != (x.shape, dtype):
        raise Declined("output= of another class, shape or type")
    if not (output.flags.writeable and output.flags.forc) or np.may_share_memory(output, x):
        raise Declined("output= that is strided, read-only or the input")
    return output


def _filter(x: Array, window: Window, rank_among: Callable[[int], int], output: object) -> Array:
    """`rank_among` gives the rank that is wanted, from the number of elements in the window."""
    elements = math.prod(window.sizes) if window.footprint is None else window.footprint.count(1)
    rank = rank_among(elements)
    if not 0 <= rank < elements:
        raise Declined("a rank outside the window")
    if rank in (0, elements - 1) and elements > 1:
        raise Declined("a minimum or a maximum, for which SciPy is fast")
    out = _output(output, x)
    if x.dtype.kind == "f" and math.isnan(arrays.largest_magnitude(x)):
        raise Declined("NaN, which SciPy does not order")
    if x.dtype.kind != "f" and x.itemsize == 8:
        arrays.check_within(x, LARGEST_EXACT)  # SciPy passes them through float64.
    if rank == elements // 2:
        return slide_into(out, x, MEDIAN_FILTER, window)
    return slide_into(out, x, RANK_FILTER, window, q=rank / (elements - 1))


def _middle(elements: int) -> int:
    return elements // 2


def median_filter(
    input: object,
    size: object,
    footprint: object,
    output: object,
    mode: object,
    cval: object,
    origin: object,
    axes: object = None,
) -> Array:
    x = arrays.plain(input)
    return _filter(x, _window(x, size, footprint, mode, cval, origin, axes), _middle, output)


def rank_filter(
    input: object,
    rank: object,
    size: object,
    footprint: object,
    output: object,
    mode: object,
    cval: object,
    origin: object,
    axes: object = None,
) -> Array:
    x = arrays.plain(input)
    wanted = arrays.as_whole(rank, "rank")

    def rank_among(elements: int) -> int:
        return wanted + elements if wanted < 0 else wanted

    return _filter(x, _window(x, size, footprint, mode, cval, origin, axes), rank_among, output)


def percentile_filter(
    input: object,
    percentile: object,
    size: object,
    footprint: object,
    output: object,
    mode: object,
    cval: object,
    origin: object,
    axes: object = None,
) -> Array:
    x = arrays.plain(input)
    percent = arrays.as_real(percentile, "percentile")
    if percent < 0:
        percent += 100
    if not 0 <= percent <= 100:
        raise Declined("a percentile outside 0 to 100")

    def rank_among(elements: int) -> int:
        return min(int(elements * percent / 100), elements - 1)

    return _filter(x, _window(x, size, footprint, mode, cval, origin, axes), rank_among, output)


def medfilt(volume: object, kernel_size: object) -> Array:
    x = arrays.plain(volume)
    if not x.dtype.isnative:
        raise Declined("swapped bytes")
    window = _window(x, 3 if kernel_size is None else kernel_size, None, "constant", 0, 0, None)
    if any(size % 2 == 0 for size in window.sizes):
        raise Declined("a kernel of even size")
    return _filter(x, window, _middle, None)


def medfilt2d(input: object, kernel_size: object) -> Array:
    if arrays.plain(input).ndim != 2:
        raise Declined("input that is no matrix")
    return medfilt(input, kernel_size)
