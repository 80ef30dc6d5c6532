"""Random calls of NumPy, SciPy and bottleneck give the same under `accelerate` as without it."""

import bottleneck
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal, stats

from tilefold.modes import METHOD_NAMES
from twins import CALLS, SEEDS, Dice, Twins

RANKS = ["median", "nanmedian", "quantile", "nanquantile", "percentile", "nanpercentile"]
SUMS = ["nansum", "nanmean", "nanvar", "nanstd"]
EXTREMES = ["nanmin", "nanmax", "nanargmin", "nanargmax"]
MODES = ["reflect", "mirror", "nearest", "wrap", "constant", "grid-constant", "grid-wrap", "grid-mirror"]


def calling(module, name):
    """The name is looked up at each call, as a program's own is."""
    return lambda *arguments, **keywords: getattr(module, name)(*arguments, **keywords)


def numpy_options(dice, name, x):
    options = dice.options(0.7, axis=[dice.axis(x.ndim, several="arg" not in name)]) | dice.options(
        keepdims=[True, False]
    )
    if name.endswith(("quantile", "percentile")):
        q = dice.pick(0.5, 0.123, [0.1, 0.9], np.array([0.0, 1.0, 0.3]), np.float64(0.7), 1.5, np.float32(0.2))
        options["q"] = q if name.endswith("quantile") else dice.pick(25, [5, 95], np.multiply(q, 100))
        options |= dice.options(0.3, method=["lower", "nearest", "midpoint", "hazen", "typo"])
    if name in RANKS:
        options |= dice.options(0.1, overwrite_input=[True])
    if name in SUMS:
        options |= dice.options(0.15, dtype=["f8", "f4", "i8"], where=[dice.rng.random(x.shape) < 0.8])
    if name in ("nanvar", "nanstd"):
        options |= dice.options(0.3, ddof=[1, 2]) | dice.options(0.1, correction=[1])
    if dice.sometimes(0.15) and x.ndim > 1 and "q" not in options:
        options |= {"axis": 0, "keepdims": False, "out": np.zeros(x.shape[1:], dice.pick(x.dtype, "f8", "i8"))}
    return options


@SEEDS
@pytest.mark.parametrize("name", RANKS + SUMS + EXTREMES)
def test_numpy(name, seed):
    dice = Dice(name, seed)
    twins = Twins(f"numpy.{name}", rtol=0 if name in EXTREMES else 3e-6)
    for _ in range(CALLS):
        x = dice.array()
        options = numpy_options(dice, name, x)
        if dice.sometimes(0.25):
            x = dice.pick(list(x), x.tolist(), np.ma.masked_greater(x, 500), pd.Series(x.astype("f8").ravel()))
        twins.compare(calling(np, name), x, **options)
    twins.assert_served(0.25)


def test_a_narrow_q_does_not_decide_the_type_of_later_calls():
    twins = Twins("numpy.quantile", rtol=1e-6)
    for q in np.float32([0.5]), [0], [0.5]:
        twins.compare(calling(np, "quantile"), np.arange(5, dtype="u2"), q, method="weibull")
    twins.assert_served(0.3)


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_each_method_picks_numpys_elements(method):
    twins = Twins("numpy.quantile", rtol=1e-15)
    x = np.random.default_rng(0).normal(size=(20, 3))
    twins.compare(calling(np, "quantile"), x, np.linspace(0, 1, 41), axis=0, method=method)
    twins.assert_served(1)


@pytest.mark.parametrize("name", RANKS + SUMS + EXTREMES)
def test_a_mapped_file_and_values_near_the_limits(name, tmp_path):
    arguments = [[0.3, 0.5]] if name.endswith(("quantile", "percentile")) else []
    twins = Twins(f"numpy.{name}", rtol=3e-6)
    np.save(tmp_path / "x.npy", np.arange(12, dtype="f4").reshape(4, 3))
    twins.compare(lambda: getattr(np, name)(np.load(tmp_path / "x.npy", mmap_mode="r"), *arguments, axis=0))
    twins.assert_served(0 if "arg" in name else 1)
    for x in np.float32([3e38, 3e38]), np.float32([-np.inf, np.inf]), np.int8([-128, 127]), np.int64([2**62] * 4):
        twins.compare(calling(np, name), x, *arguments)
    twins.compare(calling(np, name), np.float32([np.nan, -np.inf, 1e30, -1e30]), *arguments)


