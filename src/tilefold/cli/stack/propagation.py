"""Find the standard error of a stack from the errors that its frames state."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from tilefold.cli.stack.combining import Combined, Method, Pixels
from tilefold.dtypes import Array


def _median_variance_factor(count: Array) -> Array:
    """Give a median's variance over a mean's, for normal noise, to within 3%. It tends to pi / 2."""
    factor: Array = math.pi / 2 * count / (count + np.where(count % 2, math.pi / 2 - 1, math.pi - 2))
    return factor


def propagated_error(
    method: Method, pixels: Pixels, combined: Combined, errors: Iterable[Array], weights: Sequence[float] | None
) -> Array:
    """`errors` gives each frame's standard deviations in turn. The frames' errors are taken to be independent."""
    total_weight, squares, precisions = np.zeros((3, *combined.image.shape))
    shares = np.divide(weights, max(weights)) if weights else np.ones(len(pixels.frames))
    with np.errstate(all="ignore"):
        for values, error, weight in zip(pixels.frames, errors, shares, strict=True):
            is_used = ~np.isnan(values) & (weight > 0)
            if clipped := combined.clipped:
                is_used &= (clipped.lower <= values) & (values <= clipped.upper)
            total_weight += is_used * weight
            squares += np.where(is_used, np.square(error * weight), 0)
            if method.name == "median":
                precisions += np.where(is_used, 1 / error, 0)
        found = np.sqrt(squares) / total_weight
        if method.name == "median":
            # A median follows its quiet frames, so their errors count by the harmonic mean. That of two is their mean.
            count = combined.used
            found = np.where(count > 2, np.sqrt(_median_variance_factor(count) * count) / precisions, found)
        return np.where(np.isfinite(combined.image), found, np.nan).astype(pixels.dtype)
