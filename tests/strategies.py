"""Hypothesis strategies over the samples."""

import numpy as np
from hypothesis import strategies as st

from samples import LAYOUTS, PATTERNS, laid_out, values

LENGTHS = st.one_of(st.integers(1, 5), st.integers(1, 70), st.sampled_from([127, 128, 255, 256, 257, 1025, 4099]))
SEEDS = st.integers(0, 2**32)


@st.composite
def shapes(draw, min_dims=0, most=12_000):
    shape = []
    for _ in range(draw(st.integers(min_dims, 5))):
        shape.append(min(draw(LENGTHS), most))
        most //= shape[-1]
    return tuple(draw(st.permutations(shape)))


@st.composite
def arrays(draw, dtype, shape):
    nan_share = draw(st.sampled_from([0, 0, 0.01, 0.3, 0.95, 1]))
    x = values(dtype, shape, draw(st.sampled_from(PATTERNS)), nan_share, draw(SEEDS))
    return laid_out(x, draw(st.sampled_from(LAYOUTS)))


@st.composite
def arrays_and_axes(draw, dtype, most=12_000):
    x = draw(arrays(dtype, draw(shapes(most=most))))
    return x, tuple(axis for axis in range(x.ndim) if draw(st.booleans()))


@st.composite
def masks(draw, shape):
    """In any layout, and broadcast along any axes."""
    sizes = [size if draw(st.integers(0, 3)) else 1 for size in shape][draw(st.sampled_from([0, 0, 1])) :]
    share = draw(st.sampled_from([0, 0.05, 0.5, 0.9, 1]))
    return laid_out(
        np.asarray(np.random.default_rng(draw(SEEDS)).random(sizes) < share), draw(st.sampled_from(LAYOUTS))
    )
