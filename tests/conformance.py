"""Checks that every engine must pass, on tensors of any device. It needs no test library, so it runs anywhere."""

from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
import torch
from numpy.lib.array_utils import byte_bounds

import right_answers
import samples
import tilefold
from reference import (
    BF16,
    FLOATS,
    MODES,
    TYPES,
    assert_same_bits,
    check_indices,
    check_median_dim,
    check_partadd,
    check_reduce,
)
from tilefold.core.foreign import view_of_tensor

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

    names = dict.fromkeys(["reduce", *MODES, "count", "nanmedian_dim", "median_dim"], 1) | {"partadd": 2}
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
HUGE = 20_001
_ANSWERS = [case for case in right_answers.CASES if "nanmedian" not in case[0].__code__.co_names]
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
    addition: [(dtype,) for dtype in TYPES],
    addition_in: [(layout,) for layout in LAYOUTS],
}
CHECKS = {f"right answer {number}": partial(right_answer, *case) for number, case in enumerate(_ANSWERS)} | {
    " ".join([check.__name__, *map(str, arguments)]): partial(check, *arguments)
    for check, cases in _ARGUMENTS.items()
    for arguments in cases
}
