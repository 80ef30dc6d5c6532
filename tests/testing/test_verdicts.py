"""The three verdicts of `compare --accumulate`."""

import json

import numpy as np
import pytest
from matplotlib.image import imread

from reference import BF16
from tilefold.cli import main
from tilefold.testing import assert_close
from tilefold.testing.truth import with_ties_resolved

EQUAL, DIFFERENT, INCONCLUSIVE = 0, 1, 3
pytestmark = pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def running(x):
    return np.cumsum(x, axis=-1, dtype=x.dtype)[..., -1]


def cut(x, size):
    padding = np.zeros((*x.shape[:-1], -x.shape[-1] % size), x.dtype)
    return np.concatenate([x, padding], axis=-1).reshape(*x.shape[:-1], -1, size)


def lanes(x, count):
    return running(running(cut(x, count).swapaxes(-1, -2)))


def verdict(dump, x, accumulator, *words, op="sum", axis="1"):
    x.tofile("x.bin")
    dump.tofile("y.bin")
    files = ["y.bin", "--actual-dtype", str(dump.dtype), "--input", "x.bin", "--input-dtype", str(x.dtype)]
    problem = ["--input-shape", str(x.shape), "--op", op, "--axis", axis, "--accumulate", accumulator]
    return main(["compare", *files, *problem, *words])


def test_one_dropped_tile_in_a_long_row_is_found(rng, capsys):
    x = rng.random((3, 150_000), "f4")
    dump = running(x)
    dump[1] -= x[1, 640:768].sum()
    assert verdict(dump, x, "fp32", "--json") == DIFFERENT
    report = json.loads(capsys.readouterr().out)
    assert (report["verdict"], report["different"], report["first"], report["orders"]) == ("different", 1, [1], [])


@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f2"), BF16], ids=str)
def test_nested_orders_of_odd_sizes_are_never_different(rng, dtype):
    normal = rng.standard_normal((200, 700))
    for x in (normal, np.sort(normal), normal + 10, rng.standard_t(2, normal.shape), normal[:, :1] + 0 * normal):
        x = x.astype(dtype)
        for dump in (running(x[:, ::-1]), running(lanes(cut(x, 234), 7))):
            assert verdict(dump, x, str(dtype)) != DIFFERENT


@pytest.mark.slow
def test_a_stall_explains_only_results_near_it(rng, capsys):
    x = rng.random((4, 8192)).astype("f2")
    assert verdict(running(x), x, "fp16", "--json") == INCONCLUSIVE
    report = json.loads(capsys.readouterr().out)
    assert (report["verdict"], report["equal"], report["inconclusive"]) == ("inconclusive", False, 4)
    assert "running sum" in report["orders"] and "pairs" not in report["orders"]
    assert [verdict(np.full(4, y, "f2"), x, "fp16") for y in (0, 1500, 3072, 5000)] == [DIFFERENT] * 4


@pytest.mark.slow
def test_a_long_block_and_its_rest_are_told_from_a_dropped_core(rng, capsys):
    x = rng.random((8, 2000)).astype(BF16)
    dump = running(running(cut(x, 1777)))
    assert verdict(dump, x, "bf16") == INCONCLUSIVE
    assert "blocks of 1777" in capsys.readouterr().out
    assert verdict(dump, x, "bf16", "--chain", "1500") == DIFFERENT
    x = rng.random((8, 8192)).astype("f2")
    assert verdict(running(running(cut(x, 6144))), x, "fp16") == INCONCLUSIVE
    assert verdict(lanes(x[:, :6144], 64), x, "fp16") == DIFFERENT


def test_results_that_are_all_rounding_noise_are_inconclusive(rng):
    x = rng.standard_normal((50, 500))
    x = (x - x.mean(1, keepdims=True)).astype("f4")
    assert verdict(running(x), x, "fp32") == verdict(np.zeros(50, "f4"), x, "fp32") == INCONCLUSIVE
    assert verdict(running(x), x, "fp32", "--atol", "1e-3") == EQUAL
    assert verdict(running(x[:, 1:]), x, "fp32") == DIFFERENT


def test_the_worst_element_decides(rng):
    x = rng.random((4, 8192)).astype("f2")
    dump = lanes(x, 64)
    assert verdict(dump, x, "fp16") == EQUAL
    dump[2] = 2048
    assert verdict(dump, x, "fp16") == INCONCLUSIVE
    dump[3] = np.nan
    assert verdict(dump, x, "fp16") == DIFFERENT


