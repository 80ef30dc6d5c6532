"""`median_filter` with footprints, origins and constant edges, against each window written out."""

from unittest import mock

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import samples
import tilefold
from plans import forget_plans
from reference_windows import PADDING
from tilefold.cpu.window import bisecting


def upper_medians(x, footprint, origin, edges, edge_value=0, where=None):
    befores = [size // 2 + shift for size, shift in zip(footprint.shape, origin, strict=True)]
    pads = [(before, size - 1 - before) for before, size in zip(befores, footprint.shape, strict=True)]
    values = np.where(True if where is None else where, x, np.nan).astype("f8")
    if edges in ("constant", "shrink"):
        padded = np.pad(values, pads, constant_values=edge_value if edges == "constant" else np.nan)
    else:
        padded = np.pad(values, pads, PADDING[edges])
    ordered = np.sort(sliding_window_view(padded, footprint.shape)[..., footprint])
    middles = np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True) // 2
    return np.take_along_axis(ordered, middles, -1)[..., 0]


# Tiny, narrow and wide windows each have a method, and so do long series.
@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ((2055,), (5,)),
        ((4, 1030), (3, 3)),
        ((30, 70), (5, 4)),
        ((9, 150), (2, 19)),
        ((25, 40), (17, 21)),
        ((3001,), (901,)),
    ],
)
def test_footprints_origins_and_edges(dtype, shape, sizes):
    rng = np.random.default_rng(sizes)
    for edges in ["constant", "shrink", "reflect", "wrap"]:
        for has_gaps, nan_share in [(False, 0), (True, 0), (True, 0.2)]:
            x = samples.values(dtype, shape, nan_share=nan_share)
            footprint = rng.random(sizes) < (0.6 if has_gaps else 1)
            footprint.flat[0] = True
            origin = [int(rng.integers(-(size // 2), (size + 1) // 2)) for size in sizes]
            where = rng.random(shape) < 0.8 if nan_share else None
            options = {"edge_value": 3} if edges == "constant" else {}
            found = tilefold.median_filter(
                x, footprint=footprint, origin=origin, edges=edges, where=where, fill_value=1, **options
            )
            expected = upper_medians(x, footprint, origin, edges, where=where, **options)
            np.testing.assert_array_equal(found, np.where(np.isnan(expected), 1, expected).astype(dtype), strict=True)


def test_known_answers():
    x = np.uint8([5, 90, 3, 4])
    assert tilefold.median_filter(x, 3, edges="constant").tolist() == [5, 5, 4, 3]
    assert tilefold.median_filter(x, 3, edges="constant", edge_value=200).tolist() == [90, 5, 4, 4]
    assert tilefold.median_filter(x, footprint=[1, 0, 0], edges="wrap").tolist() == [4, 5, 90, 3]
    assert tilefold.median_filter(x, footprint=[1, 0, 0], origin=-1, edges="wrap").tolist() == [5, 90, 3, 4]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, TypeError, "either a size or a footprint"),
        ({"size": 3, "footprint": np.ones((3, 3))}, TypeError, "not both"),
        ({"footprint": np.zeros((3, 3))}, ValueError, "no true element"),
        ({"footprint": np.ones(3)}, ValueError, "footprint's shape"),
        ({"footprint": [["a"]]}, TypeError, "footprint"),
        ({"size": 3, "origin": 2}, ValueError, "from -1 to 1"),
        ({"size": 3, "origin": [0]}, ValueError, "one for each"),
        ({"size": 3, "edge_value": 1}, ValueError, "edges='constant'"),
        ({"size": 3, "edges": "constant", "edge_value": 300}, ValueError, "edge_value"),
        ({"size": 3, "edges": "constant", "edge_value": 0.5}, ValueError, "edge_value"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        tilefold.median_filter(np.ones((4, 5), "u1"), **options)


@pytest.mark.parametrize("dtype", ["i1", "u2", "f4", "f8"])
def test_windows_that_are_bisected(dtype):
    for pattern in ("random", "few values", "extremes"):
        x = samples.values(dtype, (30, 150), pattern, nan_share=0.2)
        for sizes, edges in [((12, 11), "shrink"), ((17, 17), "constant")]:
            with mock.patch.object(bisecting, "own_bytes", wraps=bisecting.own_bytes) as planned:
                forget_plans()
                found = tilefold.median_filter(x, sizes, edges=edges)
            assert planned.called
            expected = upper_medians(x, np.ones(sizes, bool), (0, 0), edges)
            np.testing.assert_array_equal(found, expected.astype(dtype), strict=True)


def test_a_large_image_gets_a_network_for_49_elements():
    x = samples.values("u2", (520, 1030))
    expected = upper_medians(x[:40], np.ones((7, 7), bool), (0, 0), "reflect")
    np.testing.assert_array_equal(tilefold.median_filter(x, 7)[:37], expected[:37])
