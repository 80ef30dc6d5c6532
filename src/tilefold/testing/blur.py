"""Tell whether a dump's errors are as large as the differences among the true results.

Such a dump says nothing about its input: a constant would be as near to the truth.
"""

import math
from collections.abc import Iterator

import numpy as np

from tilefold.core.blocks import Block, blocks
from tilefold.dtypes import F64, Array, is_float, supported
from tilefold.testing.comparison import Tolerance, excess_of
from tilefold.testing.errors import measure, ulp_at
from tilefold.testing.simulation import stored_as

_BLOCK_ELEMENTS = 1 << 18
_AS_LARGE = 0.9  # the best constant scores 1
_ULPS_OF_WIDE_TYPES = 8  # rows that were normalised in such a type still have sums this far apart


def blurred(actual: Array, true: Array, tolerance: Tolerance, hidden: Array | None) -> Array | None:
    """Marks the results that are off, if the dump is blurred. An error within a tolerance that was given is none."""
    output = supported(actual.dtype)

    def parts() -> Iterator[tuple[Block, Array, Array, Array]]:
        """Yields a block, which of its results count, and the true values and the errors of those."""
        for block in blocks(actual.shape, range(actual.ndim)[::-1], _BLOCK_ELEMENTS):
            ours, exact = np.asarray(actual[block], output).reshape(-1), np.asarray(true[block], F64).reshape(-1)
            errors = abs(ours.astype(F64) - stored_as(exact, output))
            counts = np.isfinite(errors) if hidden is None else np.isfinite(errors) & ~hidden[block].reshape(-1)
            if not is_float(output):  # a device may truncate
                errors[errors <= 1] = 0
            if tolerance.is_given:
                errors[excess_of(measure(ours, exact, True), exact, tolerance) <= 1] = 0
            yield block, counts, exact[counts], errors[counts]

    with np.errstate(all="ignore"):
        lowest, highest, has_errors = math.inf, -math.inf, False
        for _, _, exact, errors in parts():
            lowest, highest = exact.min(initial=lowest), exact.max(initial=highest)
            has_errors |= bool(errors.any())
        span = highest - lowest
        rounding = ulp_at(np.array([lowest, highest]), output).max()
        if is_float(output) and output.itemsize >= 4:
            rounding *= _ULPS_OF_WIDE_TYPES
        if not has_errors or not span > rounding:
            return None

        # Values are in spans above the lowest, so that their squares neither overflow nor cancel.
        count, total, squares, squared_errors = 0, 0.0, 0.0, 0.0
        is_off = np.zeros(actual.shape, bool)
        for block, counts, exact, errors in parts():
            places = (stored_as(exact, output) - lowest) / span
            count += len(places)
            total += places.sum()
            squares += np.square(places).sum()
            squared_errors += np.square(errors / span).sum()
            counts[counts] = errors > 0
            is_off[block] = counts.reshape(is_off[block].shape)
    return is_off if squared_errors >= _AS_LARGE**2 * (squares - total**2 / count) else None
