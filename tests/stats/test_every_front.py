"""Every declared statistic, on every front, against the exact reference."""

import pickle

import dask.array as da
import numpy as np
import pytest
import torch
import xarray as xr

import samples
import tilefold
import tilefold.xarray
from table import OPTIONS, RULES, options_of
from tilefold.cli import main
from tilefold.stats import STATISTICS

DIMS = ("time", "y", "x")


def weights_for(statistic, x):
    """Along the last axis."""
    return {"weights": np.arange(1, np.shape(x[0])[-1] + 1)} if statistic.takes_weights else {}


def call(statistic, x, axis, where, module=tilefold):
    keyword = "dim" if statistic.takes_dim or module is tilefold.xarray else "axis"
    weights = weights_for(statistic, x)
    if weights and module is tilefold.xarray:
        weights["weights"] = xr.DataArray(weights["weights"], dims=DIMS[-1])
    options = options_of(statistic)
    if module is tilefold.xarray:  # It skips NaN by default, where the reference does not.
        options.setdefault("skipna", statistic.fixed.get("skipna", False))
    found = getattr(module, statistic.name)(x, **{keyword: axis}, where=where, **weights, **options)
    return list(found) if statistic.result_tuple else [found]


def of_frames(statistic, x, axis, where):
    return call(statistic, [frame.copy() for frame in x], axis, where)


def of_dask(statistic, x, axis, where):
    lazy = call(statistic, da.from_array(x, (9, 2, 50)), axis, where)
    found = [part.compute() for part in lazy]
    assert [(part.shape, part.dtype) for part in lazy] == [(part.shape, part.dtype) for part in found]
    return found


def of_tensors(statistic, x, axis, where):
    mask = None if where is None else torch.from_numpy(where)
    return [found.numpy() for found in call(statistic, torch.from_numpy(x), axis, mask)]


def of_xarray(statistic, x, axis, where):
    mask = None if where is None else xr.DataArray(where, dims=DIMS).T
    results = call(statistic, xr.DataArray(x, dims=DIMS), DIMS[axis], mask, tilefold.xarray)
    assert all((DIMS[axis] in result.dims) == statistic.leading_replaces_dim for result in results)
    return [result.values for result in results]


def of_files(statistic, x, axis, where):
    np.save("x.npy", x)
    words = [statistic.name.replace("_", "-"), "x.npy", "--axis", str(axis), "-o", "0.npy"]
    for name, value in options_of(statistic).items():
        words += [f"--{name}" if value else f"--no-{name}"] if isinstance(value, bool) else [f"--{name}", str(value)]
    for name, weights in weights_for(statistic, x).items():
        np.save("weights.npy", weights)
        words += [f"--{name}", "weights.npy"]
    for number, output in enumerate(statistic.outputs[1:], 1):
        words += [f"--{output.name}", f"{number}.npy"]
    assert main(words) == 0
    return [np.load(f"{number}.npy") for number in range(len(statistic.outputs))]


def of_files_in_blocks(statistic, x, axis, where):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tilefold.cli.steps.BLOCK_BYTES", 1500)
        return of_files(statistic, x, axis, where)


MASKING = [call, of_frames, of_dask, of_tensors, of_xarray]
every_statistic = pytest.mark.parametrize("statistic", STATISTICS.values(), ids=str)


@every_statistic
@pytest.mark.parametrize("front", [*MASKING, of_files, of_files_in_blocks])
def test_against_the_reference(statistic, front, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    visible = np.random.default_rng(0).random((24, 3, 70)) < 0.7
    for dtype, axis, where in [("f4", 0, None), ("f8", 2, visible), ("i2", 0, visible)]:
        x, where = samples.values(dtype, visible.shape, nan_share=0.01), where if front in MASKING else None
        if dtype == "f8":  # a slice that is all NaN, and one that is all hidden
            x[0, 0], visible[0, 1] = np.nan, False
        if dtype == "i2" and statistic.name == "prod":  # a larger product is refused
            x = x % 3 + 1
        found = front(statistic, x, axis, where)
        RULES[statistic.name](
            found if statistic.result_tuple else found[0],
            x,
            axis,
            where,
            **options_of(statistic),
            **weights_for(statistic, x),
        )


@every_statistic
def test_gradient_is_right_or_refused(statistic):
    x = torch.from_numpy(samples.values("f8", (3, 7))).requires_grad_()
    where = torch.tensor([True, True, False, True, True, False, True])
    if statistic.is_discrete:
        assert not call(statistic, x, 1, where)[0].requires_grad
    elif statistic.gradient is None:
        with pytest.raises(RuntimeError, match=f"{statistic} has no gradient"):
            call(statistic, x, 1, where)
    else:
        for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
            assert check(lambda x: call(statistic, x, 1, where)[0], x)


@every_statistic
def test_is_public_and_can_be_pickled(statistic):
    for module in (tilefold, tilefold.xarray):
        function = getattr(module, statistic.name)
        assert statistic.name in module.__all__ and pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("statistic", [one for one in STATISTICS.values() if one.takes("fill_value")], ids=str)
@pytest.mark.parametrize("front", MASKING)
def test_fill_value_stands_for_nothing(statistic, front, monkeypatch):
    x, where = samples.values("i2", (24, 3, 70)), np.ones((24, 3, 70), bool)
    plain = front(statistic, x, 2, where)
    where[5, 1] = False
    monkeypatch.setitem(OPTIONS, "fill_value", 999)
    filled = front(statistic, x, 2, where)
    plain[0][np.s_[5, 1] if statistic.leading_replaces_dim else np.s_[..., 5, 1]] = 999
    np.testing.assert_array_equal(filled[0], plain[0])
