"""Read `q`, and other shares of a slice."""

import itertools
from decimal import ROUND_HALF_EVEN, ROUND_UP, Context

import numpy as np

from tilefold.core.arrays import as_array
from tilefold.core.statistic import Numbers
from tilefold.dtypes import F16, F32, Array, bfloat16, is_bfloat16, is_float, is_supported, supported


def as_quantiles(q: object) -> Numbers:
    if isinstance(q, Numbers):
        return q
    if type(q) is float and 0 <= q <= 1:
        return Numbers((), (q,))
    given = as_array(q, "q")
    if (given.dtype.kind not in "iuf" and not is_bfloat16(given.dtype)) or _has_unit(q):
        raise TypeError(f"q must be a number from 0 to 1, or several, not {q!r}")
    numbers = tuple(_numbers(q, given))
    for number in numbers:
        if not 0 <= number <= 1:
            raise ValueError(f"q is {number}; a quantile must be from 0 to 1")
    return Numbers(given.shape, numbers)


def _has_unit(q: object) -> bool:
    """Recognise a quantity of astropy or pint, such as 50 percent, which would be read as its bare number."""
    return str(getattr(q, "unit", getattr(q, "units", ""))) not in ("", "dimensionless")


def as_decimal(share: object) -> object:
    """Widen one of NumPy's narrow floats as `q` is widened, and leave anything else as it is."""
    if not (isinstance(share, np.generic) or (type(share) is np.ndarray and share.ndim == 0)):
        return share
    array = np.asarray(share)
    return _numbers(share, array)[0] if is_float(array.dtype.newbyteorder("=")) else share


def _numbers(q: object, array: Array) -> list[float]:
    """List the numbers in `q`, of which `array` was made.

    A float narrower than float64 stands for the shortest decimal that rounds to it: float32 0.7 is 0.7.
    """
    if isinstance(q, list | tuple) and not set(map(type, q)) <= {int, float}:  # `array` may have widened some
        return [number for item in q for number in _numbers(item, as_array(item, "q"))]
    dtype = supported(array.dtype) if is_supported(array.dtype) else array.dtype
    if dtype in (F16, F32):
        return [float(np.format_float_scientific(number, unique=True)) for number in array.flat]
    numbers: list[float] = array.astype(np.float64).ravel().tolist()
    if is_bfloat16(dtype):
        return [_shortest_for_bfloat16(number) if 0 < number < 1 else number for number in numbers]
    return numbers


def _shortest_for_bfloat16(number: float) -> float:
    # At a power of two, more numbers above round to it than below, so the nearest decimal may not be the only one.
    contexts = (Context(digits, way) for digits in itertools.count(1) for way in (ROUND_HALF_EVEN, ROUND_UP))
    decimals = (float(context.create_decimal_from_float(number)) for context in contexts)
    return next(decimal for decimal in decimals if float(bfloat16().type(decimal)) == number)
