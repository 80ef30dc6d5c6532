"""Exact answers, in Python's integers and fractions, and checks of tilefold against them."""

import functools
import itertools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np

import tilefold

BF16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype("f2"), BF16, np.dtype("f4"), np.dtype("f8")]
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
TYPES = [np.dtype(bool), *INTEGERS, *FLOATS]
MODES = ["mean", "max", "min", "prod", "sum", "sumsquare", "asum", "l2norm"]
SHAPES = ["skew", "kurtosis"]
SPREADS = ["var", "std"]


def native(x):
    x = np.asarray(x)
    return x if x.dtype.isnative else x.view(f"u{x.itemsize}").byteswap().view(x.dtype.newbyteorder("="))


def bits(x):
    return native(x).view(f"u{np.asarray(x).itemsize}")


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (native(expected).dtype, expected.shape)
    np.testing.assert_array_equal(bits(actual), bits(expected))


def as_python(x):
    x = native(x)
    with np.errstate(invalid="ignore"):
        return (x.astype("f8") if x.dtype in FLOATS else x.astype("u1") if x.dtype == bool else x).tolist()


def slices(x, axes):
    """A row per result, in the result's C order."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    sizes = [math.prod(x.shape[axis] for axis in group) for group in (kept, axes)]
    return native(x).transpose(*kept, *axes).reshape(sizes)


def ulp(value, dtype):
    info = ml_dtypes.finfo(dtype)
    size = abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length() if size else info.minexp
    exponent -= size < Fraction(2) ** exponent
    return Fraction(2) ** (max(exponent, info.minexp) - info.nmant)


def convert(value, dtype):
    """An exact number, an infinity or NaN, rounded once to `dtype`."""
    is_special = isinstance(value, float) and not math.isfinite(value)
    if dtype == np.dtype(bool):
        return int(abs(value) > 0)
    if dtype not in FLOATS:
        limits = np.iinfo(dtype)
        return 0 if value != value else round(max(limits.min, min(limits.max, value)))
    if is_special:
        return value
    rounded = round(Fraction(value) / ulp(value, dtype)) * ulp(value, dtype)
    return float(rounded) if abs(rounded) <= float(ml_dtypes.finfo(dtype).max) else math.inf * (1 if value > 0 else -1)


def _exact_sum(values, power=1):
    ratios = [value.as_integer_ratio() for value in values]
    scale = max((denominator for _, denominator in ratios), default=1)
    return Fraction(sum((top * (scale // bottom)) ** power for top, bottom in ratios), scale**power)


def _root(value):
    return Fraction(math.isqrt(value.numerator * 4**1300 // value.denominator), 2**1300)


def exact(mode, values):
    """The true result, and the error allowed beyond 1 ulp."""
    if mode in ("max", "min"):
        if not values or any(v != v for v in values):
            return math.nan, 0
        return (max if mode == "max" else min)(values, key=lambda v: (v, math.copysign(1, v))), 0
    if mode == "mean" and not values:
        return math.nan, 0
    if not all(map(math.isfinite, values)):
        if mode == "prod":
            return math.prod(v if not math.isfinite(v) or v == 0 else math.copysign(1, v) for v in values), 0
        return sum(v if mode in ("sum", "mean") else abs(v) for v in values if not math.isfinite(v)), 0
    if mode == "prod":
        ratios = [value.as_integer_ratio() for value in values]
        product = Fraction(math.prod(top for top, _ in ratios), math.prod(bottom for _, bottom in ratios))
        return product, abs(product) * len(values) / 2**52
    power = 2 if mode in ("sumsquare", "l2norm") else 1
    size = _exact_sum(map(abs, values), power)
    total = _exact_sum(values) if mode in ("sum", "mean") else size
    if mode == "mean":
        total, size = total / len(values), size / len(values)
    if mode == "l2norm":
        total = size = _root(size)
    return total, size / 2**44


def _exact_shape(mode, values, bias):
    count = len(values)
    mean = _exact_sum(values) / count
    deviations = [Fraction(value) - mean for value in values]
    second, third, fourth = (sum(one**power for one in deviations) / count for power in (2, 3, 4))
    if not second:
        return math.nan, 0
    if mode == "skew":
        factor = 1 if bias or count < 3 else _root(Fraction(count * (count - 1))) / (count - 2)
        unit = second * _root(second) / factor
        return third / unit, sum(abs(one) ** 3 for one in deviations) / count / unit / 2**36
    true, slack = fourth / second**2 - 3, fourth / second**2 / 2**36
    if bias or count < 4:
        return true, slack
    factor = Fraction(count - 1, (count - 2) * (count - 3))
    return ((count + 1) * true + 6) * factor, (count + 1) * slack * factor


def exact_spread(mode, values, ddof=0, bias=True):
    if len(values) <= max(ddof, 0) or not all(map(math.isfinite, values)):
        return math.nan, 0
    if mode in SHAPES:
        return _exact_shape(mode, values, bias)
    variance = (_exact_sum(values, 2) - _exact_sum(values) ** 2 / len(values)) / (len(values) - Fraction(ddof))
    true = {"var": variance, "std": _root(variance)}[mode]
    return true, true / 2**40


def result_type(mode, dtype):
    if dtype in FLOATS or mode in ("max", "min"):
        return dtype
    return np.dtype("f8" if mode in ("mean", "l2norm", *SPREADS, *SHAPES) else "u8" if dtype.kind == "u" else "i8")


def same(a, b):
    return a == b or (a != a and b != b)


def spot_checks(count, most):
    """Fractions are slow: of many results, take both ends and an even spread between."""
    every = np.arange(count)
    if count <= most:
        return every
    return np.unique([*every[: most // 4], *every[:: 2 * count // most], *every[-most // 4 :]])


def _plain_call(x, mode, axes, skipna, dtype, where, options):
    """If the call is refused, check that a slice gives cause, and then take the way out that the error names."""
    call = functools.partial(getattr(tilefold, mode), x, axes, skipna=skipna, where=where, **options)
    try:
        return call(dtype=dtype), dtype
    except (OverflowError, ValueError) as error:
        refusal = error
    visible = slices(np.broadcast_to(True if where is None else where, x.shape), axes)
    rows = [list(itertools.compress(*pair)) for pair in zip(as_python(slices(x, axes)), visible, strict=True)]
    if isinstance(refusal, OverflowError):
        limits = np.iinfo(result_type(mode, native(x).dtype))
        assert dtype is None and any(not limits.min <= exact(mode, row)[0] <= limits.max for row in rows)
        return call(dtype=limits.dtype), limits.dtype
    assert "nothing is left" in str(refusal), refusal
    assert any(all(skipna and value != value for value in row) for row in rows)
    return call(dtype=dtype, fill_value=0), dtype


def check_reduce(x, mode, axes, skipna=False, dtype=None, where=None, result=None, **options):
    """`result` is for one that came about in another way than the plain call."""
    if result is None:
        result, dtype = _plain_call(x, mode, axes, skipna, dtype, where, options)
    result, visible = np.asarray(result), slices(np.broadcast_to(True if where is None else where, x.shape), axes)
    source = native(x).dtype
    assert result.dtype == (dtype or result_type(mode, source))
    assert result.shape == tuple(size for axis, size in enumerate(x.shape) if axis not in axes)
    chosen = spot_checks(result.size, 80)
    rows = zip(as_python(result.ravel()[chosen]), as_python(slices(x, axes)[chosen]), visible[chosen], strict=True)
    for got, everything, shown in rows:
        values = [v for v in itertools.compress(everything, shown) if v == v or not skipna]
        true, slack = (
            exact_spread(mode, values, options.get("ddof", 0), options.get("bias", True))
            if mode in SPREADS + SHAPES
            else exact(mode, values)
        )
        if dtype is None and result.dtype not in FLOATS and true == true:
            assert got == true, (got, true)
        elif mode in ("max", "min") or isinstance(true, float):
            assert same(got, convert(true, result.dtype)), (got, true)
            assert true != 0 or result.dtype not in FLOATS or math.copysign(1, got) == math.copysign(1, true)
        elif result.dtype in FLOATS:
            reach = slack + ulp(true, result.dtype)
            if math.isinf(got):
                assert got in (convert(true + slack, result.dtype), convert(true - slack, result.dtype)), got
            else:
                assert got == got and abs(Fraction(got) - true) <= reach, (got, convert(true, result.dtype))
        else:
            slack = slack if source in FLOATS or mode in ("l2norm", *SPREADS, *SHAPES) else 0
            assert convert(true - slack, result.dtype) <= got <= convert(true + slack, result.dtype), (got, true)


def _sorted_slices(x, axes):
    rows = slices(x, axes)
    with np.errstate(invalid="ignore"):
        comparable = rows.astype("f8") if rows.dtype in FLOATS else rows
    missing = comparable != comparable
    return rows, np.argsort(comparable, axis=1, kind="stable"), missing


def check_median_dim(x, dim, skipna=True):
    rows, order, missing = _sorted_slices(x, (dim,))
    valid, each = (~missing).sum(axis=1), np.arange(len(rows))
    spoiled = valid < (1 if skipna else rows.shape[1])
    expected = np.where(spoiled, missing.argmax(axis=1), order[each, (valid - 1) // 2])
    values, indices = (tilefold.nanmedian_dim if skipna else tilefold.median_dim)(x, dim)
    shape = x.shape[:dim] + x.shape[dim + 1 :]
    assert_same_bits(np.asarray(indices), expected.astype("i8").reshape(shape))
    assert_same_bits(np.asarray(values), rows[each, expected].reshape(shape))


def check_median(x, axes, skipna=True, dtype=None):
    rows, order, missing = _sorted_slices(x, axes)
    each = spot_checks(len(rows), 200)
    valid = (~missing[each]).sum(axis=1)
    middles = [as_python(rows[each, order[each, (valid - 1 + side) // 2]]) for side in (0, 1)]
    result = np.asarray((tilefold.nanmedian if skipna else tilefold.median)(x, axes, dtype=dtype))
    assert result.dtype == (dtype or result_type("mean", rows.dtype))
    assert result.shape == tuple(size for axis, size in enumerate(x.shape) if axis not in axes)
    for got, count, *pair in zip(as_python(result.ravel()[each]), valid, *middles, strict=True):
        true = math.nan if count < (1 if skipna else rows.shape[1]) else exact("mean", pair)[0]
        assert same(got, convert(true, result.dtype)), (got, pair)


PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
PICKING_METHODS = ["lower", "higher", "nearest", "inverted_cdf", "closest_observation"]
METHODS = [*PICKING_METHODS, "linear", "midpoint", "averaged_inverted_cdf", *PLOTTING_POSITIONS]


def quantile_position(count, q, method):
    """A rank with a fraction, in float64 as in NumPy."""
    if method in PLOTTING_POSITIONS:
        alpha, beta = PLOTTING_POSITIONS[method]
        return count * q + (alpha + q * (1 - alpha - beta)) - 1
    linear, stepped = (count - 1) * q, count * q - 1
    return {
        "linear": linear,
        "lower": math.floor(linear),
        "higher": math.ceil(linear),
        "nearest": round(linear),
        "midpoint": math.floor(linear) + 0.5 * (linear % 1 > 0),
        "inverted_cdf": math.ceil(stepped),
        "averaged_inverted_cdf": math.ceil(stepped) + 0.5 * (stepped % 1 == 0),
        "closest_observation": round(count * q) - 1,
    }[method]


def exact_quantile(values, q, method):
    """The true quantile of sorted values, and the error that float64's weights may add."""
    position = min(max(quantile_position(len(values), q, method), 0), len(values) - 1)
    low, high = math.floor(position), math.ceil(position)
    a, b, weight = values[low], values[high], Fraction(position - low)
    if a == b or math.isinf(a) or math.isinf(b):
        return a if a == b else a + b, 0
    distance = Fraction(b) - Fraction(a)
    slack = (distance + abs(Fraction(a)) * isinstance(a, float)) / 2**50 + Fraction(1, 2**1074)
    return Fraction(a) + distance * weight, 0 if weight == Fraction(1, 2) else slack


