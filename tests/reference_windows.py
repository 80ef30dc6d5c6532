"""Each moving window written out as a slice, so that the references for slices can judge it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reference import native

PADDING = {"shrink": "constant", "reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap"}


def windows_of(x, where, sizes, center, edges):
    """Gives the windows, with an axis more for each of x's; which of their elements are there; and the new axes."""
    pads = [(size // 2, (size - 1) // 2) if center else (size - 1, 0) for size in sizes]
    padded = np.pad(native(x).view(f"u{x.itemsize}"), pads, PADDING[edges]).view(native(x).dtype)
    visible = np.pad(np.broadcast_to(True if where is None else where, x.shape), pads, PADDING[edges])
    return sliding_window_view(padded, sizes), sliding_window_view(visible, sizes), tuple(range(x.ndim, 2 * x.ndim))
