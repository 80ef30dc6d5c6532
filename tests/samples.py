"""Test data: values that are hard for each type, and every way of laying them out in memory."""

import ml_dtypes
import numpy as np

from reference import FLOATS

PATTERNS = ["random", "any bits", "few values", "extremes", "sorted", "constant", "organ pipe"]
LAYOUTS = ["C", "Fortran", "rotated", "sliced", "every other", "reversed", "broadcast", "unaligned", "field", "swapped"]


def values(dtype, shape, pattern="random", nan_share=0.0, seed=0):
    dtype, rng, size = np.dtype(dtype), np.random.default_rng(seed), int(np.prod(shape))
    if dtype == np.dtype(bool):
        flat = rng.random(size) < rng.random()
    elif dtype in FLOATS and pattern != "any bits":
        flat = rng.standard_normal(size).astype(dtype)
    else:
        flat = rng.integers(0, 256, size * dtype.itemsize, "u1").view(dtype)
    if pattern == "few values":
        flat = rng.choice(np.array([-1, -0.0, 0, 1, 2] if dtype in FLOATS else [-1, 1, 1, 2]).astype(dtype), size)
    elif pattern == "extremes" and dtype in FLOATS:
        info = ml_dtypes.finfo(dtype)
        edges = np.array([0, info.smallest_subnormal, info.tiny, 1, info.max, np.inf][: rng.integers(2, 7)], dtype)
        flat = rng.choice(np.concatenate([edges, -edges]), size)
    elif pattern == "extremes" and dtype != np.dtype(bool):
        flat = rng.choice(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 1], dtype), size)
    elif pattern == "constant":
        flat[:] = flat[:1]
    elif pattern in ("sorted", "organ pipe"):
        flat = np.sort(flat)
        flat = flat if pattern == "sorted" else np.concatenate([flat[::2], flat[1::2][::-1]])
    if dtype in FLOATS and nan_share:
        # NaNs of both signs, quiet and signalling, with many payloads.
        chosen, raw = rng.random(size) < nan_share, flat.view(f"u{dtype.itemsize}")
        noise = rng.integers(0, 256, chosen.sum() * dtype.itemsize, "u1").view(raw.dtype)
        raw[chosen] = noise | np.array(np.inf, dtype).view(raw.dtype) | 1
    return flat.reshape(shape)


def laid_out(x, layout):
    """The values of `x` in another layout; "broadcast" repeats its first slice."""
    if layout == "C" or x.ndim == 0:
        return x
    if layout == "swapped":
        return x.view(f"u{x.itemsize}").byteswap().view(x.dtype.newbyteorder()) if x.itemsize > 1 else x
    if layout == "broadcast":
        return np.broadcast_to(x[:1], x.shape)
    if layout == "Fortran":
        view = np.empty(x.shape, x.dtype, "F")
    elif layout == "rotated":
        view = np.moveaxis(np.empty(x.shape[1:] + x.shape[:1], x.dtype), -1, 0)
    elif layout == "sliced":
        view = np.ones([size + 3 for size in x.shape], x.dtype)[(slice(1, -2),) * x.ndim]
    elif layout == "every other":
        view = np.ones((*x.shape[:-1], 2 * x.shape[-1]), x.dtype)[..., ::2]
    elif layout == "reversed":
        view = np.flip(np.empty(x.shape, x.dtype))
    elif layout == "unaligned":
        view = np.ndarray(x.shape, x.dtype, np.empty(x.nbytes + 1, "u1"), 1)
    elif layout == "field":
        view = np.ones(x.shape, [("pad", "u1", 3), ("value", x.dtype)])["value"]
    view[...] = x
    return view
