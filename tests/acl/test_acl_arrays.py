import threading

import numpy as np
import pytest

import samples
import tilefold
from reference import BF16, assert_same_bits
from tilefold import acl
from tilefold.chips import platforms

X = samples.values("f4", (3, 4, 5), nan_share=0.2)


@pytest.fixture(autouse=True)
def default_platform(monkeypatch):
    monkeypatch.delenv("TILEFOLD_PLATFORM", raising=False)


def outputs(shape=(3, 5), dtype="f4"):
    return np.zeros(shape, dtype), np.zeros(shape, "i8")


def launch(planned, stream=None, operator=acl.aclnnNanMedianDim):
    status, size, executor = planned
    assert status == acl.ACLNN_SUCCESS, acl.aclGetRecentErrMsg()
    return operator(np.empty(size, "u1") if size else None, size, executor, stream)


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("shape", [(), (7,), (0, 3), (2, 1, 2, 1, 2, 1, 2, 3)])
def test_ranks_with_strided_tensors(shape, keep):
    x = samples.laid_out(samples.values("f4", shape, "few values", 0.2), "reversed")
    expected = tilefold.nanmedian_dim(x, -1, keep)
    values, indices = (samples.laid_out(out, "every other") for out in outputs(expected.values.shape))
    assert launch(acl.aclnnNanMedianDimGetWorkspaceSize(x, -1, keep, values, indices)) == 0
    assert_same_bits(values, np.asarray(expected.values))
    assert_same_bits(indices, np.asarray(expected.indices))


def test_siblings():
    x, (values, indices), one = np.array([[8, np.nan, 1], [4, 2, np.nan]], "f4").T, outputs(3), np.zeros((1, 1), "f4")
    launch(acl.aclnnMedianDimGetWorkspaceSize(x, 1, False, values, indices), None, acl.aclnnMedianDim)
    np.testing.assert_array_equal([values, indices], [[4, np.nan, np.nan], [1, 0, 1]])
    launch(acl.aclnnNanMedianGetWorkspaceSize(x, one), None, acl.aclnnNanMedian)
    assert one == 2
    for source in (x, x[:0]):
        one[...] = 0
        launch(acl.aclnnMedianGetWorkspaceSize(source, one), None, acl.aclnnMedian)
        assert np.isnan(one)
    assert acl.aclnnMedianGetWorkspaceSize(np.empty(0, "i4"), np.empty(1, "i4"))[0] == 161002
    assert acl.aclnnMedianGetWorkspaceSize(x, values)[0] == 161002


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"self": None}, 161001, "self is a null pointer"),
        ({"self": X.tolist()}, 161002, "NumPy array"),
        ({"self": np.ma.array(X)}, 161002, "plain"),
        ({"self": X[:, :0]}, 161002, "length 0"),
        ({"self": np.zeros((1,) * 9, "f4")}, 161002, "9 dimensions"),
        ({"self": np.zeros(X.shape)}, 161002, "float64"),
        ({"dim": 3}, 161002, "from -3 to 2"),
        ({"dim": 1.0}, 161002, "integer"),
        ({"keepDim": True}, 161002, "(3, 1, 5)"),
        ({"valuesOut": np.zeros((3, 5), "f2")}, 161002, "must be float32"),
        ({"valuesOut": np.broadcast_to(np.float32(0), (3, 5))}, 161002, "read-only"),
        ({"indicesOut": np.zeros((3, 5), "i4")}, 161002, "must be int64"),
        ({"platform": "ascend310p3"}, 161002, "Ascend310P3 (Atlas inference) is not a supported"),
        ({"platform": "950"}, 161002, "not a supported"),
        ({"platform": "MT7004"}, 161002, "is a DSP"),
        ({"platform": "A4"}, 161002, "unknown platform"),
    ],
)
def test_phase_one_refuses(change, status, words):
    arguments = dict(zip(("self", "dim", "keepDim", "valuesOut", "indicesOut"), (X, 1, False, *outputs()), strict=True))
    assert acl.aclnnNanMedianDimGetWorkspaceSize(**arguments | change) == (status, 0, None)
    assert words in acl.aclGetRecentErrMsg()


@pytest.mark.parametrize(
    ("platform", "length", "status"),
    [("", 2, 0), ("a3", 2, 0), ("Ascend910B", 2, 161002), ("Ascend910B4", 1, 161002), ("Ascend910_9382", 1, 161002)],
)
def test_bfloat16_by_product(platform, length, status, monkeypatch):
    monkeypatch.setenv("TILEFOLD_PLATFORM", platform)
    assert acl.aclnnNanMedianDimGetWorkspaceSize(np.ones((3, length), BF16), 1, False, *outputs(3, BF16))[0] == status


@pytest.mark.parametrize(("dtype", "limit"), [("i8", 150_000_000), ("u1", 725_000_000)])
def test_size_limits_warn(dtype, limit):
    x = np.broadcast_to(np.zeros((), dtype), limit + 1)
    assert acl.aclnnNanMedianDimGetWorkspaceSize(x[1:], 0, False, *outputs((), dtype))[0] == 0
    with pytest.warns(acl.AclWarning, match=str(limit)):
        assert acl.aclnnNanMedianDimGetWorkspaceSize(x, 0, False, *outputs((), dtype))[0] == 0


