import inspect
import warnings

import numpy as np
import pytest

import samples
import tilefold.numpy as tnp

# Runs NumPy's own tests with our functions in the place of its, and prints how many passed and failed.
NUMPYS_TESTS = """
    import types, numpy, pytest, tilefold.numpy as tnp
    from numpy.lib.tests import test_function_base, test_nanfunctions

    class Ours(types.ModuleType):
        def __getattr__(self, name):
            is_ours = name.removeprefix("nan") in ("median", "quantile", "percentile")
            return getattr(tnp if is_ours else numpy, name)

    class Tally:
        outcomes = []
        def pytest_runtest_logreport(self, report):
            self.outcomes += [report.outcome] * (report.when == "call")

    modules = test_function_base, test_nanfunctions
    for module in modules:
        module.np = Ours("numpy")
    choice = "(median or quantile or percentile) and not Signatures"
    options = ["-q", "--tb=no", "-c", "/dev/null", "--noconftest", "-p", "no:cacheprovider", "-k", choice]
    pytest.main([*options, *(module.__file__ for module in modules)], plugins=[Tally()])
    print(Tally.outcomes.count("passed"), Tally.outcomes.count("failed"))
"""


def test_numpys_own_tests(run_python):
    passed, failed = map(int, run_python(NUMPYS_TESTS).split()[-2:])
    assert passed > 500 and failed <= passed / 19


def outcome(function, *arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = function(*arguments, **keywords)
        except (ValueError, TypeError, IndexError, ZeroDivisionError) as error:
            found = type(error)
    return found, {str(warning.message).rstrip(".") for warning in caught}


@pytest.mark.parametrize("name", tnp.__all__)
@pytest.mark.parametrize("dtype", ["f4", "i2", "c8"])
def test_is_numpys(name, dtype):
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


def test_the_engine_does_the_work():
    x, out = np.full((400_000, 2), 287.3, "f4"), np.empty(2, "f4")
    assert np.mean(x, 0)[0] != x[0, 0]
    assert tnp.mean(x, 0, out=out) is out and (out == x[0]).all()
    assert (tnp.average(x, 0, np.ones(len(x), "f4")) == x[0]).all() and not tnp.nanstd(x, 0).any()
    assert tnp.quantile([1e308, -1e308], 0.5) == 0


def test_weights_that_sum_to_nothing():
    with pytest.raises(ZeroDivisionError):
        tnp.average([1, 2], weights=[1, -1])
