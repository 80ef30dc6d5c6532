"""Judge results in tests."""

from collections.abc import Sequence as _Sequence

import numpy as _np
from numpy.typing import ArrayLike as _ArrayLike

from tilefold.core.operands import operand_of as _operand_of
from tilefold.testing import comparison as _comparison
from tilefold.testing import report as _report
from tilefold.testing import truth as _truth

__all__ = ["assert_close"]


def assert_close(
    actual: _ArrayLike,
    expected: _ArrayLike,
    *,
    ulps: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    tile: _Sequence[int] | None = None,
    indices_of: _ArrayLike | None = None,
    axis: int = -1,
) -> None:
    """Raise AssertionError, with the count and the worst positions, unless every element is close enough.

    With no tolerance given, floats may differ by 1 ulp and integers must be equal. With `indices_of`, both arrays
    are indices along `axis` of that input, and two that hold the same value are equal. Masks must match.
    """
    __tracebackhide__ = True
    ours, theirs = (_operand_of(getattr(x, "detach", lambda x=x: x)(), None, None) for x in (actual, expected))
    a, e = ours.arrays[0], theirs.arrays[0]
    if a.shape != e.shape:
        raise AssertionError(f"different: actual has shape {a.shape}, but expected has shape {e.shape}")
    if ours.is_masked or theirs.is_masked:
        hidden, wanted = (x.arrays[1] if x.is_masked else _np.zeros(a.shape, bool) for x in (ours, theirs))
        if (hidden != wanted).any():
            raise AssertionError(f"different: the masks differ, first at {_np.argwhere(hidden != wanted)[0].tolist()}")
        a, e = (_np.where(hidden, _np.zeros((), x.dtype), x) for x in (a, e))
    if indices_of is not None:
        source, *masks = _operand_of(indices_of, None, None).arrays
        e = _truth.with_ties_resolved(a, e, source, axis, *masks)
    result = _comparison.compare(a, e, _comparison.Tolerance(ulps, rtol, atol, equal_nan), tile)
    if result.different:
        raise AssertionError(_report.as_text(result))
