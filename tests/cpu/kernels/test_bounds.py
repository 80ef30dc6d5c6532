"""No kernel touches memory outside its arrays: the pages on both sides are inaccessible.

Each call is made with its arrays against the page before them, and again against the page after. A stray access ends
the process.
"""

import ctypes
import inspect
import itertools
import mmap
import sys
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
import pytest

import samples
import tilefold
from plans import fusing
from table import ENTRIES

ROOM = 8 << 20
# Every third length leaves each remainder of up to 16 lanes.
every_length = pytest.mark.parametrize(
    "lengths",
    [range(1, 70, 3), *(pytest.param(range(first, 70, 3), marks=pytest.mark.repeats) for first in (2, 3))],
    ids=str,
)
# Just short of a whole number of vectors, and just over.
RAGGED_LENGTHS = [1, 7, 33]


def fenced_memory():
    memory = np.frombuffer(mmap.mmap(-1, ROOM + 2 * mmap.PAGESIZE), "u1")
    size = ctypes.c_size_t(mmap.PAGESIZE)
    for offset in (0, mmap.PAGESIZE + ROOM):
        page = ctypes.c_void_p(memory.ctypes.data + offset)
        if sys.platform == "win32":
            no_access = 1
            assert ctypes.windll.kernel32.VirtualProtect(page, size, no_access, ctypes.byref(ctypes.c_ulong()))
        else:
            assert ctypes.CDLL(None).mprotect(page, size, 0) == 0
    return memory[mmap.PAGESIZE : -mmap.PAGESIZE]


HOMES = defaultdict(fenced_memory)


def place(x, home, at_end):
    """Copies `x` against a guard page. Arrays that are in use together need different homes."""
    x, memory = np.asarray(x), HOMES[home]
    view = (memory[ROOM - x.nbytes :] if at_end else memory[: x.nbytes]).view(x.dtype).reshape(x.shape)
    view[...] = x
    return view


def check(call, *inputs, takes_out=True):
    """Compares the results for placed copies of the inputs with those for the inputs themselves."""
    expected = as_tuple(call(*inputs))
    for at_end in (False, True):
        placed = [place(x, f"input {number}", at_end) for number, x in enumerate(inputs)]
        if takes_out:
            outs = tuple(place(np.zeros_like(x), f"result {number}", at_end) for number, x in enumerate(expected))
            found = call(*placed, out=outs if len(outs) > 1 else outs[0])
        else:
            with placing_allocations(at_end):
                found = call(*placed)
        assert [x.tobytes() for x in as_tuple(found)] == [x.tobytes() for x in expected]


def as_tuple(found):
    return tuple(found) if isinstance(found, tuple | list) else (found,)


@contextmanager
def placing_allocations(at_end):
    """For calls that take no `out`: replaces the two functions by which plans allocate their results."""
    numbers = itertools.count()

    def empty_like(x, dtype):
        return place(np.zeros(x.shape, dtype), f"result {next(numbers)}", at_end)

    def ndarray(shape, dtype, buffer, offset, strides):
        return np.ndarray(shape, dtype, empty_like(np.empty(shape, bool), dtype), 0, strides)

    with mock.patch("numpy.empty_like", empty_like), mock.patch("tilefold.backends.array.base._new_array", ndarray):
        yield


@pytest.mark.parametrize(("dtype", "length"), [("u1", 5), ("f4", 3), ("f4", 7), ("f4", 33)])
def test_fused_kernels(dtype, length):
    for function in (tilefold.nanmedian_dim, tilefold.sum):
        with fusing():
            for slices in (64, 131, 259):
                check(on_view(function, ..., 1), samples.values(dtype, (slices, length)))
                check(on_view(function, ..., 0), samples.values(dtype, (length, slices)))


@pytest.mark.parametrize("length", [1, 7, 33])
def test_bands_weights_and_spans(length):
    def calls(x, where, weights, times):
        yield tilefold.geomedian(x, 0, 1, where=where)
        yield tilefold.medoid(x, 2, 1, where=where).indices
        for axis in (0, 2):
            yield tilefold.var(x, axis, weights=weights, where=where)
            yield tilefold.quantile(x, 0.3, axis, weights=weights, where=where)
        for name in ("mean", "median"):
            yield tilefold.moving(x, name, 9, along=times, within=times % 2, where=where)
            yield tilefold.moving(x, name, 9, along=times, where=where)

    shape = 5, 3, length
    inputs = samples.values("f4", shape), mask_for(shape), np.ones(shape, "u1"), np.arange(length) * 3
    check(lambda *arrays: list(calls(*arrays)), *inputs, takes_out=False)


