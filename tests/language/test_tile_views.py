"""Tiles that share bytes: deliberate views, other overlaps, and the warning."""

import random
import warnings

import numpy as np
import pytest

import tilefold.language as pl
from tile_tools import ignore_suspicions, launch, marked_lines, tile

pytestmark = pytest.mark.filterwarnings("error")


def matrices(rows=8):
    return np.arange(rows * 8, dtype="f4").reshape(rows, 8), np.zeros((rows, 8), "f4")


@pytest.mark.parametrize("debug", [False, True])
def test_data_passes_both_ways(debug):
    def body(x, z):
        whole, lower, largest = tile([8, 8], 0), tile([4, 8], 128), tile([1, 8], 0x100, 1)
        pl.fill(lower, -1)
        pl.load(whole, x, [0, 0])
        pl.reduce(largest, whole, "max", 0)
        pl.sub(lower, lower, largest)
        pl.store(z, whole, [0, 0])

    x, z = matrices()
    launch(body, x, z, debug=debug)
    np.testing.assert_array_equal(z, [*x[:4], *(x[4:] - x[7])])


def test_debug_mode_shows_what_a_view_holds(capsys):
    def body(x, z):
        whole, row = tile([8, 8], 0), tile([1, 2], 32)
        pl.fill(row, 0)
        pl.load(whole, x, [0, 0])
        pl.store(z, whole, [0, 0])
        print(row)

    launch(body, *matrices(), debug=True)
    assert "[[8. 9.]]" in capsys.readouterr().out


def double_buffered(view_mutexes):
    def body(x, z):
        wholes = pl.make_tile_group(pl.TileType([8, 8], pl.DT_FP32), 0, [0, 1])
        last_rows = [tile([1, 8], 0xE0 + 0x100 * i, mutex) for i, mutex in enumerate(view_mutexes)]
        for turn in range(4):
            pl.load(wholes.current(), x, [8 * turn, 0])
            pl.mul(last_rows[turn % 2], last_rows[turn % 2], -1)
            pl.store(z, wholes.current(), [8 * turn, 0])
            wholes.next()

    return body


def test_each_buffer_of_a_group_has_its_own_views():
    x, z = matrices(32)
    with pytest.raises(pl.SyncError):
        launch(double_buffered([0, 0]), x, z)
    launch(double_buffered([0, 1]), x, z)
    x[7::8] *= -1
    np.testing.assert_array_equal(z, x)


@pytest.mark.parametrize(
    ("shape", "address", "mutexes"),
    [([8, 8], 0, [[0], [0]]), ([4, 8], 160, [[0], [0]]), ([4, 8], 0, [[0], [1]]), ([4, 8], 0, [None, None])],
    ids=["same size", "sticks out", "another mutex", "no mutex"],
)
def test_other_overlaps_are_no_views(shape, address, mutexes):
    def body(x, z):
        whole = pl.make_tile_group(pl.TileType([8, 8], pl.DT_FP32), 0, mutexes[0]).current()
        other = pl.make_tile_group(pl.TileType(shape, pl.DT_FP32), address, mutexes[1]).current()
        pl.load(whole, x, [0, 0])
        pl.barrier()
        pl.fill(other, 0)
        pl.barrier()
        pl.store(z, whole, [0, 0])

    with pytest.raises(pl.OverlapError):
        launch(body, *matrices())


def test_a_view_does_not_order_the_pipes():
    def body(x, z):
        pl.load(tile([8, 8], 0), x, [0, 0])
        pl.fill(tile([4, 8], 0), 0)

    with pytest.raises(pl.SyncError):
        launch(body, *matrices(), auto_mutex=False)


# Each lies inside the one before it, with another type and pitch.
NESTED = [([8, 16], 0, "i4"), ([6, 30], 64, "i2"), ([5, 6], 96, "u8"), ([7, 21], 128, "u1")]


