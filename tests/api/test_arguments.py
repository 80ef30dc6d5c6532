"""What the array API accepts, returns and refuses."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.exceptions import AxisError

import samples
import tilefold
from reference import BF16, MODES, assert_same_bits

X = samples.values("f4", (4, 5, 6))
OVER_AXES = [tilefold.sum, tilefold.max, tilefold.nanmedian, tilefold.median]
EVERY_CALL = [*OVER_AXES, tilefold.nanmedian_dim, tilefold.median_dim, lambda x: tilefold.partadd(x, x)]


@pytest.mark.parametrize(("number", "name"), list(enumerate(MODES)))
def test_a_mode_is_a_member_a_number_or_a_name(number, name):
    expected = getattr(tilefold, name)(X, (0, 2))
    for mode in (tilefold.ReduceMode(number), number, np.int8(number), name, name.upper(), name.title()):
        assert_same_bits(tilefold.reduce(X, mode, (0, 2)), expected)


@pytest.mark.parametrize("mode", [8, -1, "median", None, 4.0, True])
def test_a_bad_mode_is_named_with_the_good_ones(mode):
    with pytest.raises(ValueError, match=rf"{mode!r}.*mean \(0\).*l2norm \(7\)"):
        tilefold.reduce(X, mode)


@pytest.mark.parametrize("name", tilefold.__all__)
def test_public_names_pickle(name):
    assert pickle.loads(pickle.dumps(getattr(tilefold, name))) is getattr(tilefold, name)


@pytest.mark.parametrize("call", EVERY_CALL)
@pytest.mark.parametrize("dtype", ["c8", "O", "U3", "S2", "M8[s]", "m8[s]", "V2", "i4,i4", np.longdouble])
def test_other_types_are_refused(call, dtype):
    if np.dtype(dtype) == np.float64:
        pytest.skip("long double is float64 here")
    with pytest.raises(TypeError, match=r"supported types.*bfloat16"):
        call(np.zeros((2, 2), dtype))


def test_scalars_lists_and_subclasses_are_converted(tmp_path):
    assert tilefold.sum(3) == 3
    assert_same_bits(tilefold.nanmedian(list(X), 0), tilefold.nanmedian(X, 0))
    np.save(tmp_path / "x.npy", X)
    result = tilefold.sum(np.load(tmp_path / "x.npy", mmap_mode="r"), 1)
    assert type(result) is np.ndarray
    assert_same_bits(result, tilefold.sum(X, 1))
    assert type(tilefold.sum(X)) is np.float32
    assert tilefold.sum(np.ones(3, np.longlong)).dtype == np.int64


@pytest.mark.parametrize("call", OVER_AXES)
def test_axis_forms_and_keepdims(call):
    expected = call(X, (0, 2))
    for axis in ((2, 0), (-1, -3), [0, 2], (np.int64(0), 2), np.array([0, 2])):
        assert_same_bits(call(X, axis), expected)
    assert_same_bits(call(X, (0, 2), keepdims=True), expected.reshape(1, 5, 1))
    assert call(X, keepdims=True).shape == (1, 1, 1)
    assert_same_bits(call(X, ()), X)
    assert call(np.asfortranarray(X), 1).flags.f_contiguous


@pytest.mark.parametrize("call", OVER_AXES)
def test_bad_axes(call):
    for axis in (3, -4, (0, 3), 2**70):
        with pytest.raises(AxisError, match="from -3 to 2"):
            call(X, axis)
    with pytest.raises(ValueError, match=r"\(0, -3\) repeats"):
        call(X, (0, -3))
    call(X, 1)  # a plan kept for 1 must not serve 1.0 or True
    for axis in (1.0, True, "1", (1.0,)):
        with pytest.raises(TypeError, match="must be an integer"):
            call(X, axis)


def test_dim():
    values, indices = tilefold.nanmedian_dim(X, 1, True)
    assert_same_bits(values, np.take_along_axis(X, indices, 1))
    assert_same_bits(tilefold.nanmedian_dim(X).indices, tilefold.nanmedian_dim(X, dim=2).indices)
    assert tilefold.nanmedian_dim(4.5, 0, keepdim=True) == (4.5, 0)
    for x, dim in ((X, 3), (4.5, 1)):
        with pytest.raises(AxisError):
            tilefold.nanmedian_dim(x, dim)
    for dim in (None, (0, 1)):
        with pytest.raises(TypeError, match="dim must be an integer"):
            tilefold.nanmedian_dim(X, dim)


def test_nothing_to_reduce():
    empty = np.empty((2, 0), "f4")
    answers = {"sum": 0, "sumsquare": 0, "asum": 0, "l2norm": 0, "prod": 1}
    answers |= dict.fromkeys(["mean", "median", "nanmedian"], np.nan)
    with warnings.catch_warnings(action="error"):
        for name, answer in answers.items():
            assert_same_bits(getattr(tilefold, name)(empty, 1), np.full(2, answer, "f4"))
            assert getattr(tilefold, name)(empty, 0).shape == (0,)
        assert tilefold.mean(empty, dtype="i4", fill_value=-1) == -1
    for call in (tilefold.max, tilefold.min, tilefold.nanmedian_dim, tilefold.median_dim):
        with pytest.raises(ValueError, match="length 0"):
            call(empty, 1)
        assert np.shape(call(empty, 0))[-1] == 0


def test_initial():
    assert tilefold.max(np.array([1], "u8"), initial=2**64 - 1) == 2**64 - 1
    assert tilefold.max(np.zeros(1, BF16), initial=1 + 2**-8 + 2**-40) == 1 + 2**-7
    assert tilefold.max(np.empty(0, "i2"), initial=300, dtype="i1") == 127
    assert np.isnan(tilefold.min(X, initial=np.nan))
    for initial in (300, 0.5, np.nan, -np.inf):
        with pytest.raises(ValueError, match="from -128 to 127"):
            tilefold.max(np.zeros(3, "i1"), initial=initial)
    assert tilefold.min(X, initial=-(10**400)) == -np.inf
    for initial in ("1", np.ma.masked, np.ma.array(900.0, mask=True)):
        with pytest.raises(TypeError, match="real number"):
            tilefold.max(X, initial=initial)


@pytest.mark.parametrize("call", OVER_AXES)
@pytest.mark.parametrize("layout", ["C", "Fortran", "sliced", "reversed", "unaligned", "field"])
def test_out_of_any_layout(call, layout):
    for x in (X, X[::-1, :, ::-1]):
        out = samples.laid_out(np.zeros((4, 6), "f4"), layout)
        assert call(x, 1, out=out) is out
        assert_same_bits(out, call(x, 1))


@pytest.mark.parametrize("call", OVER_AXES)
def test_out_may_overlap_the_input(call):
    x = samples.values("f4", (3000, 40))
    expected = call(x, 1)
    assert_same_bits(call(x, 1, out=x.reshape(-1)[-3000:]), expected)


def test_out_may_interleave_its_axes():
    out = np.ndarray((4, 6), "f4", bytearray(200), strides=(28, 16))
    assert_same_bits(tilefold.sum(X, 1, out=out), tilefold.sum(X, 1))


def test_out_of_a_dim_call():
    x = samples.values("i8", (3000, 40))
    expected = tilefold.nanmedian_dim(x)
    out = np.zeros(6000, "i8")[::-2], x.reshape(-1)[-3000:]
    result = tilefold.nanmedian_dim(x, out=out)
    assert result.values is out[0] and result.indices is out[1]
    np.testing.assert_array_equal(result, expected)
    with pytest.raises(ValueError, match="share memory"):
        tilefold.nanmedian_dim(x, out=(out[0], out[0]))
    with pytest.raises(TypeError, match="pair"):
        tilefold.nanmedian_dim(x, out=out[0])
    untouched = np.zeros(3000, "i8")
    with pytest.raises(TypeError, match=r"out\[1\] has type int32"):
        tilefold.nanmedian_dim(x, out=(untouched, np.zeros(3000, "i4")))
    assert not untouched.any()


@pytest.mark.parametrize(
    "call",
    [
        lambda out: tilefold.sum(X, 1, out=out),
        lambda out: tilefold.nanmedian(X, 1, out=out),
        lambda out: tilefold.partadd(X[:, 0], X[:, 1], out=out),
    ],
)
def test_a_bad_out_is_refused_and_untouched(call):
    read_only = np.zeros((4, 6), "f4")
    read_only.flags.writeable = False
    for out, error, words in [
        (np.zeros((4, 6)), TypeError, "float64.*float32"),
        (np.zeros((4, 6), ">f4"), TypeError, ">f4"),
        (np.zeros((6, 4), "f4"), ValueError, r"\(6, 4\).*\(4, 6\)"),
        (read_only, ValueError, "read-only"),
        (np.ndarray((4, 6), "f4", bytearray(24), strides=(0, 4)), ValueError, "broadcast"),
        (np.ndarray((4, 6), "f4", bytearray(96), strides=(20, 4)), ValueError, "overlaps itself"),
        (np.ma.zeros((4, 6), "f4"), TypeError, "mask"),
        ([[0] * 6] * 4, TypeError, "list"),
    ]:
        with pytest.raises(error, match=words):
            call(out)
        assert not np.any(out)


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ((4, 8), (8, 4), "covers"),
        ((8,), (4,), "2-d"),
        ((2, 4, 4), (3, 4, 4), "batch"),
        ((1, 4, 4), (4, 4), "batch"),
        ((4, 4), (4,), "2-d"),
    ],
)
def test_partadd_shapes(a, b, words):
    with pytest.raises(ValueError, match=words):
        tilefold.partadd(np.zeros(a), np.zeros(b))


def test_partadd_types_must_match():
    with pytest.raises(TypeError, match=r"float32.*float64"):
        tilefold.partadd(X, X.astype("f8"))


def test_partadd_of_empty_operands():
    assert_same_bits(tilefold.partadd(X, X[:, :0]), X)
    assert tilefold.partadd(X[:0], X[:0, :2]).shape == (0, 5, 6)
