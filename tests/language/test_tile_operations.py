"""The value of each operation."""

import numpy as np
import pytest
import torch

import samples
import tilefold
import tilefold.language as pl
from reference import BF16, FLOATS, INTEGERS, MODES, as_python, assert_same_bits, convert, same
from tile_tools import launch, tile

TILE_TYPES = [*INTEGERS, *FLOATS[:3]]


def compute(operation, outs, *sources, shape=(24, 40)):
    """Load each array into a tile, apply `operation(*out_tiles, *source_tiles)`, and store into `outs`."""
    arrays = [*outs, *(source for source in sources if isinstance(source, np.ndarray))]

    def body(*tensors):
        tiles = [tile(shape, 0x4000 * i, i, x.dtype, x.shape) for i, x in enumerate(arrays)]
        for i in range(len(outs), len(arrays)):
            pl.load(tiles[i], tensors[i], [0, 0])
        operation(*tiles, *sources[len(arrays) - len(outs) :])
        for i in range(len(outs)):
            pl.store(tensors[i], tiles[i], [0, 0])

    launch(body, *arrays)
    return outs[0]


def assert_same_values(actual, expected):
    assert actual.dtype == expected.dtype and actual.shape == expected.shape
    assert all(map(same, as_python(actual.ravel()), as_python(expected.ravel())))


@pytest.mark.parametrize("dtype", TILE_TYPES, ids=str)
@pytest.mark.parametrize("corner", [(23, 37), (7, 37), (23, 5), (1, 1), (0, 37)], ids=str)
def test_partadd_in_all_types(dtype, corner):
    a, b = samples.values(dtype, (23, 37)), samples.values(dtype, corner, seed=1)
    for sources in ((a, b), (b, a)):
        assert_same_bits(compute(pl.partadd, [np.zeros_like(a)], *sources), tilefold.partadd(a, b))


@pytest.mark.parametrize("dtype", TILE_TYPES, ids=str)
def test_pytorch_tensors_are_used_in_place(dtype):
    x = samples.values(dtype, (8, 8))
    tensor = torch.from_numpy(x.view("i2")).view(torch.bfloat16) if dtype == BF16 else torch.from_numpy(x)
    expected = tilefold.partadd(x.T, x.T).T

    def double(x):
        t = tile([8, 8], 0, dtype=dtype)
        pl.load(t, x, [0, 0])
        pl.partadd(t, t, t)
        pl.store(x, t, [0, 0])

    launch(double, tensor.T)
    assert_same_bits(x, expected)


BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "maximum": np.maximum, "minimum": np.minimum}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name in BINARY for dtype in ("i1", "u8", "f2")] + [("div", BF16), ("div", "f4")],
)
def test_binary_operations_and_their_partial_forms(name, dtype):
    function, a = BINARY.get(name, np.divide), samples.values(dtype, (23, 37), "any bits")
    with np.errstate(all="ignore"):
        for shape in ((23, 37), (1, 37), (23, 1), (1, 1)):
            b = samples.values(dtype, shape, "any bits", seed=1)
            assert_same_values(compute(getattr(pl, name), [np.zeros_like(a)], a, b), function(a, b))
        assert_same_values(compute(getattr(pl, name), [np.zeros_like(a)], a, 3), function(a, np.array(3, dtype)))
        if partial := {"mul": pl.partmul, "maximum": pl.partmax, "minimum": pl.partmin}.get(name):
            b, expected = samples.values(dtype, (9, 20), "any bits", seed=2), a.copy()
            expected[:9, :20] = function(a[:9, :20], b)
            assert_same_values(compute(partial, [np.zeros_like(a)], b, a), expected)


UNARY = {pl.abs: np.abs, pl.sqrt: np.sqrt, pl.exp: np.exp, pl.log: np.log, pl.rsqrt: lambda x: 1 / np.sqrt(x)}


@pytest.mark.parametrize("dtype", FLOATS[:3], ids=str)
def test_unary_float_operations(dtype):
    x = samples.values(dtype, (23, 37), "any bits")
    x[:12] = (samples.values("f4", (12, 37)) * 30).astype(dtype)
    x[0, :7] = np.inf, -np.inf, -0.0, 0, 1, 1 + 2**-23, 1 - 2**-24
    with np.errstate(all="ignore"):
        for operation, function in UNARY.items():
            expected = [convert(value, dtype) for value in function(x.astype("f8")).ravel().tolist()]
            assert_same_values(compute(operation, [np.zeros_like(x)], x), np.array(expected, dtype).reshape(x.shape))


def test_integer_abs_wraps():
    x = np.array([[-128, -5, 7]], "i1")
    assert compute(pl.abs, [np.zeros_like(x)], x).tolist() == [[-128, 5, 7]]


