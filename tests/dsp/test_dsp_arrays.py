import dataclasses
import itertools
import pickle

import numpy as np
import pytest

import samples
import tilefold
from reference import assert_same_bits
from tilefold import dsp

X = samples.values("f4", (2, 3, 4))


def working():
    return np.empty(1000, "u1"), np.empty(1000, "u1")


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (4, 1, 4, 2)])
def test_axes_in_every_order(shape):
    x = samples.values("f4", shape)
    for axes in (axes for count in (1, 2, 3, 4) for axes in itertools.permutations(range(4), count)):
        expected = np.sqrt((x.astype("f8") ** 2).sum(axes)).astype("f4")
        out = np.empty_like(expected)
        dsp.fp_reduce_s(x, out, dsp.pack_parameter(shape, axes, "l2norm"), 0b1111)
        np.testing.assert_allclose(out, expected, rtol=2**-23)


def test_steps_that_match_no_shape_are_still_followed():
    x, out = np.arange(120, dtype="f4") % 7, np.empty(12, "f4")
    param = dsp.ReduceParameter(None, [4, 3], [6, 4], [5, 2], 120, 2, 5)
    dsp.fp_reduce_s(x, out, param, 1)
    assert_same_bits(out, (x**2).reshape(4, 5, 6).sum(1).reshape(3, 2, 4).sum(1).ravel())


def test_packing():
    assert dsp.pack_parameter((2, 3, 4), (-1, 0), "max") == dsp.ReduceParameter(
        None, [6, 1], [1, 3], [4, 2], 24, 2, 1, 3
    )
    for shape, axes in [((2, 0), 0), ((2, 3), ()), ((2, 3), (1, 1)), ((2, 3), 2)]:
        with pytest.raises(ValueError):
            dsp.pack_parameter(shape, axes, 0)


@pytest.mark.parametrize(
    ("function", "values", "source", "result", "mode", "expected"),
    [
        ("i8", [100, 100, -50, 100], "i1", "i1", "sum", 127),
        ("i8", [100, 100, -100, -90], "i1", "i1", "sum", 10),
        ("i16", [2048, 1, 1, 1], "i2", "f2", "sum", 2052),
        ("i16", [2048, 1, 1, 1], "i2", "i2", "sum", 2051),
        ("i32", [0, 1, 0, 2], "i4", "f4", "mean", 0.75),
        ("hp", [300, 400, 0, 0], "f2", "f2", "l2norm", 500),
        ("dp", [1e300, 1e300, 1e-300, 1e-300], "f8", "f8", "prod", 1),
    ],
)
def test_a_result_is_converted_once(function, values, source, result, mode, expected):
    x, param = np.array(values, source), dsp.pack_parameter((2, 2), (1, 0), mode)
    shared, private = np.zeros(2, result), np.zeros(2, result)
    getattr(dsp, f"{function}_reduce_s")(x, shared, dataclasses.replace(param, output_num_=-9), 0b11)
    getattr(dsp, f"{function}_reduce_p")(x, private, *working(), param, 0b100)
    assert shared.tolist() == private.tolist() == [pytest.approx(expected, rel=1e-15), 0]


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"mode_": 8}, dsp.DspError, "unknown mode 8"),
        ({"num_axes_": 3}, dsp.DspError, "has 2 entries"),
        ({"total_num_": 23}, dsp.DspError, "contradict"),
        ({"output_num_": 4}, dsp.DspError, "output_num_ is 4"),
        ({"axis_sizes_": None}, dsp.DspError, "axis_sizes_ is a null pointer"),
        ({"axis_sizes_": [2.0, 4]}, TypeError, "integer"),
        ({"data_buffers_": [np.empty(11, "f4")]}, dsp.DspError, r"data_buffers_\[0\] holds 44 bytes"),
        ({"core_mask": 0}, dsp.DspError, "core_mask is 0b0"),
        ({"core_mask": 3}, dsp.DspError, "one core only"),
        ({"core_mask": 16, "platform": "mt7004"}, dsp.DspError, "MT7004 has 4 cores"),
        ({"platform": "A2"}, dsp.DspError, "not a DSP"),
        ({"src_data": X[:1]}, dsp.DspError, "holds 12 elements"),
        ({"src_data": X.astype("f8")}, TypeError, "float64"),
        ({"src_data": np.ma.array(X)}, TypeError, "plain"),
        ({"dst_data": np.zeros((2, 3), "f4").T}, dsp.DspError, "contiguous"),
        ({"dst_data": np.broadcast_to(np.float32(0), 3)}, dsp.DspError, "read-only"),
        ({"tmp_dst_data": None}, dsp.DspError, "null pointer"),
        ({"param": None}, dsp.DspError, "null pointer"),
    ],
)
def test_misuse_writes_nothing(change, error, words):
    param, out = dsp.pack_parameter(X.shape, (0, 2), "sum"), np.zeros(3, "f4")
    param = dataclasses.replace(param, **{name: value for name, value in change.items() if name.endswith("_")})
    arguments = dict(zip(("tmp_src_data", "tmp_dst_data"), working(), strict=True))
    arguments |= {"src_data": X, "dst_data": out, "param": param, "core_mask": 1}
    with pytest.raises(error, match=f"fp_reduce_p: .*{words}"):
        dsp.fp_reduce_p(**arguments | {name: value for name, value in change.items() if not name.endswith("_")})
    assert not out.any()


@pytest.mark.parametrize(("platform", "prefix"), [("FT78NE", "hp"), ("MT7004", "i8"), ("MT7004", "dp")])
def test_a_type_that_the_platform_lacks(platform, prefix):
    with pytest.raises(dsp.DspError, match=f"{platform} does not support"):
        getattr(dsp, f"{prefix}_reduce_s")(X, X, dsp.pack_parameter(X.shape, 0, 0), 1, platform=platform)


def test_risks_warn_and_give_the_right_answer():
    param, out = dsp.pack_parameter(X.shape, None, "max"), np.empty(1, "f4")
    param.data_buffers_ = [np.empty(12, "f4")] * 2
    dsp.fp_reduce_s(X, out, param, 1)
    with pytest.warns(dsp.DspWarning, match="race") as caught:
        dsp.fp_reduce_s(X, out, param, 3)
    assert caught[0].filename == __file__
    x = X.copy()
    with pytest.warns(dsp.DspWarning, match="src_data overlaps"):
        dsp.fp_reduce_s(x, x, param, 1)
    assert out[0] == x[0, 0, 0] == tilefold.max(X)


def test_functions_can_be_pickled():
    assert all(pickle.loads(pickle.dumps(getattr(dsp, name))) is getattr(dsp, name) for name in dsp.__all__)
