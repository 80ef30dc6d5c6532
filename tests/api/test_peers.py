"""Agreement with ONNX's own cases, with PyTorch, and with NumPy on real measurements."""

import importlib
import warnings
from pathlib import Path

import h5py
import iris_sample_data
import numpy as np
import onnx
import pytest
import torch
from onnx.backend.test.case import node as onnx_cases

import samples
import tilefold
from reference import BF16, FLOATS, MODES, assert_same_bits, check_median, check_median_dim, check_reduce

ONNX_MODES = dict(zip(["Mean", "Max", "Min", "Prod", "Sum", "SumSquare", "L1", "L2"], MODES, strict=True))


@pytest.mark.parametrize(("operator", "mode"), ONNX_MODES.items())
def test_onnx_reduce_cases(operator, mode):
    # Importing one operator's module registers its cases; `collect_testcases` would run those of every operator.
    with warnings.catch_warnings(action="ignore"):
        importlib.import_module(f"{onnx_cases.__name__}.reduce{operator.lower()}")
    graphs = [(case, case.model.graph.node) for case in onnx_cases._NodeTestCases]
    cases = [(case, nodes[0]) for case, nodes in graphs if [n.op_type for n in nodes] == [f"Reduce{operator}"]]
    assert len(cases) >= 8
    for case, node in cases:
        options = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        (x, *axes), (expected,) = case.data_sets[0]
        axis = tuple(axes[0] if axes else options.get("axes", ()))
        if not axis and not options.get("noop_with_empty_axes"):
            axis = None
        extra = {}
        if mode in ("max", "min") and not x.size:  # ONNX defines these; tilefold asks for `initial`
            extra["initial"] = (False, True)[mode == "min"] if x.dtype == bool else (-np.inf, np.inf)[mode == "min"]
        result = getattr(tilefold, mode)(x, axis, keepdims=options.get("keepdims", 1), **extra)
        np.testing.assert_allclose(result, expected, rtol=1e-6, err_msg=case.name, strict=True)


@pytest.mark.parametrize("dtype", [*FLOATS, *map(np.dtype, ["u1", "i1", "i2", "i4", "i8"])], ids=str)
@pytest.mark.parametrize("pattern", ["random", "few values"])
def test_pytorch_values_and_indices(dtype, pattern):
    for shape in ((9, 200), (300, 7, 4), (2, 300_001)):
        x = samples.values(dtype, shape, pattern, nan_share=0.1)
        tensor = torch.from_numpy(x.view("i2")).view(torch.bfloat16) if dtype == BF16 else torch.from_numpy(x)
        for dim in range(x.ndim):
            for ours, theirs in ((tilefold.nanmedian_dim, torch.nanmedian), (tilefold.median_dim, torch.median)):
                (values, indices), expected = ours(x, dim), theirs(tensor, dim)
                with np.errstate(invalid="ignore"):
                    np.testing.assert_array_equal(values.astype("f8"), expected.values.double().numpy())
                # PyTorch leaves the index of an all-NaN slice open.
                defined = ~expected.values.isnan().numpy() | (ours is tilefold.median_dim)
                np.testing.assert_array_equal(indices[defined], expected.indices.numpy()[defined])


@pytest.fixture(scope="module")
def sea_temperatures():
    """The Met Office's OSTIA monthly analysis, in kelvin, by month, latitude and longitude. Land is NaN."""
    with h5py.File(Path(iris_sample_data.path, "ostia_monthly.nc")) as file:
        variable = file["surface_temperature"]
        return np.where(variable[...] == variable.attrs["_FillValue"], np.nan, variable[...])


@pytest.mark.parametrize("axes", [(0,), (2,), (1, 2), (0, 1, 2)], ids=str)
def test_sea_surface_temperatures(sea_temperatures, axes):
    x = sea_temperatures
    assert x.dtype == np.float32 and 0.1 < np.isnan(x).mean() < 0.5
    check_median(x, axes)
    check_median_dim(x, axes[0])
    check_reduce(x, "mean", axes, skipna=True)
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_array_equal(tilefold.nanmedian(x, axes), np.nanmedian(x, axes))
        np.testing.assert_array_equal(tilefold.max(x, axes, skipna=True), np.nanmax(x, axes))
    assert_same_bits(np.asarray(tilefold.nanmedian(x.astype(">f4"), axes)), np.asarray(tilefold.nanmedian(x, axes)))