@pytest.mark.parametrize(("source", "result"), [("f4", "f2"), ("f4", BF16), ("f2", "i1"), ("i8", "f4"), ("i4", "u1")])
def test_cast_rounds_once_and_saturates(source, result):
    x = samples.values(source, (23, 37), "any bits")
    expected = np.array([convert(value, np.dtype(result)) for value in as_python(x.ravel())], result).reshape(x.shape)
    assert_same_values(compute(pl.cast, [np.zeros(x.shape, result)], x), expected)


@pytest.mark.parametrize(
    ("dtype", "value"), [("u8", 2**64 - 1), ("i8", -(2**63)), ("i1", -3), ("f2", -0.0), (BF16, BF16.type(1.5))]
)
def test_fill(dtype, value):
    assert_same_bits(compute(pl.fill, [np.ones((23, 37), dtype)], value), np.full((23, 37), value, dtype))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize(("source", "result"), [("f2", "f4"), ("i1", "i1")])
@pytest.mark.parametrize("mode", MODES)
def test_reduce_is_the_array_apis(mode, source, result, axis):
    x = samples.values(source, (23, 37))
    expected = tilefold.reduce(x, mode, axis, keepdims=True, dtype=result)
    assert_same_bits(compute(pl.reduce, [np.zeros_like(expected)], x, mode, axis), expected)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("mode", ["max", "mean", "prod"])
def test_reduce_skips_nan(mode, axis):
    x = samples.values("f4", (23, 37), nan_share=0.3)
    x[3] = x[:, 5] = np.nan
    expected = tilefold.reduce(x, mode, axis, keepdims=True, skipna=True)
    assert_same_bits(compute(pl.reduce, [np.zeros_like(expected)], x, mode, axis, True), expected)


RELATIONS = {
    "<": np.less,
    "<=": np.less_equal,
    "==": np.equal,
    "!=": np.not_equal,
    ">=": np.greater_equal,
    ">": np.greater,
}


def with_ties(dtype, shape, seed=0):
    """Few values, among them the type's ends and, for floats, both zeros and both signs of NaN."""
    if np.dtype(dtype) in FLOATS:
        values = [-np.inf, -1.5, -0.0, 0, 2, np.inf, np.nan, -np.nan]
    else:
        values = [np.iinfo(dtype).min, 0, 2, np.iinfo(dtype).max - 1, np.iinfo(dtype).max]
    return np.random.default_rng(seed).choice(np.array(values, dtype), shape)


@pytest.mark.parametrize(
    ("relation", "dtype"), [(relation, "f2") for relation in RELATIONS] + [("<", t) for t in (BF16, "f4", "i1", "u8")]
)
def test_compare(relation, dtype):
    a = with_ties(dtype, (23, 37))
    for b in (*(with_ties(dtype, shape, 1) for shape in ((23, 37), (1, 37), (23, 1), (1, 1))), 2):
        with np.errstate(invalid="ignore"):
            expected = RELATIONS[relation](a, b).astype("u1")
        assert_same_bits(compute(pl.compare, [np.full(a.shape, 9, "u1")], a, b, relation), expected)


@pytest.mark.parametrize("dtype", ["i1", BF16, "f4", "u8"], ids=str)
def test_select_keeps_every_bit(dtype):
    mask = np.random.default_rng(0).choice(np.array([0, 0, 1, 2, 128], "u1"), (23, 37))
    a, b = (samples.values(dtype, mask.shape, "any bits", seed=seed) for seed in (0, 1))
    three, five = np.array([3, 5], dtype)
    for operation, sources, expected in [
        (pl.select, (a, b), (a, b)),
        (pl.select, (a, 5), (a, five)),
        (lambda out, mask, b: pl.select(out, mask, 3, b), (b,), (three, b)),
        (pl.select, (3, 5), (three, five)),
    ]:
        assert compute(operation, [np.zeros_like(a)], mask, *sources).tobytes() == np.where(mask, *expected).tobytes()


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize(
    ("dtype", "start"), [("i1", 120), ("u8", 2**63 + 1), ("f2", 2040), ("f4", -2.5), ("f4", np.inf)]
)
def test_arange(dtype, start, axis):
    numbers = np.indices((23, 37))[axis].astype(dtype)
    assert_same_bits(compute(pl.arange, [np.zeros_like(numbers)], start, axis), numbers + np.array(start, dtype))


def test_arange_rounds_once():
    numbers = compute(pl.arange, [np.zeros((1, 260), BF16)], 1e-30, 1, shape=(1, 260))
    assert numbers[0, 257] == 258  # 257 itself is a tie, and goes down


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
@pytest.mark.parametrize("shape", [(23, 37), (1, 37), (23, 1), (40, 40)], ids=str)
def test_copy_and_transpose(dtype, shape):
    for layout in ("C", "Fortran", "reversed"):
        x = samples.laid_out(samples.values(dtype, shape, "any bits"), layout)
        for operation, expected in ((pl.copy, x), (pl.transpose, x.T)):
            out = compute(operation, [np.zeros(expected.shape, dtype)], x, shape=(40, 40))
            assert out.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", ["i1", "i8", "u8", "f2", "f4"])
