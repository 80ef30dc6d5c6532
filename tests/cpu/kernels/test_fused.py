"""The kernels of large inputs, which take short slices to their results in one go."""

import numpy as np
import pytest

import samples
import tilefold
from plans import fusing
from processors import older_processor
from reference import BF16, assert_same_bits, check_median, check_median_dim, check_reduce

SLICES = 131  # The last strip overlaps the one before it.


def hard_inputs(dtype, shape):
    for seed, pattern in enumerate(["random", "any bits", "few values", "extremes", "extremes", "constant"]):
        for nan_share in (0, 0.05, 0.8):
            yield samples.values(dtype, shape, pattern, nan_share, seed)


def check_medians(dtype, length, axis, skipna=True):
    shape = (SLICES, length) if axis else (length, SLICES)
    for check, along in ((check_median_dim, axis), (check_median, (axis,))):
        with fusing():
            for x in hard_inputs(dtype, shape):
                check(x, along, skipna)


@pytest.mark.parametrize(
    ("dtype", "length", "axis"),
    [
        ("f4", 2, 1),
        ("f4", 3, 1),
        ("f4", 7, 1),
        ("f4", 12, 0),
        ("f8", 5, 1),
        ("f8", 6, 0),
        ("f2", 5, 1),
        (BF16, 10, 0),
        ("u1", 5, 1),
        ("i1", 19, 1),
        ("u2", 9, 0),
        ("i8", 4, 1),
        (bool, 6, 1),
    ],
    ids=str,
)
def test_medians_in_registers(dtype, length, axis):
    check_medians(dtype, length, axis)


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "u1", "i4"])
def test_medians_in_blocks(dtype):
    """The lengths give whole and padded blocks, in even and odd numbers."""
    for length in (33, 48, 49, 64, 71, 255 if dtype == "u1" else 90):
        check_medians(dtype, length, axis=length % 2)


@pytest.mark.parametrize("length", [5, 40])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_nan_spoils_its_slice(dtype, length):
    check_medians(dtype, length, axis=0, skipna=False)


@pytest.mark.parametrize("layout", samples.LAYOUTS)
@pytest.mark.parametrize("length", [7, 37])
def test_medians_in_any_layout(layout, length):
    x = samples.laid_out(samples.values("f4", (length, 3, 301), nan_share=0.1), layout)
    with fusing():
        check_median_dim(x, 0)
        check_median(x, (0,))
        assert_same_bits(tilefold.nanmedian([frame.copy() for frame in x], 0), tilefold.nanmedian(x, 0))


def check_signs_of_zero():
    for length in (5, 6, 40):
        x = samples.values("f8", (length, SLICES), "few values", nan_share=0.1)
        staged = tilefold.nanmedian(x, 0)
        with fusing():
            assert_same_bits(tilefold.nanmedian(x, 0), staged)


def test_a_zero_has_the_sign_that_a_small_input_gets():
    check_signs_of_zero()


def test_float64_is_its_own_key_without_avx512(run_python):
    script = f"""
        import sys
        sys.path.append({__file__.removesuffix("test_fused.py")!r})
        import test_fused
        for length, skipna in [(5, True), (6, False), (33, True), (48, True), (41, False)]:
            test_fused.check_medians("f8", length, 0, skipna)
        test_fused.check_signs_of_zero()
    """
    run_python(script, **older_processor("AVX2"))


@pytest.mark.parametrize(
    ("mode", "dtype", "length"),
    [
        ("sum", "f4", 3),
        ("sum", "i1", 5),
        ("mean", "f8", 6),
        ("prod", "f4", 9),
        ("l2norm", "f8", 2),
        ("min", "f2", 7),
        ("max", "u2", 11),
        ("var", "f4", 5),
        ("var", "i8", 4),
        ("std", "f8", 6),
    ],
)
def test_folds_of_packed_slices(mode, dtype, length):
    for skipna in (False, True):
        with fusing():
            for x in hard_inputs(dtype, (SLICES, length)):
                check_reduce(x, mode, (1,), skipna)


@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_positions_in_packed_slices(dtype):
    for function in (tilefold.argmax, tilefold.argmin):
        for skipna in (False, True):
            inputs = list(hard_inputs(dtype, (SLICES, 6)))
            staged = [function(x, 1, skipna=skipna) for x in inputs]
            with fusing():
                for x, expected in zip(inputs, staged, strict=True):
                    assert_same_bits(function(x, 1, skipna=skipna), expected)


def test_a_fused_sum_that_overflows_is_refused():
    x = np.ones((SLICES, 3), "i8")
    x[77] = 2**62
    with fusing(), pytest.raises(OverflowError):
        tilefold.sum(x, 1)


def test_packed_slices_in_other_layouts():
    x = samples.values("f4", (3, SLICES + 9, 3))
    for view in (x[:, :SLICES], x[::-1, ::-1, ::-1], samples.laid_out(x, "swapped"), samples.laid_out(x, "unaligned")):
        with fusing():
            check_reduce(view, "sum", (2,))
