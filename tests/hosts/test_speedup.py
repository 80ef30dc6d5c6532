"""What `accelerate` replaces and restores, and what keeps working while it does."""

import functools
import inspect
import pickle
import pkgutil
import sys
import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilefold
from tilefold.hosts.catalog import TARGETS

X = np.array([[1.0, np.nan, 4.0], [2.0, 8.0, 3.0]])
# One of the two modules of xarray's windows exists in any version.
PRESENT = [target for target in TARGETS if target.module != "xarray.core.rolling"]


def current(target):
    return pkgutil.resolve_name(f"{target.module}:{target.path}")


def test_undo_restores_the_very_objects():
    before = [current(target) for target in PRESENT]
    classes = {pkgutil.resolve_name(f"{one.module}:{one.path.split('.')[0]}") for one in PRESENT if one.is_method}
    own_names = {kind: set(vars(kind)) for kind in classes}
    finders = list(sys.meta_path)
    speedup = tilefold.accelerate()
    assert not any(current(target) is original for target, original in zip(PRESENT, before, strict=True))
    speedup.undo()
    speedup.undo()
    assert all(current(target) is original for target, original in zip(PRESENT, before, strict=True))
    assert {kind: set(vars(kind)) for kind in classes} == own_names
    assert sys.meta_path == finders


def test_names_docstrings_and_signatures_stay():
    def described(function):
        has_signature = not isinstance(inspect.unwrap(function), types.BuiltinFunctionType)
        return function.__name__, function.__doc__, has_signature and inspect.signature(function)

    before = [described(current(target)) for target in PRESENT]
    with tilefold.accelerate():
        assert [described(current(target)) for target in PRESENT] == before


def test_dask_can_be_imported_afterwards(run_python):
    """It keeps NumPy's functions, and reads their parameters."""
    run_python("""
        import inspect, tilefold
        speedup = tilefold.accelerate(min_size=0)
        import dask.array as da, scipy.ndimage
        assert da.nansum(da.ones(6, chunks=3)).compute() == 6
        assert speedup.served["numpy.nansum"]
        assert inspect.getfullargspec(scipy.ndimage.median_filter).args[:2] == ["input", "size"]
    """)


def test_functions_pickle_by_their_hosts_names():
    original = np.nanmedian
    with tilefold.accelerate():
        for target in PRESENT:
            assert pickle.loads(pickle.dumps(current(target))) is current(target)
        pickles = pickle.dumps(np.nanmedian), pickle.dumps(original)
    for data in pickles:
        assert b"tilefold" not in data
        assert pickle.loads(data) is original


def test_a_name_imported_before_stays_the_hosts_and_one_imported_during_stops_with_undo():
    before = np.nanmax
    with tilefold.accelerate(min_size=0) as speedup:
        during = np.nanmax
        assert before(X) == during(X) == 8
    assert during(X) == 8
    assert speedup.served == {"numpy.nanmax": 1}


def test_periods_nest_and_end_in_any_order():
    original = np.nanmedian
    outer = tilefold.accelerate(min_size=0)
    inner = tilefold.accelerate(min_size=100)
    np.nanmedian(X)
    inner.undo()
    np.nanmedian(X)
    last = tilefold.accelerate(min_size=0)
    outer.undo()
    np.nanmedian(X)
    last.undo()
    assert [one.served.total() for one in (outer, inner, last)] == [1, 0, 1]
    assert [one.declined.total() for one in (outer, inner, last)] == [1, 1, 0]
    assert np.nanmedian is original


def test_the_report_says_why():
    with tilefold.accelerate(min_size=4) as speedup:
        assert "no call" in speedup.report()
        np.nanmedian(X)
        np.nanmedian(X[0])
        np.nanmedian(X.astype("f2"))
    name, served, _, declined, why = speedup.report().splitlines()[1].split(maxsplit=4)
    assert (name, served, declined) == ("numpy.nanmedian", "1", "2")
    assert why == "elements of type float16 (1); too small (1)"


def test_by_default_only_calls_that_repay_the_engine_are_served():
    small, middling, large = (np.zeros(size, "f4") for size in (1000, 100_000, 3_000_000))
    with tilefold.accelerate() as speedup:
        np.median(middling)
        assert not speedup.served
        np.median(large)
        np.median(middling)
        np.median(small)
    assert speedup.served == speedup.declined == {"numpy.median": 2}


@pytest.mark.parametrize(("bad", "error"), [(-1, ValueError), (0.5, TypeError), ("9", TypeError), (True, TypeError)])
def test_a_bad_min_size_changes_nothing(bad, error):
    original = np.median
    with pytest.raises(error, match="min_size"):
        tilefold.accelerate(min_size=bad)
    assert np.median is original


def test_threads_are_served_and_counted():
    arrays = np.random.default_rng(0).normal(size=(64, 50, 9))
    expected = np.median(arrays, axis=1)
    with tilefold.accelerate(min_size=0) as speedup, ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda x: np.median(x, axis=0), arrays))
    np.testing.assert_allclose(found, expected, rtol=1e-15)
    assert speedup.served == {"numpy.median": 64}


