"""Checks that every engine must pass, on tensors of any device. It needs no test library, so it runs anywhere."""

from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
import torch
from numpy.lib.array_utils import byte_bounds

import reference_order
import right_answers
import samples
import tilefold
from reference import (
    BF16,
    FLOATS,
    METHODS,
    MODES,
    SPREADS,
    TYPES,
    assert_same_bits,
    check_indices,
    check_median_dim,
    check_partadd,
    check_quantiles,
    check_reduce,
)
from tilefold.core.foreign import view_of_tensor
from tilefold.stats import STATISTICS

ON_ARRAYS = {name: getattr(tilefold, name) for name in STATISTICS}  # as they are before `through_tensors`

LAYOUTS = ["C", "Fortran", "rotated", "sliced", "every other", "broadcast"]  # those that a tensor can have


def to_tensor(x, device):
    """With the same strides."""
    x = np.asarray(x)
    if not x.size:
        return torch.empty(x.shape, dtype=getattr(torch, str(x.dtype)), device=device)
    low, high = byte_bounds(x)
    memory = np.zeros(high - low, "u1")
    np.ndarray(x.shape, f"u{x.itemsize}", memory, 0, x.strides)[...] = x.view(f"u{x.itemsize}")
    flat = torch.from_numpy(memory).to(device).view(getattr(torch, str(x.dtype)))
    return flat.as_strided(x.shape, [stride // x.itemsize for stride in x.strides])


def to_array(tensor):
    return view_of_tensor(tensor.cpu(), "the result")


@contextmanager
def through_tensors(device):
    """Make the array API, as the reference checks call it, pass tensors on `device`."""

    def adapted(function, arrays, *arguments, **options):
        tensors = [to_tensor(x, device) for x in arguments[:arrays]]
        if options.get("where") is not None:
            options["where"] = to_tensor(options["where"], device)
        result = function(*tensors, *arguments[arrays:], **options)
        return tuple(map(to_array, result)) if isinstance(result, tuple) else to_array(result)

    names = dict.fromkeys(["reduce", *STATISTICS], 1) | {"partadd": 2}
    with mock.patch.multiple(
        tilefold, **{name: partial(adapted, getattr(tilefold, name), n) for name, n in names.items()}
    ):
        yield


def _mask(shape, share=0.7):
    return np.random.default_rng(5).random(shape) < share


def right_answer(call, expected):
    assert_same_bits(np.asarray(call()), expected)


def every_mode(dtype):
    for pattern in ("random", "any bits", "extremes"):
        x = samples.values(dtype, (5, 37), pattern, 0.03)
        for mode in MODES:
            check_reduce(x, mode, (1,), skipna=pattern != "extremes")


def conversion(source, mode, result):
    for pattern in ("random", "extremes", "few values"):
        check_reduce(samples.values(source, (40, 3), pattern), mode, (1,), dtype=np.dtype(result))


def any_axes(layout):
    x, where = samples.laid_out(samples.values("f4", (3, 70, 2, 5), nan_share=0.1), layout), _mask((70, 1, 5))
    for axes in [(), (0,), (1,), (1, 3), (0, 2, 3), (0, 1, 2, 3)]:
        check_reduce(x, "mean", axes, skipna=True, where=where if len(axes) % 2 else None)
    for dim in (0, 1):
        check_median_dim(x, dim)
    np.testing.assert_array_equal(tilefold.count(x, (0, 1), where=where), (where & (x == x)).sum((0, 1)))


def long_reduction(dtype, mode, shape, axis):
    x = samples.values(dtype, shape, "extremes" if dtype == "i8" else "random")
    x = x * 2.0**460 if dtype == "f8" else np.sign(x) * 2 ** np.round(x / 3) if mode == "prod" else x
    check_reduce(x, mode, (axis,), dtype=np.dtype("f8") if dtype == "i8" else None)


def masked_extremes():
    x, where = samples.values("f4", (30, 3), nan_share=0.2), _mask((30, 3), 0.4)
    for mode in ("max", "min", "prod"):
        for skipna in (False, True):
            check_reduce(x, mode, (1,), skipna, where=where)
    whole = samples.values("i8", (30, 3))
    for initial in (-(2**63), -(2**31) - 5, 1, 2**62 + 2**31):
        assert_same_bits(
            tilefold.max(whole, 1, where=where, initial=initial), whole.max(1, where=where, initial=initial)
        )


def medians(dtype, length):
    patterns = ("any bits", "few values", "extremes") if length < 1000 else ("any bits", "few values")
    for pattern in patterns:
        check_median_dim(samples.values(dtype, (9 if length < 1000 else 1, length), pattern, 0.1), 1)


def missing_values(length):
    x, where = samples.values("f4", (length, 5), "few values"), _mask((length, 5))
    x[:, 0], x[length // 2 :, 1], x[0, 2] = np.nan, -np.nan, np.nan
    where[:, 3], where[0, 2], where[0, 0] = False, False, False
    for skipna, call in ((True, tilefold.nanmedian_dim), (False, tilefold.median_dim)):
        check_median_dim(x, 0, skipna)
        check_indices(call(x, 0, where=where), x, 0, where, skipna)


def same_as_on_arrays(name, x, *arguments, **options):
    """To the bit, but for the payload of a NaN, and the sign of a zero that no index points at."""
    found, expected = (call(x, *arguments, **options) for call in (getattr(tilefold, name), ON_ARRAYS[name]))
    for got, wanted in zip(found, expected, strict=True) if isinstance(found, tuple) else [(found, expected)]:
        got, wanted = np.array(got), np.array(wanted)
        if wanted.dtype in FLOATS:
            alike = ((got != got) & (wanted != wanted)) | ((got == 0) & (wanted == 0) & (not isinstance(found, tuple)))
            got[alike] = wanted[alike] = 0
        assert_same_bits(got, wanted)


def _with_holes(dtype, shape, pattern):
    """The slices run down. Of the first three, one is all NaN, one all hidden and one clean."""
    x, where = samples.values(dtype, shape, pattern, 0.05), _mask(shape)
    if x.dtype in FLOATS:
        x[:, 0], x[:, 2] = np.nan, np.where(x[:, 2] == x[:, 2], x[:, 2], x.dtype.type(1))
    where[:, 1] = False
    return x, where


def quantile_method(method):
    x, where = _with_holes("f4", (21, 40), "random")
    q = [[0, 0.1, 0.25], [0.5, 0.83, 1]]
    check_quantiles(tilefold.nanquantile(x, q, 0, method=method, where=where), x, q, (0,), method, where)
    same_as_on_arrays("quantile", x.astype("f8") / 3, 0.37, 0, method=method)


def interpolation(source, result):
    for pattern in ("any bits", "extremes", "few values"):
        x, dtype = samples.values(source, (128, 2), pattern), result and np.dtype(result)
        same_as_on_arrays("quantile", x, [0, 0.3, 0.5, 0.75], 1, dtype=dtype)
    same_as_on_arrays("median", x, 1, dtype=dtype)
    same_as_on_arrays("quantile", samples.values(source, (128, 2), "any bits"), 1, 1, method="lower", dtype=dtype)


def ranks(dtype, length, layout, quantiles):
    for pattern in ("any bits", "few values") if quantiles < 3 else ("extremes",):
        x, where = _with_holes(dtype, (length, 4), pattern)
        x, q = samples.laid_out(x, layout), np.linspace(0.13, 1, quantiles)
        same_as_on_arrays("nanquantile", x, q, 0, where=where, fill_value=1)
        if quantiles < 3:
            same_as_on_arrays("kthvalue", x, length * 2 // 3 + 1, 0, where=where, fill_value=1)
    same_as_on_arrays("median" if quantiles < 3 else "quantile", x, *[q] * (quantiles >= 3), 0)


def ranks_over_several_axes(layout):
    x, where = samples.laid_out(samples.values("f4", (3, 70, 2, 5), nan_share=0.1), layout), _mask((70, 1, 5))
    for axes in [(), (0, 3), (1, 3), None]:
        same_as_on_arrays("nanmedian", x, axes, where=where, keepdims=axes == (1, 3))


def spreads_and_positions(dtype):
    for pattern in ("random", "any bits", "extremes", "few values"):
        (x, where), skipna = _with_holes(dtype, (37, 6), pattern), pattern != "extremes"
        for mode in SPREADS:
            check_reduce(x, mode, (0,), skipna, where=where, ddof=int(skipna))
        for name in ("absmax", "argmax", "argmin"):
            found = getattr(tilefold, name)(x, 0, where=where, skipna=skipna)
            reference_order.RULES[name](found, x, 0, where, skipna=skipna)


def hard_spreads(dtype, length):
    rng = np.random.default_rng(2)
    noise, outlier = rng.integers(0, 4, length), np.arange(length) == 0
    rows = {
        "f4": [2**23 + noise, noise + outlier * 1e30, noise * 0 + 0.1],
        "f8": [
            1.7e15 + noise / 4,
            noise + outlier * 1e9,
            noise * 5e307,
            noise * 5e-324,
            noise * 0 + 1e308,
            noise * 1e-200,
        ],
        "i8": [2**63 - 1 - noise, np.where(outlier, -(2**63), 2**62 + noise)],
        "u8": [np.uint64(2**64 - 1) - noise.astype("u8"), noise.astype("u8") << np.uint64(62)],
    }[dtype]
    for mode in SPREADS:
        check_reduce(np.array(rows, dtype), mode, (1,), dtype=np.dtype("f8"))


def first_of_many(layout):
    x = samples.laid_out(samples.values("i2", (9, 70, 31), "few values"), layout)
    for name in ("argmax", "argmin"):
        for axis in (None, 1):
            same_as_on_arrays(name, x, axis, where=_mask((70, 31), 0.1))


def whole_vectors(dtype, layout):
    """Sizes that are multiples of 16 have kernels of their own."""
    x, where = (
        samples.laid_out(one, layout) for one in (samples.values(dtype, (128, 80), "few values"), _mask((128, 80)))
    )
    for axis in (0, 1):
        same_as_on_arrays("argmax", x, axis, where=where)
        same_as_on_arrays("max", x, axis)
    check_partadd(x, samples.laid_out(x[:64, :32], layout))
    same_as_on_arrays("median_dim", samples.values(dtype, (2064, 16) if layout == "C" else (16400, 1)), 0)


def fill_values():
    x, where = _with_holes("f4", (5, 4), "few values")
    for name in ("mean", "max", "min", "absmax", "var", "std", "nanmedian", "median", "nanmedian_dim", "median_dim"):
        options = {"skipna": True} if STATISTICS[name].takes("skipna") else {}
        same_as_on_arrays(name, x[:, :2], 0, where=where[:, :2], fill_value=-7, **options)
        same_as_on_arrays(name, x[:0], 0, fill_value=-7)
    same_as_on_arrays("quantile", x[:0], [0.1, 0.2], 0)
    same_as_on_arrays("kthvalue", x, 5, 0, where=where)


def addition(dtype):
    a, b = (samples.values(dtype, shape, "any bits", seed=seed) for seed, shape in enumerate([(2, 9, 40), (2, 5, 33)]))
    check_partadd(a, b)


def addition_in(layout):
    a, b = samples.values("f2", (3, 2, 7, 600)), samples.values("f2", (3, 2, 4, 520), seed=1)
    check_partadd(b, samples.laid_out(a, layout))
    check_partadd(a[0, 0], samples.laid_out(b[0, 0], layout))
    check_partadd(a, b[..., :0])


CONVERSIONS = [
    *[("i8", "sum", "i8"), ("i8", "sum", "f4"), ("u8", "mean", "u8"), ("i8", "mean", "i8"), ("i8", "asum", "u8")],
    *[("i8", "sumsquare", "u8"), ("u4", "sumsquare", "i8"), ("i2", "prod", "i8"), ("u1", "prod", "f4")],
    *[("i1", "sum", "i1"), ("i2", "l2norm", "i4"), ("i4", "min", "u1"), ("f4", "sum", "i2"), ("f8", "max", "?")],
    *[("f8", "max", "u8"), ("f8", "min", "i8"), ("f8", "min", BF16), ("f8", "max", "f2"), ("u8", "max", "f4")],
]
LONG_REDUCTIONS = [
    *[("f4", "sum", (2, 40_001), 1), ("f2", "l2norm", (2100, 20), 0), ("f8", "l2norm", (1, 20_000), 1)],
    *[("i8", "sum", (1, 20_000), 1), ("f4", "prod", (1, 9001), 1), ("u2", "min", (1, 40_001), 1)],
]
INTERPOLATIONS = [
    *[("i8", "i8"), ("u8", "u8"), ("i8", "f4"), ("u8", "i2"), ("i8", "?"), ("i4", "i4"), ("i4", "f2")],
    *[("f8", "f4"), ("f8", "i8"), ("f4", BF16), ("f4", "u1"), ("f4", "?"), ("f2", "f8")],
]
HUGE = 20_001
RANKS = [
    *[("f4", 32, "C", 2), ("i1", 13, "Fortran", 1), ("f8", 3, "C", 40), ("f4", 200, "C", 2), ("u8", 65, "Fortran", 1)],
    *[("f2", 3000, "Fortran", 2), ("f4", 100, "C", 9), ("i8", 1000, "Fortran", 9), (BF16, 5000, "Fortran", 20)],
    *[("f4", 4800, "C", 1), ("u1", HUGE, "Fortran", 2), ("f8", 2500, "C", 9), ("i1", 33_000, "C", 1)],
]
_ARGUMENTS = {
    every_mode: [(dtype,) for dtype in TYPES],
    conversion: CONVERSIONS,
    any_axes: [(layout,) for layout in LAYOUTS],
    long_reduction: LONG_REDUCTIONS,
    masked_extremes: [()],
    medians: [
        (dtype, n) for dtype in TYPES for n in (7, 300, HUGE) if n < HUGE or dtype in FLOATS or dtype.kind == "u"
    ],
    missing_values: [(1,), (6,), (100,), (HUGE,)],
    quantile_method: [(method,) for method in METHODS],
    interpolation: [(dtype, None) for dtype in TYPES] + INTERPOLATIONS,
    ranks: RANKS,
    ranks_over_several_axes: [(layout,) for layout in LAYOUTS[:3]],
    spreads_and_positions: [(dtype,) for dtype in TYPES],
    hard_spreads: [(dtype, length) for dtype in ("f4", "f8", "i8", "u8") for length in (5, 9001)],
    first_of_many: [(layout,) for layout in LAYOUTS[:3]],
    whole_vectors: [("f4", "C"), ("f2", "Fortran")],
    fill_values: [()],
    addition: [(dtype,) for dtype in TYPES],
    addition_in: [(layout,) for layout in LAYOUTS],
}
CHECKS = {f"right answer {number}": partial(right_answer, *case) for number, case in enumerate(right_answers.CASES)} | {
    " ".join([check.__name__, *map(str, arguments)]): partial(check, *arguments)
    for check, cases in _ARGUMENTS.items()
    for arguments in cases
}