def shapes_for(lengths):
    return [shape for n in lengths for shape in ((3, n), (n, 3), (70, n), (n, 259))]


def on_view(function, view, *arguments):
    return lambda x, **options: function(x[view], *arguments, **options)


def with_mask(function, *arguments):
    return lambda x, where, **options: function(x, *arguments, where=where, **options)


def views_of(shape):
    """Each view includes the last element, and so reaches the guard page."""
    return np.s_[:, :], np.s_[::-1, ::-1], np.s_[:, (shape[1] - 1) % 2 :: 2]


def mask_for(shape):
    return np.random.default_rng(0).random(shape) < 0.8


def check_entry(entry, x, axis, window=5, where=None):
    def call(x, labels, weights, where=None, **options):
        return entry(x, axis, window=window, labels=labels, weights=weights, where=where, **options)

    positions = np.arange(x.shape[axis])
    inputs = [x, (positions % 3).astype("i2"), (positions + 1).astype("f4")]
    if where is not None:
        inputs.append(where)
    takes_out = entry.scope == "slices" and "out" in inspect.signature(getattr(tilefold, entry.name)).parameters
    check(call, *inputs, takes_out=takes_out)


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_every_statistic_in_every_scope(entry, dtype):
    for shape in shapes_for(RAGGED_LENGTHS):
        x = samples.values(dtype, shape)
        for axis in (0, 1):
            check_entry(entry, x, axis)
            check_entry(entry, x, axis, where=mask_for(shape))
    # Long series and wide windows have methods of their own.
    check_entry(entry, samples.values(dtype, (5003,)), 0, window=5001)
    if entry.scope != "window":
        check_entry(entry, samples.values(dtype, (300_001,)), 0)


@pytest.mark.parametrize("size", [3, 11])
def test_filters_over_two_axes(size):
    for shape in [(1, 129), (13, 131), (131, 263)]:
        check(lambda x: tilefold.median_filter(x, size), samples.values("u1", shape), takes_out=False)


@pytest.mark.parametrize("size", [3, 11])
def test_filters_with_a_footprint_an_origin_and_a_constant_edge(size):
    options = {"footprint": np.eye(size, dtype=bool), "origin": (1, -1), "edges": "constant", "edge_value": 7}
    for shape in [(1, 129), (13, 131)]:
        check(lambda x: tilefold.median_filter(x, **options), samples.values("u1", shape), takes_out=False)


@pytest.mark.parametrize("dtype", ["i1", "i2", "f4", "f8"])
@every_length
def test_every_length_and_stride(lengths, dtype):
    for shape in [*shapes_for(lengths), (5003, 3), (1, 300_001)]:
        x = samples.values(dtype, shape)
        check(tilefold.partadd, x, x[:, : (shape[1] + 1) // 2].copy())
        for view in views_of(shape):
            check(on_view(doubled, view), x)
            for function in (tilefold.sum, tilefold.max, tilefold.nanmedian):
                for axis in (0, 1):
                    check(on_view(function, view, axis), x)


def doubled(x, **options):
    return tilefold.partadd(x, x, **options)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", ">i2"])
@every_length
def test_every_length_with_masks_indices_and_frames(lengths, dtype):
    for shape in [*shapes_for(lengths), (1, 300_001)]:
        x, where = samples.values(dtype[-2:], shape).astype(dtype), mask_for(shape)
        for axis in (0, 1):
            check(with_mask(tilefold.mean, axis), x, where)
            check(with_mask(tilefold.nanquantile, [0.3, 0.5], axis), x, where)
            check(partial(tilefold.nanmedian_dim, dim=axis), x)
        check_frames(x, counts=(3, 258) if x.size < 300 else (3,))


def check_frames(x, counts):
    for at_end in (False, True):
        copies = [place(x, f"input {number}", at_end) for number in range(3)]
        for count, view in itertools.product(counts, (np.s_[:, :], np.s_[:, 1:])):
            frames = [copy[view] for copy in copies] * (count // 3)
            for function in (tilefold.max, tilefold.nanmedian):
                assert np.array_equal(function(frames, 0), x[view])