def doubts(capsys, *arguments, **options):
    capsys.readouterr()
    assert verdict(*arguments, "--json", **options) == INCONCLUSIVE
    return set(json.loads(capsys.readouterr().out)["doubts"])


def test_the_orders_set_the_whole_tolerance():
    x = np.ones((3, 180), BF16)
    assert [verdict(np.full(3, y, BF16), x, "fp32") for y in (179, 180, 181)] == [DIFFERENT, EQUAL, DIFFERENT]
    assert verdict(np.full(3, 181, BF16), x, "fp32", "--ulps", "1") == EQUAL


def test_a_constant_dump_is_not_equal_to_results_that_differ(rng, capsys):
    x = (rng.standard_normal((40, 3000)) + 3000).astype("f4")  # float32's noise is near the results' differences
    x -= (0.97 * (x.mean(1, keepdims=True, dtype="f8") - 3000)).astype("f4")
    constant = np.full(40, x.sum(1, "f8").mean(), "f4")
    x[:, 0] += np.linspace(-8, 8, 40, dtype="f4")
    assert doubts(capsys, constant, x, "fp32") == {"blurred"}
    assert verdict(constant, x, "fp32", "--rtol", "1e-4") == EQUAL


def test_rows_that_differ_only_by_rounding_are_not_blurred(rng):
    x = rng.random((200, 500), "f4")
    x /= x.sum(1, keepdims=True)
    assert verdict(running(x), x, "fp32") == EQUAL


@pytest.mark.parametrize("op", ["sum", "mean", "l2norm"])
def test_cores_may_store_their_partial_results(rng, capsys, op):
    x = rng.standard_normal((100, 300)).astype(BF16)
    step = {"sum": np.sum, "mean": np.mean, "l2norm": np.linalg.norm}[op]
    partials = step(x.astype("f4").reshape(100, 3, 100), axis=2).astype(BF16)
    dump = step(partials.astype("f4"), axis=1).astype(BF16)
    assert doubts(capsys, dump, x, "fp32", op=op) == {"stored_partials"}
    assert verdict(dump * BF16.type(1.03), x, "fp32", op=op) == DIFFERENT


def test_an_integer_partial_result_may_saturate(capsys):
    x = np.int8([[100, 100, -50, -50]])
    assert doubts(capsys, np.int8([27]), x, "int32") == {"stored_partials"}
    assert verdict(np.int8([28]), x, "int32") == DIFFERENT


def test_truncation_is_not_taken_for_stored_partial_results(rng):
    x = rng.standard_normal((100, 300)).astype(BF16)
    truncated = (x.astype("f4").sum(1).view("u4") >> 16).astype("u2").view(BF16)
    assert verdict(truncated, x, "fp32") == DIFFERENT


def test_truncation_does_not_hide_in_the_noise_of_cancelling_sums(rng):
    x = (rng.standard_normal((100, 1024)) + 30 * (-1) ** np.arange(1024)).astype("f2")
    means = running(x.astype("f4")) / 1024
    truncated = (means.view("u4") >> 13 << 13).view("f4").astype("f2")
    assert verdict(means.astype("f2"), x, "fp32", op="mean") == EQUAL
    assert verdict(truncated, x, "fp32", op="mean") != EQUAL


def test_a_16_bit_accumulator_hides_no_dropped_element(rng, capsys):
    x = rng.standard_normal((32, 1024)).astype(BF16)
    halves = x
    while halves.shape[1] > 1:
        halves = np.add(*np.split(halves, 2, axis=1))
    in_float32 = cut(x, 128).astype("f4").sum(2).astype(BF16)
    for sound in (lanes(x, 16), halves[:, 0], running(in_float32)):
        assert verdict(sound, x, "bf16") == EQUAL
    assert verdict(lanes(x[:, :-1], 16), x, "bf16") != EQUAL
    x = abs(x).astype("f2")
    assert doubts(capsys, lanes(x[:, :-1], 16), x, "fp16") == {"hidden_element"}


def test_a_16_bit_accumulator_hides_no_wrong_count(rng, capsys):
    x = (rng.standard_normal((100, 400)) / 8).astype("f2")
    assert verdict(lanes(x, 8) / np.float16(400), x, "fp16", op="mean") == EQUAL
    assert doubts(capsys, lanes(x, 8) / np.float16(399), x, "fp16", op="mean") == {"leaning"}