@pytest.mark.parametrize("seed", range(40))
def test_random_kernel_of_nested_views(seed, monkeypatch):
    ignore_suspicions()
    monkeypatch.setattr("tilefold.language.lowering._TASK_BYTES", 1)
    rng, memory, defined = random.Random(seed), np.zeros(512, "u1"), np.zeros(512, bool)
    arrays = [np.random.default_rng(seed).integers(0, 200, (400, 30)).astype(dtype) for _, _, dtype in NESTED]
    expected, stores_are_defined = [x.copy() for x in arrays], []

    def body(*tensors):
        tiles = [tile(shape, address, 0, dtype) for shape, address, dtype in NESTED]
        if seed % 4:
            pl.fill(tiles[0], 0)
            defined[:] = True
        for top in range(0, 400, 8):
            number, name = rng.randrange(4), rng.choice(["load", "fill", "add", "store", "store"])
            (shape, address, dtype), t = NESTED[number], tiles[number]
            rows, columns = rng.choice([shape, [rng.randint(1, size) for size in shape]])
            values = np.ndarray(shape, dtype, memory, address)[:rows, :columns]
            known = np.ndarray((*shape, values.itemsize), bool, defined, address)[:rows, :columns]
            outside = expected[number][top : top + rows, :columns]
            pl.set_validshape(t, [rows, columns])
            if name == "load":
                pl.load(t, tensors[number], [top, 0])
                values[...], known[...] = outside, True
            elif name == "fill":
                pl.fill(t, 9)
                values[...], known[...] = 9, True
            elif name == "add":
                pl.add(t, t, 3)
                values += 3
                known[...] = known.all(axis=2, keepdims=True)
            else:
                stores_are_defined.append(known.all())
                pl.store(tensors[number], t, [top, 0])
                outside[...] = values

    try:
        launch(body, *arrays, debug=seed % 10 == 1)
    except pl.UndefinedDataError:
        assert not stores_are_defined.pop()
    else:
        assert all(map(np.array_equal, arrays, expected))
    assert all(stores_are_defined)


def mistyped_address(x, z):
    a, b, total = tile([2, 8], 0), tile([2, 8], 0, 1), tile([2, 8], 0x100, 2)
    for top in (4 * pl.core_id(), 4 * pl.core_id() + 2):
        pl.load(a, x, [top, 0])  # other
        pl.add(total, a, b)  # fault
        pl.store(z, total, [top, 0])


def test_another_tiles_data_warns_once_and_runs():
    @pl.jit(auto_mutex=True)
    def kernel(x, z):
        with pl.section_vector():
            mistyped_address(x, z)

    (x, z), (reader, writer) = matrices(), marked_lines(mistyped_address)
    with pytest.warns(pl.OverlapWarning, match=f"never written.*load on line {writer}") as caught:
        kernel[2](x, z)
        kernel[2](x, z)
    assert [(warning.filename, warning.lineno) for warning in caught] == [(__file__, reader)]
    np.testing.assert_array_equal(z, 2 * x)


def test_strictness_stops_every_launch_before_it_writes(monkeypatch):
    monkeypatch.setenv("TILEFOLD_STRICT", "1")
    x, z = matrices()
    for debug in (False, True):
        with warnings.catch_warnings(), pytest.raises(pl.StrictError, match="never written") as caught:
            warnings.simplefilter("ignore")
            launch(mistyped_address, x, z, debug=debug)
        assert [location.line for location in caught.value.locations] == marked_lines(mistyped_address)
    with pytest.raises(pl.BoundsError):
        launch(mistyped_address, x, z, cores=3)
    assert not z.any()


def test_tiles_with_no_mutex_share_none():
    def body(x, z):
        first, second = (pl.make_tile_group(pl.TileType([8, 8], pl.DT_FP32), 0).current() for _ in range(2))
        pl.load(first, x, [0, 0])
        pl.barrier()
        pl.store(z, second, [0, 0])

    with pytest.warns(pl.OverlapWarning):
        launch(body, *matrices())


def test_an_address_may_be_reused_by_a_tile_that_is_written():
    def body(x, z):
        for mutex in (0, 1):
            t = tile([4, 8], 0, mutex)
            pl.load(t, x, [4 * mutex, 0])
            pl.store(z, t, [4 * mutex, 0])
            pl.barrier()

    x, z = matrices()
    launch(body, x, z)
    np.testing.assert_array_equal(z, x)
