"""Exact answers for the positions and the robust statistics, and checks of tilefold against them."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np

from reference import (
    FLOATS,
    as_python,
    bits,
    convert,
    exact_spread,
    native,
    result_type,
    same,
    slices,
    spot_checks,
    ulp,
)


def visible_elements(x, axes, where, most=30):
    """For spot-checked results: the number, and the (value, index) pairs that no mask hides."""
    rows, visible = slices(x, axes), slices(np.broadcast_to(True if where is None else where, x.shape), axes)
    for number in spot_checks(len(rows), most):
        places = np.flatnonzero(visible[number])
        yield number, list(zip(as_python(rows[number, places]), places.tolist(), strict=True))


def _check_form(result, x, axes, dtype):
    assert (result.dtype, result.shape) == (dtype, tuple(n for axis, n in enumerate(x.shape) if axis not in axes))
    return as_python(np.ravel(result))


def _assert_near(got, true, slack, dtype):
    if not math.isfinite(got) or (isinstance(true, float) and not math.isfinite(true)):
        assert any(same(got, convert(true + error, dtype)) for error in ({0} if not slack else {slack, -slack})), (
            got,
            true,
        )
    else:
        assert abs(Fraction(got) - Fraction(true)) <= ulp(true, dtype) + Fraction(slack), (got, float(true))


def _nan_last(value):
    return (1, 0) if value != value else (0, value)


def check_position(result, x, axes, where, largest, skipna=False):
    found = _check_form(result, x, axes, np.dtype("i8"))
    for number, pairs in visible_elements(x, axes, where):
        nans, numbers = [at for v, at in pairs if v != v], [pair for pair in pairs if pair[0] == pair[0]]
        best = (max if largest else min)(numbers, key=lambda pair: pair[0], default=(0, -1))[1]
        assert found[number] == (nans[0] if nans and not skipna else best)


def check_absmax(result, x, axes, where, skipna=False):
    source = native(x).dtype
    found = _check_form(result, x, axes, np.dtype(f"u{source.itemsize}") if source.kind == "i" else source)
    for number, pairs in visible_elements(x, axes, where):
        assert same(found[number], max((abs(v) for v, _ in pairs if v == v or not skipna), key=_nan_last, default=0))


def check_average(result, x, axes, where, weights, skipna=False):
    found = _check_form(result, x, axes, result_type("mean", native(x).dtype))
    rows = slices(np.broadcast_to(weights, x.shape), axes)
    for number, pairs in visible_elements(x, axes, where):
        own = as_python(rows[number])
        terms = [(v, own[at]) for v, at in pairs if (v == v or not skipna) and own[at] != 0]
        total = sum(Fraction(weight) for _, weight in terms)
        if not total or not all(math.isfinite(v) for v, _ in terms):
            assert not math.isfinite(found[number])
            continue
        products = [Fraction(v) * Fraction(weight) for v, weight in terms]
        _assert_near(found[number], sum(products) / total, sum(map(abs, products)) / total / 2**42, result.dtype)


def _stable_order(row, descending):
    """NaN counts as the largest value. Equal values keep their order in both directions."""
    with np.errstate(invalid="ignore"):
        row = row.astype("f8") if row.dtype in FLOATS else row
    if descending:
        return len(row) - 1 - np.argsort(row[::-1], kind="stable")[::-1]
    return np.argsort(row, kind="stable")


def check_places(result, x, dim, where, places, largest=False):
    """`result` has a last axis for the `places`, which count from 0 in a stable order."""
    (values, indices), rows = (np.reshape(part, (-1, len(places))) for part in result), slices(x, (dim,))
    assert (values.dtype, indices.dtype) == (rows.dtype, np.dtype("i8"))
    visible = slices(np.broadcast_to(True if where is None else where, x.shape), (dim,))
    for number in spot_checks(len(rows), 30):
        shown = np.flatnonzero(visible[number])
        ordered = shown[_stable_order(rows[number, shown], descending=largest)].tolist()
        expected = np.array([ordered[place] if place < len(ordered) else -1 for place in places])
        np.testing.assert_array_equal(indices[number], expected)
        filled = expected >= 0
        np.testing.assert_array_equal(bits(values[number, filled]), bits(rows[number, expected[filled]]))
        assert rows.dtype not in FLOATS or all(map(math.isnan, as_python(values[number, ~filled])))


def check_topk(result, x, dim, where, k, largest=True):
    assert all(part.shape == (*x.shape[:dim], k, *x.shape[dim + 1 :]) for part in result)
    check_places([np.moveaxis(part, dim, -1) for part in result], x, dim, where, range(k), largest)


def _numbers(pairs):
    return sorted(float(v) for v, _ in pairs if v == v)


def _median(values):
    a, b = (values[(len(values) - 1) // 2], values[len(values) // 2]) if values else (math.nan,) * 2
    return (a + b) / 2 if math.isfinite(a + b) else a / 2 + b / 2


def _mad(values):
    middle = _median(values)
    return _median(sorted(abs(v - middle) for v in values)) if math.isfinite(middle) else math.nan


def _mean(values):
    """With the error allowed beyond 1 ulp."""
    if not values or not all(map(math.isfinite, values)):
        return sum(v for v in values if math.isinf(v)) if values else math.nan, 0
    exact = list(map(Fraction, values))
    return sum(exact) / len(exact), sum(map(abs, exact)) / len(exact) / 2**41


def check_mad(result, x, axes, where, scale=1.0):
    found = _check_form(result, x, axes, result_type("mean", native(x).dtype))
    for number, pairs in visible_elements(x, axes, where):
        assert same(found[number], convert(scale * _mad(_numbers(pairs)), result.dtype))


def check_trimmed_mean(result, x, axes, where, proportion):
    found = _check_form(result, x, axes, result_type("mean", native(x).dtype))
    for number, pairs in visible_elements(x, axes, where):
        values = _numbers(pairs)
        cut = int(proportion * len(values))
        _assert_near(found[number], *_mean(values[cut : len(values) - cut]), result.dtype)


_MAD_TO_STD = 1.482602218505602


def _bound(middle, width, spread, sigma):
    """In float64, unless that overflows on the way."""
    unit = _MAD_TO_STD if spread == "mad" else 1
    rounded = middle + width * unit * sigma
    if math.isfinite(rounded):
        return rounded
    return convert(Fraction(middle) + Fraction(width) * Fraction(unit) * Fraction(sigma), np.dtype("f8"))


def _clip(values, sigmas, maxiters, center, spread):
    """The last bounds, the error allowed to their centre, and whether an element lay within rounding of any."""
    bounds, centre_error, is_close = (math.nan, math.nan), 0, False
    for _ in range(maxiters or len(values)):
        if not values:
            break
        # Where huge elements cancel, a mean's error can be far larger than the mean itself.
        middle, centre_error = (_median(values), 0) if center == "median" else map(float, _mean(values))
        width = _mad(values) if spread == "mad" else float(exact_spread("std", values, 0)[0])
        bounds = _bound(middle, width, spread, -sigmas[0]), _bound(middle, width, spread, sigmas[1])
        width *= _MAD_TO_STD if spread == "mad" else 1
        reach = (abs(middle) + width * max(sigmas)) * 1e-11 + 1e-322 + centre_error
        is_exact = center == "median" and (spread == "mad" or values[0] == values[-1])
        is_close |= not is_exact and any(abs(v - bound) <= reach for v in values for bound in bounds)
        before, values = len(values), [v for v in values if bounds[0] <= v <= bounds[1]]
        if len(values) == before:
            break
    return bounds, centre_error, is_close


def check_sigma_clipped(result, x, axes, where, sigma=3.0, maxiters=5, center="median", spread="std"):
    dtype, sigmas = result_type("mean", native(x).dtype), np.broadcast_to(sigma, 2).tolist()
    found = [_check_form(part, x, axes, "i8" if at == 3 else dtype) for at, part in enumerate(result)]
    for number, pairs in visible_elements(x, axes, where, 12):
        finite = list(filter(math.isfinite, _numbers(pairs)))
        bounds, centre_error, is_close = _clip(finite, sigmas, maxiters, center, spread)
        if is_close:  # such an element may fall either way
            continue
        mean, median, std, count, *got_bounds = (part[number] for part in found)
        kept = [v for v in finite if bounds[0] <= v <= bounds[1]]
        assert count == len(kept) and same(median, convert(_median(kept), dtype))
        _assert_near(mean, *_mean(kept), dtype)
        _assert_near(std, *exact_spread("std", kept, 0), dtype)
        slack = max(map(abs, bounds)) * 1e-11 + centre_error
        for got, bound in zip(got_bounds, bounds, strict=True):
            if math.isfinite(slack) or bound != bound:
                largest = float(ml_dtypes.finfo(dtype).max)
                _assert_near(got, float(np.clip(bound, -largest, largest)), slack if bound == bound else 0, dtype)
        assert count == sum(got_bounds[0] <= v <= got_bounds[1] for v, _ in pairs)


def _along_one_axis(check, **fixed):
    return lambda found, x, axis, where, **options: check(found, x, (axis,), where, **fixed, **options)


RULES = {
    "absmax": _along_one_axis(check_absmax),
    "average": _along_one_axis(check_average),
    "argmax": _along_one_axis(check_position, largest=True),
    "argmin": _along_one_axis(check_position, largest=False),
    "kthvalue": lambda found, x, dim, where, k: check_places(found, x, dim, where, [k - 1]),
    "topk": check_topk,
    "mad": _along_one_axis(check_mad),
    "trimmed_mean": _along_one_axis(check_trimmed_mean),
    "sigma_clipped": _along_one_axis(check_sigma_clipped),
}
