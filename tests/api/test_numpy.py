import inspect
import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import samples
import tilefold.numpy
from numpys_own_tests import NAMES
from spied_numpy import SpiedNumpy, reason_for_numpy

# NumPy's tests that may fail with our functions, each with its reason. Of NumPy 2.4's, none does.
KNOWN_FAILURES = {}


@pytest.fixture
def tnp():
    """After the test, checks that NumPy served exactly the calls that it has a reason to."""
    spied = SpiedNumpy()
    yield spied
    assert spied.calls
    for call in spied.calls:
        assert call.by_engine == (reason_for_numpy(call) is None), call


def test_numpys_own_tests(run_python, tmp_path):
    path = tmp_path / "report.json"
    run_python(f"""
        import sys
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        import numpys_own_tests
        numpys_own_tests.main({str(path)!r})
    """)
    report = json.loads(path.read_text())
    assert {test: why for test, why in report["failed"].items() if test not in KNOWN_FAILURES} == {}
    assert report["by_numpy_for_no_reason"] == []
    assert report["passed"] > 500
    assert report["by_engine"].keys() == set(NAMES)


def outcome(function, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = function(*arguments, **keywords)
        except (ValueError, TypeError, IndexError, ZeroDivisionError) as error:
            found = type(error)
    return found, {str(warning.message).rstrip(".") for warning in caught}


@pytest.mark.parametrize("name", tilefold.numpy.__all__)
@pytest.mark.parametrize("dtype", ["f4", "i2", "c8"])
def test_is_numpys(name, dtype, tnp):
    ours, theirs = getattr(tnp, name), getattr(np, name)
    assert inspect.signature(ours) == inspect.signature(theirs)
    x = (3 * samples.values("f8", (4, 5))).astype(dtype)
    gappy = np.where([0, 0, 0, 0, 1], np.float32("nan"), x).astype("f4") if dtype == "f4" else x
    q = [[0.2, 0.9]] * name.endswith("ile")
    for a, options in [
        (x, {}),
        (x, {"axis": 1, "keepdims": True}),
        (gappy, {"axis": 0}),
        (x[:0], {}),
        (x, {"axis": 7}),
    ]:
        (found, warned), (expected, should_warn) = (outcome(f, a, *q, **options) for f in (ours, theirs))
        assert type(found) is type(expected) and warned == should_warn
        if isinstance(expected, type):
            assert found is expected
        else:
            np.testing.assert_allclose(found, expected, 1e-5, strict=True)


def test_the_engine_does_the_work(tnp):
    x, out = np.full((400_000, 2), 287.3, "f4"), np.empty(2, "f4")
    assert np.mean(x, 0)[0] != x[0, 0]
    assert tnp.mean(x, 0, out=out) is out and (out == x[0]).all()
    assert (tnp.average(x, 0, np.ones(len(x), "f4")) == x[0]).all() and not tnp.nanstd(x, 0).any()
    assert tnp.quantile([1e308, -1e308], 0.5) == 0


def test_weights_that_sum_to_nothing(tnp):
    with pytest.raises(ZeroDivisionError):
        tnp.average([1, 2], weights=[1, -1])
