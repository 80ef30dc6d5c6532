"""Compare two arrays in a test."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tilefold.core.operands import operand_of
from tilefold.testing import comparison, report, truth


def assert_close(
    actual: ArrayLike,
    expected: ArrayLike,
    *,
    ulps: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    tile: Sequence[int] | None = None,
    indices_of: ArrayLike | None = None,
    axis: int = -1,
) -> None:
    """Fail unless every element of a result is close enough to the expected one.

    With no tolerance given, floats may differ by 1 ulp and integers must be equal.
    Giving any tolerance replaces that. See :doc:`/docs/compare` for all the rules.

    Parameters
    ----------
    actual : array_like
        The result to judge. It may be a tensor or a masked array.
    expected : array_like
        The right answer. It must have the same shape, and the same mask.
    ulps : float, optional
        The error that is allowed, in units in the last place.
    rtol : float, optional
        The error that is allowed, relative to the expected value.
    atol : float, optional
        The absolute error that is allowed.
    equal_nan : bool, default True
        Whether a NaN matches a NaN.
    tile : sequence of int, optional
        A tile's shape, for the last axes. The report then names the first bad tile.
    indices_of : array_like, optional
        The input that both arrays are indices into. Two indices that hold the same
        value are then equal.
    axis : int, default -1
        The axis of `indices_of` that the indices count along.

    Raises
    ------
    AssertionError
        If the arrays differ. Its message has the count and the worst positions.

    Examples
    --------
    >>> import numpy as np
    >>> from tilefold.testing import assert_close
    >>> assert_close(np.float16([0.1, 3]), [0.1, 3.001])
    >>> assert_close([0], [2], indices_of=[[5, 2, 5]], axis=1)
    >>> assert_close([1, 2], [1, 2, 3])
    Traceback (most recent call last):
    AssertionError: different: actual has shape (2,), but expected has shape (3,)
    """
    __tracebackhide__ = True
    ours, theirs = (operand_of(getattr(x, "detach", lambda x=x: x)(), None, None) for x in (actual, expected))
    a, e = ours.arrays[0], theirs.arrays[0]
    if a.shape != e.shape:
        raise AssertionError(f"different: actual has shape {a.shape}, but expected has shape {e.shape}")
    if ours.is_masked or theirs.is_masked:
        hidden, wanted = (x.arrays[1] if x.is_masked else np.zeros(a.shape, bool) for x in (ours, theirs))
        if (hidden != wanted).any():
            raise AssertionError(f"different: the masks differ, first at {np.argwhere(hidden != wanted)[0].tolist()}")
        a, e = (np.where(hidden, np.zeros((), x.dtype), x) for x in (a, e))
    if indices_of is not None:
        source, *masks = operand_of(indices_of, None, None).arrays
        e = truth.with_ties_resolved(a, e, source, axis, *masks)
    result = comparison.compare(a, e, comparison.Tolerance(ulps, rtol, atol, equal_nan), tile)
    if result.different:
        raise AssertionError(report.as_text(result))
