import weakref

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

import samples
import strategies
import tilefold
from reference import assert_same_bits, check_reduce
from tilefold.cpu.runtime.threads import threads_allowed

SEARCHING = {"array.chunk-size": "1B"}  # no slice fits one chunk


@st.composite
def chunked(draw, dtype):
    """An input in memory, the same cut into chunks, some axes, and a `where`."""
    x = draw(strategies.arrays(dtype, tuple(draw(st.lists(st.integers(1, 9), min_size=1, max_size=3)))))
    axes = tuple(draw(st.sets(st.integers(0, x.ndim - 1))))
    if draw(st.booleans()) or x.dtype.kind in "iu":
        x = np.ma.MaskedArray(x, np.broadcast_to(draw(strategies.masks(x.shape)), x.shape), fill_value=0)
    chunks = tuple(draw(st.integers((size + 2) // 3, size)) for size in x.shape)
    return x, da.from_array(x, chunks, asarray=False, name=False), axes, draw(st.none() | strategies.masks(x.shape))


def assert_alike(lazy, expected):
    assert isinstance(lazy, da.Array)
    found = lazy.compute(scheduler="sync")
    assert lazy.shape == np.shape(found) == np.shape(expected)
    np.testing.assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))
    if expected is not np.ma.masked:
        assert lazy.dtype == found.dtype == expected.dtype
        with np.errstate(invalid="ignore"):
            shown = [np.asarray(x)[~np.ma.getmaskarray(x)] for x in (found, expected)]
            assert ((shown[0] == shown[1]) | ((shown[0] != shown[0]) & (shown[1] != shown[1]))).all()


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@settings(max_examples=30)
@given(data=st.data())
def test_reductions(dtype, data):
    x, lazy, axes, where = data.draw(chunked(dtype))
    skipna, visible = data.draw(st.booleans()), ~np.ma.getmaskarray(x) & (True if where is None else where)
    assert_alike(tilefold.count(lazy, axes, where=where), tilefold.count(x, axes, where=where))
    assert_alike(*(tilefold.max(y, axes, where=where, skipna=skipna, keepdims=True) for y in (lazy, x)))
    for mode in ("sum", "mean", "prod", "l2norm"):
        saturating = np.dtype("i8") if mode == "prod" and x.dtype.kind == "i" else None
        found = tilefold.reduce(lazy, mode, axes, dtype=saturating, where=where, skipna=skipna, keepdims=True)
        found = found.compute(scheduler="sync")
        check_reduce(np.asarray(x), mode, axes, skipna, saturating, visible, result=np.squeeze(np.asarray(found), axes))


@pytest.mark.parametrize("config", [{}, SEARCHING], ids=["whole slices", "search"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "f8"])
@settings(max_examples=12)
@given(data=st.data())
def test_selections(dtype, config, data):
    x, lazy, axes, where = data.draw(chunked(dtype))
    if config and x.size > 60:
        x, lazy, where = x[:3, ..., :3] if x.ndim > 1 else x, lazy[:3, ..., :3] if x.ndim > 1 else lazy, None
    skipna, method = data.draw(st.booleans()), data.draw(st.sampled_from(["linear", "higher"]))
    quantile, median, along = (
        getattr(tilefold, "nan" * skipna + name) for name in ("quantile", "median", "median_dim")
    )
    with dask.config.set(config):
        assert_alike(*(quantile(y, [0.1, 0.5], axes, method=method, where=where) for y in (lazy, x)))
        assert_alike(*(median(y, axes, where=where, keepdims=True) for y in (lazy, x)))
        for pair in zip(*(along(y, -1, where=where) for y in (lazy, x)), strict=True):
            assert_alike(*pair)


@pytest.mark.parametrize(
    ("mode", "values", "dtype", "expected"),
    [
        ("sum", np.array([2**62] * 4 + [-(2**62)] * 4 + [1]), "i1", 1),
        ("sum", np.array([1e308, 1e308, -1e308]), None, 1e308),
        ("sum", np.array([2**24, 1, 1], "f4"), None, 2**24 + 2),
        ("l2norm", np.array([3, 4]) * 2.0**700, None, 5 * 2.0**700),
        ("prod", np.array([2.0**1000, 2.0**1000, 2.0**-1000, 2.0**-999]), None, 2),
    ],
)
def test_partial_results_are_wide(mode, values, dtype, expected):
    assert tilefold.reduce(da.from_array(values, 1), mode, dtype=dtype).compute() == expected


def test_nothing_is_computed_early_and_mistakes_show_at_once():
    lazy = da.ones((4, 6), chunks=2).map_blocks(lambda block: 1 / 0, meta=np.empty((0, 0)))
    with dask.config.set(SEARCHING):
        assert tilefold.nanmedian_dim(lazy, 0).indices.shape == tilefold.mean(np.ones((4, 6)), 0, where=lazy > 0).shape
    for options, error in [
        ({"axis": 2}, np.exceptions.AxisError),
        ({"out": np.empty(())}, TypeError),
        ({"where": lazy}, TypeError),
    ]:
        with pytest.raises(error):
            tilefold.median(lazy, **options)


def test_unknown_and_empty_chunks_and_lists():
    x = da.arange(20.0, chunks=4)
    some = x[x > 9]
    assert dask.compute(tilefold.median(some), tilefold.max(some), tilefold.prod(x[x < 0])) == (14.5, 19, 1)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        tilefold.nanmedian_dim(some)
    assert tilefold.mean([[da.ma.masked_greater(x, 2)]] * 2).compute() == 1
    assert_alike(tilefold.median([x, 2 * x, 5 * x], 0), 2 * np.arange(20.0))
    assert_alike(tilefold.median(da.zeros((0, 3), chunks=2), 0), np.full(3, np.nan))


def test_an_input_that_changes_between_passes_is_refused():
    fickle = da.zeros(4000, chunks=1000).map_blocks(
        lambda block: np.random.default_rng().random(1000) * 1e9 ** np.random.default_rng().random(), dtype=float
    )
    with dask.config.set(SEARCHING), pytest.raises(RuntimeError, match="changed between passes"):
        tilefold.median(fickle).compute()


def test_a_search_keeps_no_chunk_between_passes():
    made, alive, most = [], weakref.WeakValueDictionary(), 0

    def load(number):
        nonlocal most
        made.append(number)
        chunk = alive[len(made)] = np.arange(number, 1600, 16, dtype="f4")
        most = max(most, len(alive))
        return chunk

    x = da.concatenate([da.from_delayed(dask.delayed(load)(i), (100,), "f4") for i in range(16)])[1:]
    with dask.config.set(SEARCHING):
        assert tilefold.median(x).compute(scheduler="sync") == 800
    assert len(made) == 32 and most < 8


def test_on_a_cluster():
    x = samples.values("f4", (300_000, 2), "few values", 0.1)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        lazy = da.from_array(x, (50_000, 1)).persist()
        assert client.submit(threads_allowed).result() == 1
        assert_same_bits(tilefold.mean(lazy, 0, skipna=True).compute(), tilefold.mean(x, 0, skipna=True))
        for config in ({}, SEARCHING):
            with dask.config.set(config):
                result, quantiles = tilefold.nanmedian_dim(lazy, 0), tilefold.nanquantile(lazy + 1, [0.3, 0.9], 0)
            for found, expected in zip(dask.compute(*result), tilefold.nanmedian_dim(x, 0), strict=True):
                assert_same_bits(found, expected)
            with np.errstate(invalid="ignore"):
                assert_same_bits(quantiles.compute(), tilefold.nanquantile(x + 1, [0.3, 0.9], 0))


def declared(chunks, shape, dtype):
    return da.concatenate([da.from_delayed(dask.delayed(np.asanyarray)(chunk), shape, dtype) for chunk in chunks])


@pytest.mark.parametrize("config", [{}, SEARCHING], ids=["whole slices", "search"])
def test_chunks_are_cast_to_their_declared_type(config):
    x = declared([np.uint8([1, 2]), np.float32([2.5, 300]), np.ma.masked_less(np.int16([-5, 7]), 0)], (2,), "f8")
    where = declared([np.uint8([0, 2])] * 3, (2,), bool)
    with dask.config.set(config):
        results = tilefold.sum(x), tilefold.max(x), tilefold.median(x), tilefold.median_dim(x, where=where).values
    found = dask.compute(*results)
    assert found == (312.5, 300, 2.5, 7) and {result.dtype for result in found} == {np.dtype("f8")}


@pytest.mark.parametrize("config", [{}, SEARCHING], ids=["whole slices", "search"])
@pytest.mark.parametrize("shape", [(2, 9000), (1, 3), (3, 3), (6,)], ids=str)
@pytest.mark.parametrize("call", [tilefold.sum, tilefold.count, tilefold.median])
def test_a_chunk_of_another_shape_is_refused(call, shape, config):
    with dask.config.set(config), pytest.raises(ValueError, match=r"chunk \(1, 0\) has shape .* declares \(2, 3\)"):
        call(declared([np.ones((2, 3)), np.ones(shape)], (2, 3), "f8"), 0).compute()


def test_chunks_of_unknown_size_must_span_the_same_results():
    parts = [da.from_delayed(dask.delayed(np.ones)((2, size)), (2, np.nan), "f8") for size in (3, 9000)]
    with pytest.raises(ValueError, match="differ in size"):
        tilefold.sum(da.concatenate(parts, allow_unknown_chunksizes=True), 0).compute()


def test_with_query_planning(run_python):
    script = """
        import dask, dask.array as da, numpy as np, tilefold
        x = np.random.default_rng(0).integers(0, 99, (40, 6)).astype("f4")
        lazy = abs(da.from_array(x, (7, 4)))
        for size in ("1MiB", "1B"):
            with dask.config.set({"array.chunk-size": size}):
                for call in (
                    lambda y: tilefold.sum(y, 0, where=y[0] > 9),
                    lambda y: tilefold.mean([y, y]),
                    lambda y: tilefold.count(y, 1, keepdims=True),
                    lambda y: tilefold.quantile(y, [0.1, 0.5], 0, where=x > 9),
                    lambda y: tilefold.nanmedian(y),
                    lambda y: tilefold.nanmedian_dim(y, 0).indices,
                ):
                    np.testing.assert_array_equal(call(lazy).compute(), call(x), strict=True)
    """
    run_python(script, DASK_ARRAY__QUERY_PLANNING=True)


def test_a_search_without_dasks_private_function(monkeypatch):
    with monkeypatch.context() as patch, dask.config.set(SEARCHING):
        patch.delattr("dask._task_spec.convert_legacy_graph")
        lazy = tilefold.median(da.arange(101.0, chunks=9)[1:])
    assert lazy.compute() == 50.5


@pytest.mark.parametrize("edges", ["constant", "wrap", "reflect"])
def test_a_filter_with_a_footprint_and_an_origin(edges):
    x = np.random.default_rng(0).normal(size=(20, 30)).astype("f4")
    options = {"footprint": np.tri(5, 4, dtype=bool), "origin": (2, -2), "edges": edges}
    options |= {"edge_value": 0.5} if edges == "constant" else {}
    lazy = tilefold.median_filter(da.from_array(x, (7, 9)), **options)
    np.testing.assert_array_equal(lazy.compute(), tilefold.median_filter(x, **options), strict=True)
