"""Planted bugs and their sound twins. docs/tile-reference.md gives the counts."""

import inspect
import linecache
import warnings

import numpy as np
import pytest

import sound_kernels
import tilefold.language as pl
from sound_kernels import SOUND, T, W, slot
from tile_tools import launch

GAP, UNUSED, STALE, REPEATED = pl.CoverageWarning, pl.UnusedDataWarning, pl.StaleDataWarning, pl.BroadcastWarning
UNDEFINED = pl.UndefinedDataError

# The kernel, the text to replace, its replacement, the input's rows, the finding, and text on the line that it names.
# fmt: off
PLANTED = [
    ("doubled", "range(0, n, T)", "range(0, n // T * T, T)", 10, GAP, "pl.load"),
    ("doubled", "range(0, n, T)", "range(0, n - T, T)", 12, GAP, "pl.load"),
    ("doubled", "range(0, n, T)", "range(T, n, T)", 12, GAP, "pl.load"),
    ("doubled", "range(0, n, T)", "range(0, n, 2 * T)", 12, GAP, "pl.load"),
    ("doubled", "range(0, n, T)", "range(n // T)", 12, GAP, "pl.load"),
    ("doubled", "range(0, n, T)", "range(0, n // T * T, T)", 3, GAP, "make_tile_group"),
    ("doubled", "n - top)", "n - top - 1)", 10, GAP, "pl.load"),
    ("doubled", "top), W]", "top), W - 1]", 8, GAP, "pl.load"),
    ("doubled", "x, [top, 0]", "x, [0, 0]", 10, GAP, "pl.load"),
    ("doubled", "b, [top, 0]", "b, [0, 0]", 12, GAP, "pl.store"),
    ("doubled", "x, [top, 0]", "x, [top // T, 0]", 12, GAP, "pl.load"),
    ("doubled", "store(y, b", "store(y, a", 8, UNUSED, "pl.add"),
    ("doubled", "        pl.store", "    pl.store", 12, UNUSED, "pl.load"),
    ("doubled", "pl.store(y, b, [top, 0])", "pass", 4, UNUSED, "pl.load"),
    ("doubled", "min(T, n - top)", "T", 10, pl.BoundsError, "pl.load"),
    ("doubled", "a, b)", "a)", 10, pl.ConstraintError, "pl.add"),
    ("doubled", "pl.load(a, x, [top, 0])", "pass", 8, UNDEFINED, "pl.store"),
    ("cores_take_turns", "pl.core_count() * T", "4 * T", 24, GAP, "pl.load"),
    ("cores_take_turns", "pl.core_count() * T", "T", 12, pl.RaceError, "pl.store"),
    ("cores_take_turns", "pl.core_id() * T", "pl.core_id()", 12, pl.RaceError, "pl.store"),
    ("cores_take_shares", "-(-x.shape[0] // pl.core_count())", "x.shape[0] // 2", 11, GAP, "pl.load"),
    ("cores_take_shares", "first, last, T", "first, last - T + 1, T", 12, GAP, "pl.load"),
    ("cores_take_shares", "x, [top, 0]", "x, [top - first, 0]", 16, GAP, "pl.load"),
    ("transposed", "pieces(width, W)", "pieces(width // W * W, W)", 8, GAP, "pl.load"),
    ("transposed", "[left, top]", "[top, left]", 8, pl.BoundsError, "pl.store"),
    ("two_operands", "mul(c, a, b)", "add(c, a, a)", 8, UNUSED, "pl.load(b"),
    ("two_operands", "slot(1)", "tile([T, W], 64, 0)", 8, pl.OverlapError, "pl.mul"),
    ("differences", "load(b, x, [top, 0])", "load(a, x, [top, 0]); pl.fill(b, 0)", 9, UNUSED, "pl.load(a, x, [top + 1"),
    ("prefetching", "group.next()", "group.current()", 12, UNUSED, "pl.load(group"),
    ("prefetching", "enumerate(work)", "enumerate(work[:-1])", 12, GAP, "pl.load(ahead"),
    ("prefetching", "[top + T, 0]", "[top, 0]", 12, GAP, "pl.load(ahead"),
    ("column_sums", "range(0, n, T)", "range(0, n // T * T, T)", 10, GAP, "pl.load"),
    ("column_sums", "partadd(total, total, block)", "copy(total, block)", 12, UNUSED, "pl.load"),
    ("column_sums", "        pl.partadd", "        pl.fill(total, 0); pl.partadd", 12, UNUSED, "pl.load"),
    ("column_sums", "        pl.partadd", "    pl.partadd", 12, UNUSED, "pl.load"),
    ("column_sums", "pl.fill(total, 0)", "pass", 8, UNDEFINED, "pl.store"),
    ("column_sums", "pl.partadd", "pl.add", 9, REPEATED, "pl.add"),
    ("row_sums_by_halves", "pl.partadd", "pl.add", 8, REPEATED, "pl.add"),
    ("sums_of_squares", "pl.partadd", "pl.add", 5, REPEATED, "pl.add"),
    ("sums_of_squares", "total, squares)", "total, block)", 8, UNUSED, "pl.mul"),
    ("sums_of_squares", "pl.partadd", "set_all([T, W], squares); pl.add", 10, STALE, "pl.add"),
    ("padded_with_zeros", "pl.fill(block, 0)", "pass", 10, STALE, "pl.add"),
    ("padded_through_a_view", "range(rows, T)", "range(rows + 1, T)", 10, STALE, "pl.add"),
    ("masked_row_sums", '"<"', '"<="', 4, STALE, "pl.select"),
    ("masked_row_sums", "pl.select(block, mask, block, 0)", "pass", 4, STALE, "pl.reduce"),
    ("narrowed_accumulator", "result, total,", "result, block,", 8, UNUSED, "pl.load"),
    ("narrowed_accumulator", "[rows, W]", "[rows - 1, W]", 12, GAP, "pl.load"),
    ("column_sums", "x, [top, 0]", "x, [0, 0]", 10, GAP, "pl.load"),
    ("transposed", "[left, top]", "[0, top]", 8, GAP, "pl.store"),
    ("less_the_largest", "maximum(largest, largest, part)", "copy(largest, part)", 8, UNUSED, "pl.load(a, x, [top"),
    ("by_blocks", "pieces(x.shape[1], W)", "pieces(x.shape[1], W)[: 2 if rows < T else 3]", 10, GAP, "pl.load"),
    # These are missed. The trace of each is that of a sound kernel which computes something else.
    ("narrowed_accumulator", "pl.set_validshape(total, [T, W])", "pass", 10, None, ""),
    ("column_sums", "pl.fill(total, 0)", "pl.fill(total, 1)", 8, None, ""),
    ("column_sums", '"sum"', '"max"', 8, None, ""),
    ("column_sums", "range(0, n, T)", "range(0, n - T, T)", 12, None, ""),
    ("differences", "sub(a, a, b)", "sub(a, b, a)", 9, None, ""),
    ("masked_row_sums", "numbers, columns,", "numbers, columns - 1,", 4, None, ""),
]
# fmt: on


