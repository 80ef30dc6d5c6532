"""Judge results in tests."""

from collections.abc import Sequence as _Sequence

import numpy as _np
from numpy.typing import ArrayLike as _ArrayLike
from numpy.typing import DTypeLike as _DTypeLike

import tilefold as _tilefold
from tilefold import dtypes as _dtypes
from tilefold.modes import as_mode as _as_mode
from tilefold.ops import arguments as _arguments
from tilefold.ops.operands import operand_of as _operand_of
from tilefold.testing import comparison as _comparison
from tilefold.testing import report as _report
from tilefold.testing import truth as _truth
from tilefold.testing import verdicts as _verdicts

__all__ = ["assert_close", "assert_reduction"]


def _as_masked(x: _ArrayLike) -> _dtypes.Array:
    operand = _operand_of(getattr(x, "detach", lambda: x)(), None, None)
    data, *masks = (
        part[(slice(None),)] if part.shape else part for part in (operand.data, *(m for m, _ in operand.masks))
    )
    return _np.ma.array(data, mask=masks[0] if masks else False)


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


def assert_reduction(
    actual: _ArrayLike,
    x: _ArrayLike,
    mode: _tilefold.ReduceMode | int | str,
    axis: int | _Sequence[int] | None = None,
    *,
    accumulate: _DTypeLike,
    chain: int | None = None,
    skipna: bool = False,
    allow_inconclusive: bool = False,
) -> None:
    """Raise AssertionError, with the report, unless a correct device with this accumulator may reduce `x` to `actual`.

    Masked elements of `x` are left out, and a result with no element left must be masked.
    """
    __tracebackhide__ = True
    if chain is not None and chain < 0:
        raise ValueError(f"chain is {chain}; it must be 0 or more")
    ours, source = _as_masked(actual), _as_masked(x)
    output, accumulator = (
        _dtypes.supported(ours.dtype, "actual"),
        _dtypes.supported(_np.dtype(accumulate), "accumulate"),
    )
    given = source if _np.ma.is_masked(source) else _np.ma.getdata(source)
    true, expected = (
        _tilefold.reduce(given, mode, axis, dtype=dtype, skipna=skipna)
        for dtype in (_dtypes.F64, _dtypes.F64 if _dtypes.is_float(output) else output)
    )
    hidden = _np.ma.getmaskarray(true)
    assert_close(*(_np.ma.array(_np.zeros(m.shape), mask=m) for m in (_np.ma.getmaskarray(ours), hidden)))
    a, e, exact = (_np.asarray(_np.ma.filled(values, 0)) for values in (ours, expected, true))
    axes = _arguments.reduced_axes(_arguments.hashable_axis(axis), source.ndim)
    problem = _verdicts.Problem(source.__getitem__, source.shape, axes, _as_mode(mode), skipna, accumulator, chain)
    tolerance = _comparison.Tolerance()
    result = _comparison.compare(a, e, tolerance, judgement=_verdicts.judge(problem, a, e, exact, tolerance))
    if result.different or (result.inconclusive and not allow_inconclusive):
        raise AssertionError(_report.as_text(result))
