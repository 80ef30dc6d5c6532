"""The geometric median and the medoid."""

import dask.array as da
import numpy as np
import pytest
import torch
import xarray as xr

import samples
import tilefold
import tilefold.xarray as tx
from reference import assert_same_bits
from reference_centres import least_sum, sum_of_distances

PIXELS = 11
KINDS = ["round", "thin", "very thin", "on a line", "repeated", "close pairs", "few values", "heavy tails"]


def cloud(kind, count, bands, rng):
    points = rng.standard_normal((count, bands))
    direction = rng.standard_normal(bands)
    match kind:
        case "thin" | "very thin" | "on a line":
            width = {"thin": 1e-2, "very thin": 1e-4, "on a line": 0}[kind]
            return points * width + rng.standard_normal((count, 1)) * direction
        case "repeated":
            points[: rng.integers(1, count + 1)] = points[0]
        case "close pairs":
            points[1::2] = points[:-1:2] + 1e-9 * direction
        case "few values":
            return points.round()
        case "heavy tails":
            return points**7
    return points


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_the_sum_of_distances_is_the_least(kind, bands):
    rng = np.random.default_rng(0)
    for count in (1, 2, 3, 4, 9, 30):
        x = np.array([cloud(kind, count, bands, rng) for _ in range(PIXELS)])
        values, indices = tilefold.medoid(x, 1, 2)
        for points, centre, medoid, index in zip(x, tilefold.geomedian(x, 1, 2), values, indices, strict=True):
            assert sum_of_distances(points, centre) <= least_sum(points) * (1 + 1e-6)
            sums = sum_of_distances(points, points[:, None])
            assert sums[index] <= sums.min() * (1 + 1e-13)
            assert (sums[:index] > sums.min() * (1 + 1e-15)).all()
            assert_same_bits(medoid, points[index])


def test_a_centre_that_lands_on_an_observation_is_that_observation():
    cross = np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]) + 7.0
    np.testing.assert_array_equal(tilefold.geomedian(cross, 0, 1), [7, 7, 7])
    obtuse = np.array([[0.1, 0.2, 0.3], [9, 1, 0], [-5, 1, 0]])
    np.testing.assert_array_equal(tilefold.geomedian(obtuse, 0, 1), obtuse[0])
    # The search starts at the mean, which here is an observation and not the answer.
    lopsided = np.array([[0.0, 0, 0], [1, 0, 0], [1, 0, 0], [1, 0, 0], [-3, 0, 0]])
    np.testing.assert_array_equal(tilefold.geomedian(lopsided, 0, 1), [1, 0, 0])


def test_the_size_of_the_numbers_does_not_matter():
    x = np.random.default_rng(0).standard_normal((15, 3, PIXELS))
    centres = tilefold.geomedian(x, 0, 1)
    for scale in (2.0**1000, 2.0**-1000):
        np.testing.assert_allclose(tilefold.geomedian(x * scale, 0, 1) / scale, centres, atol=1e-5)
    np.testing.assert_allclose(tilefold.geomedian(x + 1e9, 0, 1) - 1e9, centres, atol=1e-5)
    far, farther = x.copy(), x.copy()
    far[0], farther[0] = 1e9, 1e38
    np.testing.assert_allclose(tilefold.geomedian(farther, 0, 1), tilefold.geomedian(far, 0, 1), atol=1e-5)


def test_an_observation_with_a_gap_is_left_out():
    x = samples.values("f4", (9, 3, 70), nan_share=0.1)
    where = np.random.default_rng(1).random(x.shape) < 0.9
    where[:, 1, 5] = False
    centres = tilefold.geomedian(x, 0, 1, where=where)
    values, indices = tilefold.medoid(x, 0, 1, where=where, fill_value=-9)
    assert np.isnan(centres[:, 5]).all() and (values[:, 5] == -9).all() and indices[5] == -1
    for pixel in (0, 33, 69):
        (kept,) = np.nonzero((where & (x == x))[..., pixel].all(axis=1))
        assert_same_bits(centres[:, pixel], tilefold.geomedian(x[kept, :, pixel], 0, 1))
        assert indices[pixel] == kept[tilefold.medoid(x[kept, :, pixel], 0, 1).indices]
    masked = tilefold.geomedian(np.ma.array(x, mask=~where), 0, 1)
    assert masked.mask[:, 5].all()
    np.testing.assert_array_equal(masked.filled(np.nan), centres)


@pytest.mark.parametrize("layout", samples.LAYOUTS)
def test_any_layout_and_order_of_axes(layout):
    x = samples.laid_out(samples.values("u2", (7, 5, 3, 19)), layout)
    plain = np.array(x, "u2", order="C")
    for function in (tilefold.geomedian, lambda *arguments: tilefold.medoid(*arguments).values):
        expected = function(plain, 0, 2)
        assert_same_bits(function(x, 0, 2), expected)
        assert_same_bits(function(x.transpose(2, 1, 3, 0), -1, 0), expected.transpose(1, 0, 2))


def test_more_observations_than_the_scratch_holds():
    points = np.random.default_rng(0).standard_normal((110_000, 3, 2))
    centres = tilefold.geomedian(points, 0, 1)
    apart = points - centres
    pull = (apart / np.linalg.norm(apart, axis=1, keepdims=True)).mean(axis=0)
    assert abs(pull).max() < 2e-7


def test_every_front():
    x = samples.values("u2", (7, 3, 4, 5))
    where = np.random.default_rng(0).random((7, 1, 4, 5)) < 0.8
    centres = tilefold.geomedian(x, 0, 1, where=where)
    medoids = tilefold.medoid(x, 0, 1, where=where)
    labelled = xr.DataArray(x, {"band": ["r", "g", "b"]}, ("time", "band", "y", "x"))
    clear = xr.DataArray(where[:, 0], dims=("time", "y", "x"))
    for given, mask in [(list(x), where), (da.from_array(x, 2), where), (torch.from_numpy(x), torch.from_numpy(where))]:
        np.testing.assert_array_equal(tilefold.geomedian(given, 0, 1, where=mask), centres)
        for found, expected in zip(tilefold.medoid(given, 0, 1, where=mask), medoids, strict=True):
            np.testing.assert_array_equal(found, expected)
    for given in (labelled, labelled.chunk(2)):
        xr.testing.assert_identical(tx.geomedian(given, "time", "band", where=clear), labelled[0].copy(data=centres))
        values, indices = tx.medoid(given, "time", "band", where=clear)
        xr.testing.assert_identical(values, labelled[0].copy(data=medoids.values))
        xr.testing.assert_identical(indices, xr.DataArray(medoids.indices, dims=("y", "x")))


def test_what_has_no_answer():
    assert np.isnan(tilefold.geomedian([[1, 2, 3], [4, np.inf, 6], [0, 0, 0]], 0, 1)).all()
    assert np.isnan(tilefold.geomedian(np.ones((0, 3)), 0, 1)).all()
    with pytest.raises(ValueError, match="both axis 1"):
        tilefold.geomedian(np.ones((4, 3)), 1, -1)
    with pytest.raises(ValueError, match="fill_value"):
        tilefold.medoid(np.ones((4, 3), "u2"), 0, 1, where=False)
    with pytest.raises(ValueError, match="2\\*\\*53"):
        tilefold.medoid(np.full((4, 3), 2**60), 0, 1)
    with pytest.raises(RuntimeError, match="no gradient"):
        tilefold.geomedian(torch.ones(4, 3, requires_grad=True), 0, 1)