def findings(body, *arrays, cores=1):
    """Returns the kind and the line's text of each warning, or of the error."""
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            launch(body, *arrays, cores=cores)
        except pl.KernelError as error:
            return [(type(error), error.locations[0].text)]
    return [(warning.category, linecache.getline(warning.filename, warning.lineno)) for warning in warned]


def outcome(name, rows, columns, body=None):
    """Returns whether the result is right, and the findings."""
    sound, reference, cores, wide = SOUND[name]
    x = np.random.default_rng(rows).integers(-99, 99, (rows, columns if wide else W)).astype("f4")
    expected = reference(x)
    y = np.full(expected.shape, np.nan, "f4")
    found = findings(body or sound, x, y, cores=cores)
    return np.array_equal(y, expected), found


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_kernel_is_right_and_silent_at_every_size(name):
    for rows in range(1, 14):
        assert outcome(name, rows, columns=(3, 8, 9, 17, 20)[rows % 5]) == (True, []), rows


@pytest.mark.parametrize(("name", "old", "new", "rows", "kind", "line"), PLANTED)
def test_a_planted_bug(name, old, new, rows, kind, line, tmp_path):
    source = inspect.getsource(SOUND[name][0]).partition("\n")[2]
    assert source.count(old) == 1
    path = tmp_path / "planted.py"
    path.write_text(source.replace(old, new))
    names = dict(vars(sound_kernels))
    exec(compile(path.read_text(), path, "exec"), names)

    assert outcome(name, rows, 17) == (True, [])
    is_right, found = outcome(name, rows, 17, names[name])
    assert not is_right
    if kind is None:
        assert not found, "this bug is caught now, so update the table and the counts in the docs"
    else:
        assert [line in text for category, text in found if category is kind].count(True) == 1, found