def visible_slices(x, axes, where, skipna):
    """For spot-checked results: the number, the (value, index) pairs in stable order, and any NaN that spoils it."""
    rows, visible = slices(x, axes), slices(np.broadcast_to(True if where is None else where, x.shape), axes)
    for number in spot_checks(len(rows), 40):
        places = np.flatnonzero(visible[number])
        with np.errstate(invalid="ignore"):
            row = rows[number, places].astype("f8") if rows.dtype in FLOATS else rows[number, places]
        nans, order = places[row != row], np.argsort(row, kind="stable")[: np.count_nonzero(row == row)]
        yield number, as_python(row[order]), places[order], None if skipna or not nans.size else nans[0]


def check_quantiles(result, x, q, axes, method="linear", where=None, skipna=True, dtype=None):
    source = native(x).dtype
    assert result.dtype == (dtype or (source if method in PICKING_METHODS else result_type("mean", source)))
    assert result.shape == np.shape(q) + tuple(size for axis, size in enumerate(x.shape) if axis not in axes)
    got = np.asarray(result).reshape(np.size(q), -1)
    for number, values, _, nan in visible_slices(x, axes, where, skipna):
        if np.ma.isMaskedArray(result):
            assert (np.ma.getmaskarray(result).reshape(got.shape)[:, number] == (not values and nan is None)).all()
        for one, found in zip(np.ravel(q).tolist(), as_python(got[:, number]), strict=True):
            true, slack = exact_quantile(values, one, method) if values and nan is None else (math.nan, 0)
            low, high = (
                convert(true + error, result.dtype) if slack else convert(true, result.dtype)
                for error in (-slack, slack)
            )
            assert same(found, low) or low <= found <= high, (found, low, high, one)