@pytest.mark.parametrize(("name", "best"), [("argmax", max), ("argmin", min)])
def test_argmax_and_argmin(name, best, dtype):
    def position(line, skipna):
        numbers = [at for at, value in enumerate(line) if value == value]
        if len(numbers) < len(line) and not skipna:
            return min(set(range(len(line))) - set(numbers))
        return best(numbers, key=line.__getitem__, default=-1)

    for shape, axis in (((200, 3), 1), ((3, 200), 0), ((5, 37), -1), ((1, 1), 0)):
        x = with_ties(dtype, shape)
        x[0] = x[:, 0] = np.nan if x.dtype.kind == "f" else 0
        for skipna in (False, True):
            out = np.full(x.sum(axis, bool, keepdims=True).shape, 99, "i4")
            compute(getattr(pl, name), [out], x, axis, skipna, shape=(shape[0] + 1, shape[1] + 1))
            assert out.ravel().tolist() == [position(line, skipna) for line in (x if axis else x.T).tolist()]


@pytest.mark.parametrize(("mode", "expected"), [("sum", 0), ("prod", 1)])
def test_reduce_of_an_empty_tile(mode, expected):
    assert compute(pl.reduce, [np.full((1, 2), 9, "f4")], np.empty((0, 2), "f4"), mode, 0).tolist() == [[expected] * 2]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(23, 37), (2, 1500), (1500, 2)], ids=str)
def test_nanmedian_dim_is_the_array_apis(shape, axis):
    x = samples.values("f2", shape, "few values", nan_share=0.3)
    values, indices = tilefold.nanmedian_dim(x, axis, keepdim=True)
    outs = [np.zeros(values.shape, "f4"), np.zeros(values.shape, "i4")]
    compute(pl.nanmedian_dim, outs, x, axis, shape=(shape[0] + 1, shape[1]))
    assert_same_values(outs[0], np.array(as_python(values), "f4"))
    np.testing.assert_array_equal(outs[1], indices)


@pytest.mark.parametrize("shape", [(1, 240 * 1024), (240 * 1024, 1), (480, 256), (120 * 1024, 2)], ids=str)
def test_reductions_of_the_largest_tiles(shape):
    x, axis = samples.values("i1", shape), int(np.argmax(shape))
    outs = [np.zeros(x.sum(axis, keepdims=True).shape, "i4") for _ in range(2)]

    def body(x, sums, places):
        data, first, second, third = (
            tile(shape, 0, 0, "i1"),
            *(tile(sums.shape, 240 * 1024 + 1024 * i, 0, "i4") for i in range(3)),
        )
        pl.load(data, x, [0, 0])
        pl.reduce(first, data, "sum", axis)
        pl.nanmedian_dim(second, third, data, axis)
        pl.store(sums, first, [0, 0])
        pl.store(places, third, [0, 0])

    launch(body, x, *outs)
    np.testing.assert_array_equal(outs, [x.sum(axis, keepdims=True), tilefold.nanmedian_dim(x, axis, True).indices])


def test_elements_outside_the_valid_region_stay():
    def body(z):
        t = tile([4, 8], 0)
        pl.fill(t, 1)
        pl.set_validshape(t, [2, 3])
        pl.partadd(t, t, t)
        pl.set_validshape(t, [3, 8])
        pl.store(z, t, [1, 0])

    z, expected = np.zeros((5, 8), "f4"), np.zeros((5, 8))
    expected[1:4], expected[1:3, :3] = 1, 2
    launch(body, z)
    np.testing.assert_array_equal(z, expected)


def test_an_empty_out_returns_before_any_check_of_valid_shapes():
    def body(z):
        empty, unset = tile([4, 8], 0, valid=[0, 8]), tile([4, 8], 0x100, valid=[-1, -1])
        pl.partadd(empty, unset, unset)
        pl.reduce(empty, unset, "max", 0)
        pl.load(empty, z, [99, 99])
        pl.store(z, empty, [99, 99])

    z = np.ones((4, 8), "f4")
    launch(body, z)
    assert z.all()


def test_tensors_of_one_and_of_many_dimensions():
    def body(x, z):
        t = tile([1, 8], 0)
        pl.load(t, x, [1, 2, 3, 1])
        pl.store(z, t, [2])

    x, z = samples.values("f4", (2, 3, 4, 9)), np.zeros(10, "f4")
    launch(body, x, z)
    np.testing.assert_array_equal(z, [0, 0, *x[1, 2, 3, 1:]])


def test_tiles_at_one_address_share_their_bytes():
    def body(z):
        pl.fill(tile([2, 8], 0), 1.0)
        pl.store(z, tile([1, 8], 32, dtype="u4"), [0, 0])

    z = np.zeros((1, 8), "u4")
    launch(body, z)
    assert (z == 0x3F800000).all()