def test_strict_raises_the_warning(monkeypatch):
    monkeypatch.setenv("TILEFOLD_STRICT", "1")
    x = np.broadcast_to(np.int64(0), 150_000_001)
    assert acl.aclnnMedianGetWorkspaceSize(x[1:], np.empty(1, "i8"))[0] == 0
    with pytest.raises(acl.AclWarning, match="aclnnMedian: self has 150000001"):
        acl.aclnnMedianGetWorkspaceSize(x, np.empty(1, "i8"))


@pytest.mark.parametrize(
    ("spelt", "name", "series"),
    [
        ("ascend910b2c", "Ascend910B2C", "A2"),
        ("Ascend910B4-1", "Ascend910B4-1", "A2"),
        ("ASCEND910PROA", "Ascend910ProA", "Atlas training"),
        ("Ascend910PremiumA", "Ascend910PremiumA", "Atlas training"),
        ("Atlas 800I  A2", "Ascend910B1", "A2"),
        ("A200I A2 Box", "Ascend910B1", "A2"),
        ("Atlas A2 训练系列产品/Atlas 800I A2 推理产品/A200I A2 Box 异构组件", "Ascend910B1", "A2"),
        ("Atlas A3 inference series", "Ascend910_9391", "A3"),
        ("Atlas 训练系列产品", "Ascend910A", "Atlas training"),
        ("Atlas 推理系列产品", "Ascend310P1", "Atlas inference"),
        ("Atlas 200I/500 A2 推理产品", "Ascend310B1", "Atlas 200I/500 A2 inference"),
        ("Ascend 950PR&950DT系列产品", "Ascend950", "950"),
        ("Ascend 910B2C", "Ascend910B2C", "A2"),
    ],
)
def test_product_names(spelt, name, series):
    assert platforms.choose(spelt)[:2] == platforms.choose(name)[:2] == (name, series)


@pytest.mark.parametrize("spelt", ["Atlas", "Atlas A4", "Atlas A2/Atlas A3", "Ascend910ProC", "Ascend910B3C"])
def test_names_of_no_one_product(spelt):
    assert platforms.find(spelt) is None


def test_phase_two_refuses_and_keeps_the_executor():
    values, indices = outputs()
    _, size, executor = acl.aclnnNanMedianDimGetWorkspaceSize(X, 1, False, values, indices)
    room = np.empty(size, "u1")
    assert acl.aclnnNanMedianDim(None, size, executor, None) == acl.ACLNN_ERR_PARAM_NULLPTR
    assert acl.aclnnNanMedianDim(room, size, None, None) == acl.ACLNN_ERR_PARAM_NULLPTR
    assert acl.aclnnMedianDim(room, size, executor, None) == acl.ACLNN_ERR_PARAM_INVALID
    for bad in [(room, size - 1, executor, None), (room[1:], size, executor, None), (room, size, executor, 5)]:
        assert acl.aclnnNanMedianDim(*bad) == acl.ACLNN_ERR_PARAM_INVALID
    assert not values.any()
    assert acl.aclnnNanMedianDim(bytearray(size), size, executor, None) == 0
    assert acl.aclnnNanMedianDim(room, size, executor, None) == 161002 and "consumed" in acl.aclGetRecentErrMsg()


def test_a_stream_is_asynchronous_and_ordered():
    stream, gate = acl.Stream(), threading.Event()
    stream._queue.submit("gate", gate.wait)
    first, second = outputs(), outputs(5)
    try:
        assert launch(acl.aclnnNanMedianDimGetWorkspaceSize(X, 1, False, *first), stream) == 0
        assert launch(acl.aclnnNanMedianDimGetWorkspaceSize(first[0], 0, False, *second), stream) == 0
        assert not first[0].any()
    finally:
        gate.set()
    assert stream.synchronize() == 0
    assert_same_bits(second[0], tilefold.nanmedian_dim(tilefold.nanmedian_dim(X, 1).values, 0).values)


@pytest.mark.parametrize("other", [None, acl.Stream()])
def test_unordered_use_is_refused_even_when_the_work_is_done(other):
    stream, first = acl.Stream(), outputs()
    launch(acl.aclnnNanMedianDimGetWorkspaceSize(X, 1, False, *first), stream)
    stream._queue.submit("nothing", int).reached.result()
    assert launch(acl.aclnnNanMedianDimGetWorkspaceSize(X, 1, False, *outputs()), other) == 0
    planned = acl.aclnnNanMedianDimGetWorkspaceSize(first[0], 0, False, *outputs(5))
    assert launch(planned, other) == acl.ACLNN_ERR_RUNTIME_ERROR and "still in use" in acl.aclGetRecentErrMsg()
    stream.synchronize()
    assert launch(planned, other) == 0


def test_an_internal_failure_never_reads_as_success(monkeypatch):
    monkeypatch.setattr("tilefold.cpu.runtime.pool.Job.run", lambda *_: 1 / 0)
    assert launch(acl.aclnnNanMedianDimGetWorkspaceSize(X, 1, False, *outputs())) == acl.ACLNN_ERR_INNER
    stream = acl.Stream()
    assert launch(acl.aclnnNanMedianDimGetWorkspaceSize(X, 1, False, *outputs()), stream) == 0
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        stream.synchronize()
    assert stream.synchronize() == 0
