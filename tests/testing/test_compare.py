import json
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from matplotlib.image import imread

import samples
from reference import BF16, FLOATS
from tilefold.cli import main
from tilefold.testing import assert_close


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def passes(actual, expected, **options):
    try:
        assert_close(actual, expected, **options)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_ulps_count_the_values_between(dtype):
    bits = f"u{dtype.itemsize}"
    for start in (np.array([1, 2, 0.3], dtype).view(bits) - 1, np.zeros(1, bits)):  # across a power of two; subnormal
        for steps in (1, 2, 5):
            pair = start.view(dtype), (start + steps).view(dtype)
            for a, b in (pair, pair[::-1], (-pair[0], -pair[1])):
                assert passes(a, b, ulps=steps) and not passes(a, b, ulps=steps - 0.01) and passes(a, b) == (steps == 1)
    tiniest = np.ones(1, bits).view(dtype)
    assert passes(tiniest, -tiniest, ulps=2) and not passes(tiniest, -tiniest)


@pytest.mark.parametrize(
    ("actual", "expected", "options", "verdict"),
    [
        (np.nan, np.nan, {}, True),
        (np.nan, np.nan, {"equal_nan": False}, False),
        (1.0, np.nan, {"atol": 1e300}, False),
        (np.inf, np.inf, {}, True),
        (np.inf, -np.inf, {"rtol": 9}, False),
        (1.0, np.inf, {"rtol": 9}, False),
        (np.float16("inf"), 65504.0, {"ulps": 9}, False),
        (np.float16("inf"), 70000.0, {}, True),
        (0.0, -0.0, {"ulps": 0}, True),
        (np.float16(1), 1.0009, {}, True),
        (np.float16(1), 1.0011, {}, False),
        (1.01, 1.0, {"rtol": 0.006, "atol": 0.006}, True),
        (1.01, 1.0, {"rtol": 0.006}, False),
        (np.int64(2**62), np.uint64(2**62 + 1), {}, False),
        (np.int64(-1), np.uint64(2**64 - 1), {}, False),
        (5, 6, {"ulps": 1}, True),
        (1, 1.4, {}, False),
        (da.ma.masked_greater(da.arange(3), 1), [0, 1, 2], {}, False),
        ([2], [0], {"indices_of": np.ma.array([[5, 2, 5]], mask=[[0, 0, 1]])}, False),
        ([1], [[1]], {}, False),
        (np.ma.masked_equal([1, 2], 2), np.ma.masked_equal([1, 3], 3), {}, True),
        (np.ma.masked_equal([1, 2], 2), [1, 2], {}, False),
        ([0], [2], {"indices_of": [[5, 2, 5]]}, True),
        ([1], [2], {"indices_of": [[5, 2, 5]]}, False),
        ([-1], [2], {"indices_of": [[5, 2, 5]]}, False),
    ],
)
def test_rules(actual, expected, options, verdict):
    assert passes(actual, expected, **options) == verdict