def check_indices(result, x, dim, where=None, skipna=True):
    values, indices = (np.asarray(part).ravel() for part in result)
    rows = slices(x, (dim,))
    for number, valid, places, nan in visible_slices(x, (dim,), where, skipna):
        if valid or nan is not None:
            expected = places[(len(valid) - 1) // 2] if nan is None else nan
            assert (indices[number], bits(values[number])) == (expected, bits(rows[number, expected]))
        else:
            assert indices[number] == 0 and (values.dtype not in FLOATS or math.isnan(as_python(values[number])))


def check_partadd(a, b, out=None):
    large, small = (native(x) for x in ((a, b) if a.shape[-2:] >= b.shape[-2:] else (b, a)))
    corner = ..., slice(small.shape[-2]), slice(small.shape[-1])
    expected = large.copy()
    with np.errstate(all="ignore"):
        expected[corner] = large[corner] + small
        result = tilefold.partadd(a, b, out=out)
        assert out is None or result is out
        result = result.copy()
        computed_nan = expected[corner] != expected[corner]
        np.testing.assert_array_equal(result[corner] != result[corner], computed_nan)
    result[corner][computed_nan] = expected[corner][computed_nan] = 0
    assert_same_bits(result, expected)


def _reduction_rule(name):
    return lambda found, x, axis, where, **options: check_reduce(x, name, (axis,), where=where, result=found, **options)


def _count_rule(found, x, axis, where):
    assert_same_bits(found, ((x == x) & (True if where is None else where)).sum(axis).astype("i8"))


def _quantile_rule(skipna, **fixed):
    def check(found, x, axis, where, **options):
        check_quantiles(found, x, axes=(axis,), where=where, skipna=skipna, **fixed, **options)

    return check


# How to judge each statistic's result along one axis: (result, x, axis, where, **options).
RULES = {
    **{name: _reduction_rule(name) for name in MODES + SPREADS + SHAPES},
    "count": _count_rule,
    "nanmedian": _quantile_rule(True, q=0.5, method="midpoint"),
    "median": _quantile_rule(False, q=0.5, method="midpoint"),
    "nanquantile": _quantile_rule(True),
    "quantile": _quantile_rule(False),
    "nanmedian_dim": check_indices,
    "median_dim": functools.partial(check_indices, skipna=False),
}
