"""Where weights lie, and what the smallest and largest of them do."""

import itertools
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import torch

import tilefold
import tilefold.numpy as tnp
import tilefold.torch

CUBE = np.random.default_rng(0).normal(size=(3, 3, 3))
FRONTS = {
    "array": tilefold.average,
    "lazy": lambda x, weights, axis: tilefold.average(da.from_array(x, 2), weights, axis).compute(),
    "tensor": lambda x, weights, axis: tilefold.average(torch.from_numpy(x), torch.from_numpy(weights), axis).numpy(),
}


@pytest.mark.parametrize("front", FRONTS)
@pytest.mark.parametrize("axis", [0, 1, -3, (0, 1), (2, 0), (2, 1), (1, 0, 2)], ids=str)
def test_weights_of_the_reduced_shape_lie_along_those_axes(front, axis):
    for x in (CUBE, np.random.default_rng(1).normal(size=(2, 4, 5))):
        weights = np.random.default_rng(2).random(np.take(x.shape, np.atleast_1d(axis)))
        np.testing.assert_allclose(FRONTS[front](x, weights, axis), np.average(x, axis, weights))


def test_other_weights_broadcast():
    x = np.arange(6.0).reshape(2, 3)
    assert tilefold.average(x, [1, 2, 3], 0).tolist() == [1.5, 2.5, 3.5]
    assert tilefold.average(x, [[1], [3]], 0).tolist() == [2.25, 3.25, 4.25]
    assert tilefold.average(x, [0, 0, 1]) == 3.5


def test_frames_masked_weights_and_labels_follow_the_axis():
    frames = [np.full((9, 3, 3), float(level)) for level in (1, 2, 8)]
    assert (tilefold.average(frames, np.ma.array([1, 3, 5], mask=[0, 0, 1]), 0) == 1.75).all()
    table = pd.DataFrame([[1.0, 2], [5, 6]], index=["p", "q"], columns=["a", "b"])
    assert tilefold.average(table, pd.Series([3, 1], table.index), 0).tolist() == [2, 3]
    with pytest.raises(ValueError, match="other labels"):
        tilefold.average(table, pd.Series([3, 1], table.columns), 0)


@pytest.mark.parametrize("axes", [[0], [2, 0]], ids=str)
def test_gradients_and_batches_follow_the_axis(axes):
    x = torch.tensor(CUBE, requires_grad=True)
    weights = torch.rand([3] * len(axes), dtype=torch.float64).add(1).requires_grad_()
    assert torch.autograd.gradcheck(lambda x, weights: torch.ops.tilefold.average(x, weights, axes), (x, weights))
    batch = torch.stack([weights, weights.flip(0)]).detach()
    found = torch.vmap(lambda weights: tilefold.average(x.detach(), weights, axes))(batch)
    np.testing.assert_allclose(found, [np.average(CUBE, tuple(axes), own.numpy()) for own in batch])


@pytest.mark.parametrize("front", FRONTS)
def test_a_weight_of_zero_hides_its_element(front):
    x = np.array([[np.inf, 6, 2], [np.nan, -1, 3]])
    assert FRONTS[front](x, np.array([-0.0, 1, 1]), 1).tolist() == [4, 1]


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: da.from_array(x, 1)])
def test_weights_that_are_all_zero_leave_nothing(wrap):
    x, weights = wrap(np.ones((2, 2))), [[0, 0], [0, 1]]
    assert np.asarray(tilefold.average(x, weights, 1, fill_value=-1)).tolist() == [-1, 1]
    with pytest.raises(ValueError, match="nothing is left"):
        np.asarray(tilefold.average(x, weights, 1, dtype="i4"))


def test_numpys_front_keeps_numpys_answer_for_a_weight_of_zero():
    with np.errstate(invalid="ignore"):
        assert np.isnan(tnp.average([np.inf, 6, 2], weights=[0, 1, 1]))


def test_no_size_of_weight_or_element_spoils_the_average():
    sizes = [5e-324, 1e-310, 1e-200, 1e-20, 1.0, 1e200, 1.7e308]
    cases = np.array(list(itertools.product(sizes, repeat=4)))
    x, weights = cases[:, :2], cases[:, 2:]
    for own, shares, found in zip(x, weights, tilefold.average(x, weights, 1), strict=True):
        true = sum(Fraction(a) * Fraction(b) for a, b in zip(own, shares, strict=True)) / sum(map(Fraction, shares))
        assert found == pytest.approx(float(true), rel=1e-13, abs=1e-323), (own, shares)
    x[:, 0] = -np.inf
    assert (tilefold.average(x, weights, 1) == -np.inf).all()


@pytest.mark.parametrize(
    ("statistic", "expected"),
    [
        (tilefold.l2norm, [0.5, -0.5] * 2),
        (lambda x: tilefold.std(x, ddof=1), [12**-0.5, -(12**-0.5)] * 2),
        (lambda x: tilefold.average(x, x.detach().abs()), [0.25] * 4),
    ],
)
@pytest.mark.parametrize("size", [1.7e308, 5e-324 * 3])
def test_gradients_at_the_ends_of_the_range(statistic, expected, size):
    x = torch.tensor([size, -size] * 2, dtype=torch.float64, requires_grad=True)
    np.testing.assert_allclose(torch.autograd.grad(statistic(x), x)[0], expected)
