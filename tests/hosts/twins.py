"""Make a call twice, on its host alone and under `accelerate`, and require the same outcome."""

import copy
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest

import tilefold

# Each seed gives a run of random calls. `make stress` has the later ones.
SEEDS = pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.repeats) for seed in range(1, 6))])
CALLS = 40


class Dice:
    def __init__(self, *seeds):
        self.rng = np.random.default_rng([sum(map(ord, str(seed))) for seed in seeds])

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def sometimes(self, chance):
        return bool(self.rng.random() < chance)

    def whole(self, lowest, highest):
        return int(self.rng.integers(lowest, highest + 1))

    def options(self, chance=0.4, **choices):
        """Gives each keyword a chance to be there, with one of its values."""
        return {name: self.pick(*values) for name, values in choices.items() if self.sometimes(chance)}

    def shape(self, ndim=None, longest=12):
        return tuple(self.whole(1, longest) for _ in range(ndim or self.whole(1, 3)))

    def axis(self, ndim, several=True):
        if several and ndim > 1 and self.sometimes(0.2):
            return tuple(map(int, self.rng.permutation(ndim)[:2]))
        return self.pick(None, *range(-ndim, ndim))

    def array(self, shape=None, types=("f4", "f4", "f8", "f8", ">f4", "i4", "u2"), nans=0.5, infinities=0.08):
        """Noise with a few outliers, in any layout. Floats may have NaN, whole slices of it, or infinities."""
        shape = shape or self.shape()
        dtype = np.dtype(self.pick(*types))
        x = self.rng.normal(100, 10, shape) + 900 * (self.rng.random(shape) < 0.04)
        if dtype.kind == "f" and self.sometimes(nans):
            x[self.rng.random(shape) < self.pick(0.05, 0.3)] = np.nan
            if self.sometimes(0.3):
                np.moveaxis(x, self.whole(0, x.ndim - 1), 0)[self.pick(0, -1)] = np.nan
        if dtype.kind == "f" and self.sometimes(infinities):
            x[self.rng.random(shape) < 0.2] = self.pick(np.inf, -np.inf)
        x = x.astype(dtype)
        return self.pick(x, x, np.asfortranarray(x), x[::-1])


class Outcome(NamedTuple):
    result: object
    error: Exception | None
    warnings: Counter
    arguments: tuple


def outcome_of(call, arguments, keywords):
    arguments = copy.deepcopy((arguments, keywords))
    result = error = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call(*arguments[0], **arguments[1])
        except Exception as raised:
            error = raised
    return Outcome(result, error, Counter((one.category, str(one.message)) for one in caught), arguments)


def message_of(error):
    """Dask puts a traceback into some messages, and a stand-in adds a frame to that."""
    return repr(error).partition("Traceback:")[0]


def assert_same(found, expected, rtol):
    if callable(expected):  # A copy of a served function is its stand-in.
        assert found == expected
        return
    assert type(found) is type(expected)
    library = type(expected).__module__.partition(".")[0]
    if isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, rtol)
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()), rtol)
    elif library == "xarray":
        assert_same_labelled(found, expected, rtol)
    elif library == "pandas":
        import pandas as pd

        equal = pd.testing.assert_frame_equal if expected.ndim == 2 else pd.testing.assert_series_equal
        equal(found, expected, rtol=rtol, atol=0)
        assert found.attrs == expected.attrs
    elif isinstance(expected, np.ndarray | np.generic | float):
        assert getattr(found, "unit", None) == getattr(expected, "unit", None)
        if np.ma.isMaskedArray(expected):
            np.testing.assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))
            np.testing.assert_array_equal(found.fill_value, expected.fill_value)
            found, expected = found.filled(0), expected.filled(0)
        np.testing.assert_allclose(np.asarray(found), np.asarray(expected), rtol, atol=100 * rtol, strict=True)
    else:
        assert found == expected


def assert_same_labelled(found, expected, rtol):
    assert found.attrs == expected.attrs
    assert found.coords.identical(expected.coords), f"{found.coords.variables} {expected.coords.variables}"
    assert {name: one.dtype for name, one in found.coords.items()} == {
        name: one.dtype for name, one in expected.coords.items()
    }
    if hasattr(expected, "data_vars"):
        assert list(found.data_vars) == list(expected.data_vars)
        for name in expected.data_vars:
            assert_same_labelled(found[name], expected[name], rtol)
        return
    assert (found.name, found.dims, found.dtype) == (expected.name, expected.dims, expected.dtype)
    assert (found.chunks is None) == (expected.chunks is None)
    if expected.dtype.kind not in "iuf":
        assert found.variable.equals(expected.variable)
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Lazy data warns when it is computed.
        try:
            wanted = expected.values
        except (
            TypeError,
            ValueError,
        ):  # The host's own lazy result fails, as for text, so there is no answer to match.
            return
        np.testing.assert_allclose(found.values, wanted, rtol, atol=100 * rtol)


class Twins:
    """Compares calls, and counts how many of them the engine served under `name`."""

    def __init__(self, name, rtol):
        self._name = name
        self._rtol = rtol
        self._calls = 0
        self._served = 0
        self._reports = Counter()

    def compare(self, call, *arguments, **keywords):
        expected = outcome_of(call, arguments, keywords)
        with tilefold.accelerate(min_size=0) as speedup:
            found = outcome_of(call, arguments, keywords)
        self._calls += 1
        self._served += any(self._name in name for name in speedup.served)
        self._reports.update(speedup.report().splitlines()[1:])
        try:
            assert message_of(found.error) == message_of(expected.error)
            assert found.warnings == expected.warnings
            assert_same(found.result, expected.result, self._rtol)
            if not keywords.get("overwrite_input"):
                assert_same(found.arguments, expected.arguments, self._rtol)
        except AssertionError as error:
            error.add_note(f"call {self._calls}: {arguments!r} {keywords!r}\n{speedup.report()}")
            raise

    def assert_served(self, share):
        """The host would give the right answers alone, so the comparisons mean nothing without this."""
        assert self._served >= share * self._calls, "\n".join(self._reports)