def test_report_json_and_plot(capsys):
    expected = samples.values("f4", (1200, 900))
    actual = expected.copy()
    actual[700, 3] += 1e-3
    actual[0, 0] *= 1.01
    actual[703, 0], actual[40 * 17, 899] = np.nan, 77
    actual.tofile("a.bin")
    np.save("e.npy", expected)
    words = ["compare", "a.bin", "e.npy", "--raw-dtype", "fp32", "--tile", "40x128"]
    assert main([*words, "--json", "--plot", "map.png"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["different"], report["bad_tiles"], report["first"]) == (4, 3, [0, 0])
    assert [entry["index"] for entry in report["worst"]] == [[703, 0], [680, 899], [0, 0], [700, 3]]
    assert report["worst"][0]["actual"] == "nan" and report["largest_error"]["absolute"] == pytest.approx(77, abs=5)
    assert report["first_bad_tile"] == {"index": [0, 0], "bounds": [[0, 40], [0, 128]]}
    left = imread("map.png")[:, :300, :3]
    assert (abs(left - np.array([0x4D, 0, 0x4B]) / 255).max(axis=2) < 0.01).any(), "one bad element must show"
    assert main(words) == 1 and "elements [0:40, 0:128]" in capsys.readouterr().out
    assert main(["compare", "e.npy", "e.npy"]) == 0


def sequential(x, accumulator):
    return np.cumsum(x.astype(accumulator), axis=1, dtype=accumulator)[:, -1]


def judge(result, x, *words):
    result.tofile("y.bin")
    x.tofile("x.bin")
    types = ["--actual-dtype", str(result.dtype), "--input-dtype", str(x.dtype), "--input-shape", str(x.shape)]
    return main(["compare", "y.bin", "--input", "x.bin", "--axis", "1", *types, *words])


def test_a_sum_that_nearly_cancels_passes_and_a_dropped_tile_fails():
    half = samples.values(BF16, (16, 2048)) * np.exp2(np.arange(2048) % 9 - 8).astype(BF16)
    x = np.concatenate([half, -half[:, ::-1].copy()[:, np.random.default_rng(0).permutation(2048)]], axis=1)
    honest, words = sequential(x, "f4"), ("--op", "sum", "--accumulate", "fp32")
    assert judge(honest, x, "--op", "sum") == 1 and judge(honest, x, *words) == 0
    honest[5] = sequential(x[5:6, 128:], "f4")[0]
    assert judge(honest, x, *words) == 1


@pytest.mark.parametrize("accumulator", ["f2", "f4"])
@pytest.mark.parametrize("pattern", ["random", "sorted", "constant"])
def test_an_honest_device_passes_in_every_mode(pattern, accumulator):
    x = samples.values("f4", (20, 300), pattern)
    wide, near_one = x.astype(accumulator), (1 + x / 100).astype("f4")
    results = {
        "sum": sequential(x, accumulator),
        "mean": sequential(wide * wide.dtype.type(1 / 300), accumulator),
        "asum": sequential(abs(x), accumulator),
        "sumsquare": sequential(wide * wide, accumulator),
        "l2norm": np.sqrt(sequential(wide * wide, accumulator)),
        "prod": np.cumprod(near_one.astype(accumulator), axis=1)[:, -1],
    }
    for mode, result in results.items():
        source, words = near_one if mode == "prod" else x, ("--op", mode, "--accumulate", accumulator)
        loses_a_ninth = (mode, pattern, accumulator) == ("prod", "constant", "f2")  # by rounding each factor
        assert judge(result, source, *words) == (3 if loses_a_ninth else 0), mode
        assert judge(result * 2, source, *words) == 1, mode


def test_a_dropped_tile_fails_in_a_long_row_and_lanes_pass():
    x, words = samples.values("f4", (8, 1 << 16)), ("--op", "sum", "--accumulate", "fp32")
    assert judge(sequential(x, "f4"), x, *words) == judge(sequential(np.sort(x), "f4"), np.sort(x), *words) == 0
    assert judge(sequential(x[:, 128:], "f4"), x, *words) == 1
    x[:, ::2], x[:, 1::2] = 287.3, -287.1
    assert judge(sequential(x[:, ::2], "f4") + sequential(x[:, 1::2], "f4"), x, *words) == 3  # it loses 57%
    assert judge(np.full(8, -5, "f4"), x, "--op", "asum", "--accumulate", "bf16") == 1


def test_chain_leaves_out_orders_with_longer_chains():
    x, words = np.ones((2, 4096), "f2"), ("--op", "sum", "--accumulate", "fp16")
    stalled = sequential(x, "f2")
    assert judge(stalled, x, *words) == 3 and judge(stalled, x, *words, "--chain", "300") == 1
    assert judge(stalled * 2, x, *words, "--chain", "0") == 0


def test_median_values_and_indices():
    x = np.array([[5, 2, 5, np.nan, 5, 9, 5], [np.nan] * 7], "f4")
    assert judge(np.array([5, np.nan], "f4"), x, "--op", "nanmedian_dim") == 0
    for indices, status in (([6, 3], 0), ([1, 0], 1), ([7, 0], 1)):
        assert judge(np.array(indices, "i4"), x, "--op", "nanmedian-dim") == status
        np.save("e.npy", [2, 0])
        assert judge(np.array(indices), x, "e.npy") == status
    assert judge(np.array([6]), np.array([[5, 2, 5, 5, 9, 1, 5]]), "--op", "median-dim", "--indices") == 0


@pytest.mark.parametrize(
    ("words", "reference"),
    [
        ("var --ddof 1", lambda x: x.var(1, ddof=1)),
        ("std", lambda x: x.std(1)),
        ("quantile -q 0.1,90%", lambda x: np.quantile(x, [0.1, 0.9], 1)),
        ("nanquantile --q 0.3 --method higher", lambda x: np.quantile(x, 0.3, 1, method="higher")),
        ("average --weights w.npy", lambda x: np.average(x, 1, np.arange(10))),
        ("trimmed_mean --proportion 0.2", lambda x: np.sort(x)[:, 2:-2].mean(1)),
        ("mad --scale 2", lambda x: 2 * np.median(abs(x - np.median(x, 1, keepdims=True)), 1)),
        ("max --initial 1", lambda x: x.max(1, initial=1)),
        ("absmax", lambda x: abs(x).max(1)),
        ("kthvalue -k 3", lambda x: np.sort(x)[:, 2]),
        ("kthvalue -k 3", lambda x: np.argsort(x)[:, 2]),
        ("argmin", lambda x: x.argmin(1)),
        ("count", lambda x: np.full(len(x), 10)),
        ("4", lambda x: x.sum(1)),
    ],
)
def test_a_statistic_with_its_own_options(words, reference):
    x = np.random.default_rng(0).standard_normal((6, 10)).astype("f4")
    np.save("w.npy", np.arange(10))
    right = reference(x.astype("f8"))
    right = right.astype("f4") if right.dtype.kind == "f" else right
    assert [judge(dump, x, "--op", *words.split()) for dump in (right, right + 1)] == [0, 1]


@pytest.mark.parametrize("op", ["max", "min", "absmax", "median-dim", "kthvalue -k 2", "quantile -q .5 --method lower"])
def test_a_picked_element_gets_no_tolerance(op):
    x, words = np.full((2, 3), 200, BF16), ("--op", *op.split())
    near = np.full(2, 201, BF16)
    assert judge(x[:, 0], x, *words) == judge(near, x, *words, "--ulps", "1") == 0
    assert judge(near, x, *words) == judge(near, x, *words, "--accumulate", "fp32") == 1
    assert judge(np.full(2, 0.1, "f2"), np.full((2, 3), 0.1, "f4"), *words) == 0  # rounded to the dump's type


def test_partadd_gets_no_tolerance():
    np.save("x.npy", np.float16([[1024, 3]]))
    for total, status in ((2048, 0), (2050, 1)):
        np.save("y.npy", np.float16([[total, 6]]))
        assert main(["compare", "y.npy", "--op", "partadd", "--input", "x.npy", "--input", "x.npy"]) == status


def test_the_largest_elements_index_may_be_any_that_ties():
    x = np.array([[[1, 7], [7, 0]], [[np.nan] * 2] * 2], "f4")
    np.save("x.npy", x)
    for indices, status in (([1, -1], 0), ([2, -1], 0), ([3, -1], 1), ([1, 0], 1)):
        np.save("y.npy", indices)
        assert main(["compare", "y.npy", "--op", "argmax", "--skipna", "--input", "x.npy", "--axis", "1,2"]) == status


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.npy", "either EXPECTED"),
        ("a.npy b.npy", "has shape (2, 3), but b.npy has shape (3, 2)"),
        ("a.npy absent.npy", "No such file"),
        ("a.npy a.npy --ulps -1", "0 or more"),
        ("a.npy a.npy --tile 2x2x2", "last axes"),
        ("a.npy a.npy --plot map.jpg", ".png"),
        ("a.npy a.npy --accumulate fp32", "need --op"),
        ("a.npy a.npy --ddof 1", "need --op"),
        ("a.npy --op sum --input b.npy --ddof 1", "--ddof is for --op var, std, not sum"),
        ("a.npy --op quantile --input b.npy", "needs --q"),
        ("a.npy --op average --input b.npy", "needs --weights"),
        ("a.npy --op topk --input b.npy", "several results"),
        ("a.npy --op sum --input b.npy --indices", "--indices needs"),
        ("a.npy --op var --input a.npy --input a.npy --accumulate fp32", "for var, give --ulps"),
        ("a.npy --op sort --input b.npy", "unknown --op"),
        ("a.npy --op sum --input b.npy --axis 0", "the true sum has shape (2,)"),
    ],
)
def test_unusable(words, message, capsys):
    np.save("a.npy", np.zeros((2, 3)))
    np.save("b.npy", np.zeros((3, 2)))
    assert main(["compare", *words.split()]) == 2 and message in capsys.readouterr().err
    assert not Path("map.jpg").exists()