def copy_part(x, y, first=0, count=2 * T):
    a = slot(0)
    with pl.section_vector():
        for top in range(first, first + count, T):
            pl.load(a, x, [top, 0])
            pl.store(y, a, [top, 0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("first", "count"), [(0, 8), (0, 6), (12, 8), (4, 4), (0, 0)])
def test_scalars_may_ask_for_a_part(first, count):
    x, y = np.ones((20, W), "f4"), np.zeros((20, W), "f4")
    pl.jit(auto_mutex=True)(copy_part)(x, y, first, count)
    assert y[first : first + count].all()


def test_a_workspace_and_a_cache_may_be_larger_than_needed():
    def body(x, workspace, cache):
        a = slot(0)
        pl.load(a, x, [0, 0])
        pl.store(workspace, a, [0, 0])
        pl.load(a, workspace, [0, 0])
        pl.store(cache, a, [0, 0])

    assert not findings(body, *(np.ones((rows, W), "f4") for rows in (T, 10, 10)))


def test_an_update_in_place_may_cover_only_what_its_operand_does():
    def body(tall, short):
        a, b = slot(0), slot(1)
        pl.load(a, tall, [0, 0])
        pl.load(b, short, [0, 0])
        pl.add(a, a, b)
        pl.store(tall, a, [0, 0])

    assert not findings(body, np.ones((10, W), "f4"), np.ones((T, W), "f4"))
    assert [kind for kind, _ in findings(body, np.ones((10, W), "f4"), np.ones((10, W), "f4"))] == [GAP] * 2


@pytest.mark.parametrize("shape", [(3, T, W), (20,)])
def test_a_dropped_tail_on_any_axis(shape):
    def body(x, y):
        a = slot(0, (T, W) if len(shape) > 1 else (1, W))
        for offsets in [[0, 0, 0], [1, 0, 0]] if len(shape) > 1 else [[0], [W]]:
            pl.load(a, x, offsets)
            pl.store(y, a, offsets)

    assert [kind for kind, _ in findings(body, np.ones(shape, "f4"), np.ones(shape, "f4"))] == [GAP]


def test_compiling_warns_once_and_strictness_refuses(monkeypatch):
    def dropping(x, y):
        copy_part(x, y)

    kernel = pl.jit(auto_mutex=True)(dropping)
    x, y = np.ones((10, W), "f4"), np.zeros((10, W), "f4")
    with pytest.warns(GAP, match=r"x\[8:10\] is never loaded and used, and y\[8:10\] is never stored") as warned:
        kernel.compile(x, y)(x, y)
        kernel(x, y)
    assert len(warned) == 1
    monkeypatch.setenv("TILEFOLD_STRICT", "1")
    with pytest.raises(pl.StrictError, match="never stored"):
        kernel.compile(x, y)


def test_a_triangle_of_blocks_is_no_gap():
    def body(x, y):
        a = slot(0, (W, W))
        for top in range(0, 3 * W, W):
            for left in range(0, top + 1, W):
                pl.load(a, x, [top, left])
                pl.store(y, a, [top, left])

    assert not findings(body, *np.ones((2, 3 * W, 3 * W), "f4"))
