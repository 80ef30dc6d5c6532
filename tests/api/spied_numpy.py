"""`tilefold.numpy`, loaded so that a test can tell who served each call: the engine, or NumPy behind it."""

import functools
import importlib.util
import inspect
from typing import NamedTuple
from unittest import mock

import numpy as np

import tilefold.numpy


class Served(NamedTuple):
    name: str
    arguments: dict
    by_engine: bool
    raised: bool


class SpiedNumpy:
    """Has the functions of `tilefold.numpy`, and lists in `calls` what became of each call."""

    def __init__(self):
        self.calls = []
        self._inputs_of_numpy = []
        # The module takes NumPy's functions when it is loaded, so a second copy is loaded among spies.
        spec = importlib.util.find_spec("tilefold.numpy")
        module = importlib.util.module_from_spec(spec)
        with mock.patch.multiple(np, **{name: self._spy_on(getattr(np, name)) for name in tilefold.numpy.__all__}):
            spec.loader.exec_module(module)
        for name in module.__all__:
            setattr(self, name, self._listing_calls(name, getattr(module, name)))

    def _spy_on(self, theirs):
        @functools.wraps(theirs)
        def spy(*arguments, **keywords):
            self._inputs_of_numpy.append(arguments[0] if arguments else keywords.get("a"))
            return theirs(*arguments, **keywords)

        return spy

    def _listing_calls(self, name, ours):
        signature = inspect.signature(ours)

        @functools.wraps(ours)
        def listed(*arguments, **keywords):
            given = signature.bind(*arguments, **keywords).arguments
            self._inputs_of_numpy.clear()
            raised = True
            try:
                result = ours(*arguments, **keywords)
                raised = False
                return result
            finally:
                # NumPy is also asked for the type of each result, but then on an array that is not the caller's.
                by_numpy = any(x is given["a"] for x in self._inputs_of_numpy)
                self.calls.append(Served(name, given, by_engine=not by_numpy, raised=raised))

        return listed


def reason_for_numpy(call):
    """Says why the API page lets NumPy serve this call, or gives None if the engine has to."""
    given = call.arguments
    x = given["a"]
    if call.raised:
        return "NumPy raises its own error"
    if not isinstance(x, list | tuple) and type(x) is not np.ndarray:
        return "a scalar, a subclass or another library's array"
    x = np.asarray(x)
    if x.dtype.kind not in "biuf" or x.itemsize > 8:
        return "a type that the engine lacks"
    if not x.size or not x.ndim:
        return "an input with no elements or no axes"
    if isinstance(given.get("axis"), list):
        return "a list of axes"
    if "q" in given:
        if given.get("weights") is not None:
            return "quantile weights"
        q = np.true_divide(given["q"], 100) if "percentile" in call.name else np.asarray(given["q"])
        if q.dtype != np.float64 or not q.size:
            return "a q that is not float64"
    if given.get("out") is not None:
        result = np.asarray(getattr(np, call.name)(**given | {"out": None}))
        if (given["out"].shape, given["out"].dtype) != (result.shape, result.dtype):
            return "an out of another shape or type"
    return None