@pytest.mark.parametrize("min_size", [0, 100], ids=["served", "declined"])
def test_a_warning_names_the_callers_line(min_size):
    with tilefold.accelerate(min_size), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        np.nanmax(np.full(3, np.nan))
    assert [(one.filename, str(one.message)) for one in caught] == [(__file__, "All-NaN slice encountered")]


@pytest.mark.parametrize("min_size", [0, None])
def test_other_arrays_still_get_numpys_functions(min_size):
    import astropy.units as u
    import dask.array as da
    import pint

    class Asking:
        def __array_function__(self, function, kinds, arguments, keywords):
            return function is np.nanmedian

    with tilefold.accelerate(min_size) as speedup:
        assert np.nanmedian(Asking()) is True
        assert np.nanvar(X * u.m).unit == u.m**2
        assert str(np.nanmedian(pint.Quantity(X, "m")).units) == "meter"
        assert isinstance(np.nanmean(da.from_array(X)), da.Array)
    assert speedup.declined


@pytest.mark.hosts
def test_numba_still_compiles_numpys_functions(run_python):
    assert run_python("""
        import tilefold
        tilefold.accelerate(min_size=0)
        import numba, numpy as np
        print(numba.njit(lambda x: np.nanmean(x))(np.array([1.0, np.nan, 4.0])))
    """) == "2.5"  # fmt: skip


def test_a_hosts_new_keyword_goes_to_the_host(monkeypatch):
    def nanmedian(a, axis=None, out=None, overwrite_input=False, keepdims=False, *, middle="mean"):
        return np.float64(-1)

    monkeypatch.setattr(np, "nanmedian", nanmedian)
    with tilefold.accelerate(min_size=0) as speedup:
        assert np.nanmedian(X, middle="lower") == -1
        assert np.nanmedian(X) == 3
    assert "middle= (1)" in speedup.report()


def test_a_changed_or_missing_function_costs_only_its_own_calls(monkeypatch):
    monkeypatch.setattr(np, "nanmedian", lambda data, along=None: "the host's")
    monkeypatch.delattr(np, "nanstd")
    with tilefold.accelerate(min_size=0) as speedup:
        assert np.nanmedian(X) == "the host's"
        assert np.nanmax(X) == 8
    assert speedup.served == {"numpy.nanmax": 1}
    assert "signature is new" in speedup.report()


def test_undo_leaves_a_wrapper_that_someone_put_over_ours(monkeypatch):
    monkeypatch.setattr(np, "median", np.median)
    with tilefold.accelerate(min_size=0) as speedup:
        theirs = np.median = functools.partial(np.median)
    assert np.median is theirs
    assert np.median([1, 2, 6]) == 2
    assert not speedup.served


def test_it_imports_no_host_and_serves_those_that_come_later(run_python):
    run_python("""
        import sys, tilefold
        speedup = tilefold.accelerate(min_size=0)
        assert not {"numpy", "scipy", "llvmlite"} & sys.modules.keys()
        sys.modules["xarray"] = sys.modules["pandas"] = None  # as if they were missing
        import numpy as np
        from bottleneck import move_median
        assert move_median(np.array([1.0, 9, 2]), 3)[-1] == np.median(np.array([1.0, 9, 2])) == 2
        assert speedup.served == {"bottleneck.move_median": 1, "numpy.median": 1}, speedup.report()
        assert type(np.__spec__.loader) is type(np.__loader__) is type(tilefold.__loader__)
        speedup.undo()
        assert np.median is np.lib._function_base_impl.median
    """)


def test_a_dask_cluster_needs_no_set_up(run_python):
    run_python("""
        import numpy as np, xarray as xr, tilefold
        from distributed import Client
        with Client(n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1"):
            x = xr.DataArray(np.random.default_rng(0).normal(size=(9, 40)), dims=["time", "x"]).chunk(x=10)
            with tilefold.accelerate(min_size=0) as speedup:
                lazy = x.median("time")
                np.testing.assert_allclose(lazy.compute(), np.sort(x.values, axis=0)[4])
                np.testing.assert_allclose(np.nanmax(x.data).compute(), x.values.max())
            assert speedup.served["xarray.DataArray.median"] == 1, speedup.report()
            assert b"tilefold" in __import__("cloudpickle").dumps(lazy.data.dask)
    """)


def test_the_notebook_extension(capsys):
    magics = []
    shell = types.SimpleNamespace(register_magic_function=magics.append)
    original = np.median
    tilefold.load_ipython_extension(shell)
    try:
        np.median(X)
        (report,) = magics
        report("")
    finally:
        tilefold.unload_ipython_extension(shell)
    assert report.__name__ == "tilefold_report"
    assert "numpy.median" in capsys.readouterr().out
    assert np.median is original