def filter_options(dice, x):
    axes = list(range(x.ndim))
    options = {}
    if x.ndim > 1 and dice.sometimes(0.3):
        options["axes"] = axes = list(map(int, dice.rng.permutation(x.ndim)[: dice.whole(1, 2)]))
    sizes = [dice.whole(1, min(5, x.shape[axis] + 1)) for axis in axes]
    if dice.sometimes(0.4):
        options["footprint"] = dice.rng.random(sizes) < 0.7
    else:
        options["size"] = dice.pick(sizes, sizes, 3)
    origins = [dice.whole(-(size // 2), (size - 1) // 2) for size in sizes]
    options |= dice.options(0.3, origin=[origins, origins, 1], cval=[0, 105, 99.5])
    options |= dice.options(0.1, output=[np.zeros(x.shape, x.dtype), "f8", x.dtype])
    return options | dice.options(0.7, mode=MODES)


@SEEDS
@pytest.mark.parametrize("name", ["median_filter", "rank_filter", "percentile_filter"])
def test_ndimage(name, seed):
    dice = Dice(name, seed)
    twins = Twins(f"ndimage.{name}", rtol=0)
    for _ in range(2 * CALLS):
        x = dice.array(tuple(size + 3 for size in dice.shape()), ("f4", "f8", ">f4", "u1"), nans=0.1)
        leading = {"median_filter": [], "rank_filter": [dice.whole(-3, 3)], "percentile_filter": [dice.whole(-60, 101)]}
        twins.compare(calling(ndimage, name), x, *leading[name], **filter_options(dice, x))
    twins.assert_served(0.25)


def test_a_filters_result_is_in_c_order_as_scipys_is():
    twins = Twins("median_filter", rtol=0)
    twins.compare(lambda x: ndimage.median_filter(x, 3).strides, np.ones((5, 7), "f4", order="F"))
    twins.assert_served(1)


@SEEDS
@pytest.mark.parametrize("name", ["medfilt", "medfilt2d"])
def test_signal(name, seed):
    dice = Dice(name, seed)
    twins = Twins(f"signal.{name}", rtol=0)
    for _ in range(CALLS):
        shape = dice.shape(2 if name == "medfilt2d" else None)
        x = dice.array(tuple(size + 2 for size in shape), ("f4", "f8", ">f4", "u1", "f2"), nans=0.1)
        sizes = [dice.pick(1, 3, 3, 5) for _ in shape]
        twins.compare(calling(signal, name), x, **dice.options(0.8, kernel_size=[sizes, sizes, sizes, 3, 5, 4]))
    twins.assert_served(0.25)


@SEEDS
@pytest.mark.parametrize("name", ["trim_mean", "median_abs_deviation", "iqr"])
def test_stats(name, seed):
    dice = Dice(name, seed)
    twins = Twins(f"stats.{name}", rtol=3e-6)
    for _ in range(CALLS):
        x = dice.array()
        options = dice.options(axis=[dice.axis(x.ndim)], nan_policy=["omit", "propagate", "raise"], keepdims=[True])
        if name == "trim_mean":
            options["proportiontocut"] = dice.pick(0, 0.1, 0.25, 0.49, 0.6)
        else:
            options |= dice.options(scale=["normal", 2.5, np.float64(2), 3])
        if name == "iqr":
            options |= dice.options(0.2, rng=[(10, 90), [80, 5], (0, 101)], interpolation=["linear", "lower"])
        twins.compare(calling(stats, name), x, **options)
    twins.assert_served(0.4)


@SEEDS
@pytest.mark.parametrize("name", ["skew", "kurtosis"])
def test_shapes(name, seed):
    dice = Dice(name, seed)
    twins = Twins(f"stats.{name}", rtol=3e-6)
    for _ in range(CALLS):
        x = dice.array()
        options = dice.options(axis=[dice.axis(x.ndim)], nan_policy=["omit", "raise"], keepdims=[True], bias=[False])
        options |= dice.options(fisher=[False]) if name == "kurtosis" else {}
        twins.compare(calling(stats, name), x, **options)
    twins.assert_served(0.25)


BOTTLENECK_TYPES = "f4", "f4", "f8", "f8", "i4", "u2"


@SEEDS
@pytest.mark.parametrize("name", ["median", "nanmedian", "ss", *SUMS, *EXTREMES])
def test_bottleneck_reductions(name, seed):
    dice = Dice(name, seed)
    twins = Twins(f"bottleneck.{name}", rtol=0 if name in EXTREMES else 3e-6)
    for _ in range(CALLS):
        x = dice.array(types=BOTTLENECK_TYPES)
        options = dice.options(0.7, axis=[dice.axis(x.ndim)])
        if name in ("nanvar", "nanstd"):
            options |= dice.options(ddof=[1, 2])
        twins.compare(calling(bottleneck, name), x, **options)
    twins.assert_served(0.4)


@SEEDS
@pytest.mark.parametrize("statistic", ["sum", "mean", "var", "std", "min", "max", "argmin", "argmax", "median"])
def test_bottleneck_windows(statistic, seed):
    dice = Dice(statistic, seed)
    name = f"move_{statistic}"
    # bottleneck's running sums of squares lose digits at each outlier, and in float32 nearly all of them.
    types = ("f8", "f8", "i4", "u2") if statistic in ("var", "std") else BOTTLENECK_TYPES
    twins = Twins(name, rtol=0 if statistic.endswith(("min", "max")) else 3e-6)
    for _ in range(CALLS):
        x = dice.array(tuple(size + 3 for size in dice.shape()), types)
        if statistic.startswith("arg"):
            x = x // 20  # for ties
        options = dice.options(0.6, axis=[dice.whole(-x.ndim, x.ndim - 1)], min_count=[1, 2, 3])
        if statistic in ("var", "std"):
            options |= dice.options(ddof=[1])
        twins.compare(calling(bottleneck, name), x, dice.whole(1, 6), **options)
    twins.assert_served(0.3)


def test_a_long_moving_position_is_found_in_stretches():
    twins = Twins("move_argmax", rtol=0)
    twins.compare(calling(bottleneck, "move_argmax"), Dice(0).array((300_000,), ["f4"], nans=1) // 5, 7, 2)
    twins.assert_served(1)