def test_overflow_in_the_accumulator():
    x, infinity = np.full((2, 64), 2000, "f2"), np.full(2, np.inf, "f2")
    assert verdict(infinity, x, "fp16") == EQUAL
    assert verdict(infinity, x, "fp16", op="mean") == verdict(infinity, x, "fp16", op="l2norm") == INCONCLUSIVE
    assert verdict(-infinity, x, "fp16", op="mean") == verdict(infinity, x, "fp32", op="mean") == DIFFERENT


def test_integer_accumulators():
    x = np.full((2, 1000), 100, "i1")
    total, wrapped = x.sum(1, dtype="i4"), x.sum(1, dtype="i2").astype("i4")
    assert [verdict(y, x, "int32") for y in (total, total + 1, wrapped)] == [EQUAL, DIFFERENT, DIFFERENT]
    assert verdict(wrapped, x, "int16") == INCONCLUSIVE
    x[:, :700] += 1
    assert [verdict(np.full(2, y, "i1"), x, "int32", op="mean") for y in (100, 101, 99)] == [EQUAL, EQUAL, DIFFERENT]
    huge = np.array([[2**60, 5]])
    assert verdict(huge.sum(1) + 1, huge, "int64") == DIFFERENT


@pytest.mark.parametrize("op", ["sum", "mean", "l2norm", "prod"])
def test_rounding_after_each_axis(rng, op):
    x = (rng.standard_normal((6, 50, 20)) / (20 if op == "prod" else 1) + (op == "prod")).astype("f2")
    step = {"sum": np.sum, "mean": np.mean, "l2norm": np.linalg.norm, "prod": np.prod}[op]
    dump = step(step(x.astype("f4"), axis=0).astype("f2").astype("f4"), axis=1).astype("f2")
    assert verdict(dump, x, "fp32", op=op, axis="0,2") == EQUAL
    assert verdict(dump * np.float16(1.03), x, "fp32", op=op, axis="0,2") == DIFFERENT


@pytest.mark.parametrize("accumulator", ["fp32", "int32"])
def test_an_integer_output_may_be_truncated_after_each_axis(rng, accumulator):
    spreads = np.arange(3, 9).reshape(6, 1, 1)  # so that the results differ by more than truncation loses
    dump = x = (rng.standard_normal((22, 6, 4, 16)) * spreads).astype("i2")
    for axis in (0, 3, 2):
        dump = np.linalg.norm(dump, axis=axis, keepdims=True).astype("i2")
    assert verdict(dump, x, accumulator, op="l2norm", axis="0,2,3") == EQUAL
    assert verdict(dump - 20, x, accumulator, op="l2norm", axis="0,2,3") == DIFFERENT


def test_a_search_that_stops_early_says_so(rng, capsys):
    x = rng.random((3000, 100), "f4")
    assert verdict(np.zeros(3000, "f4"), x, "fp32", "--json") == DIFFERENT
    report = json.loads(capsys.readouterr().out)
    assert (report["different"], report["search_was_cut_short"]) == (3000, True)


def test_skipped_elements_do_not_count(rng):
    x = rng.random((5, 3000)).astype("f2")
    hidden = rng.random(x.shape) < 0.3
    hidden[4] = True
    dump = (lanes(np.where(hidden, 0, x), 4) / (~hidden).sum(1)).astype("f2")
    assert verdict(dump, np.where(hidden, np.nan, x), "fp16", "--skipna", op="mean") == EQUAL


@pytest.mark.slow
def test_the_plot_has_the_tile_grid():
    np.save("a.npy", np.zeros((3, 20, 64)))
    for name, words in (("plain.png", []), ("grid.png", ["--tile", "8x16"])):
        assert main(["compare", "a.npy", "a.npy", "--plot", name, *words]) == EQUAL
    drawn = (imread("plain.png") != imread("grid.png")).any(axis=2)
    lines = [np.count_nonzero(np.diff((drawn.mean(axis) > 0.5).astype(int)) == 1) for axis in (0, 1)]
    assert lines == [3, 8]


@pytest.mark.parametrize("shape", [(0, 3), (0, 0), (2, 0, 3), (0, 10**15, 2)])
def test_ties_in_an_empty_array(shape):
    indices, source = np.empty(shape[:-1], "i8"), np.empty(shape, "f4")
    assert with_ties_resolved(indices, indices, source, -1).shape == indices.shape
    assert_close(indices, indices, indices_of=source)


def test_an_empty_slice_has_no_ties():
    source = np.empty((2, 0), "f4")
    assert_close([0, 0], [0, 0], indices_of=source)
    with pytest.raises(AssertionError, match="1 of 2"):
        assert_close([0, 1], [0, 0], indices_of=source)
