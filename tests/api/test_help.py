"""What `help()` shows of every public name: a signature that can be read, each parameter, the result and an example."""

import doctest
import importlib
import inspect
import pickle
import sys
import typing

import pytest
from numpydoc.docscrape import NumpyDocString

MODULES = [
    "tilefold",
    "tilefold.xarray",
    "tilefold.torch",
    "tilefold.numpy",
    "tilefold.language",
    "tilefold.dsp",
    "tilefold.acl",
    "tilefold.testing",
]
LONGEST_SIGNATURE = 450


def public(is_wanted):
    """One case for each public object. Those of `tilefold.torch` are the top-level ones, and so come only once."""
    names = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            if is_wanted(found := getattr(module, name)):
                names.setdefault(found, f"{module.__name__}.{name}")
    return [pytest.param(found, id=name) for found, name in names.items()]


def is_function(found):
    return callable(found) and not inspect.isclass(found)


def has_its_own_signature(found):
    """The functions of `tilefold.numpy` have NumPy's signatures, and NumPy describes their parameters."""
    return is_function(found) and found.__module__ != "tilefold.numpy"


@pytest.mark.parametrize("function", public(is_function))
def test_the_signature_can_be_read(function):
    assert len(str(inspect.signature(function))) < LONGEST_SIGNATURE
    typing.get_type_hints(function)  # This raises if an annotation names something that exists only for type checkers.


@pytest.mark.parametrize("function", public(has_its_own_signature))
def test_each_parameter_is_described_in_order(function):
    entries = NumpyDocString(inspect.getdoc(function))["Parameters"]
    assert [entry.name.lstrip("*") for entry in entries] == list(inspect.signature(function).parameters)
    assert [entry.name for entry in entries if not (entry.type and entry.desc)] == []


@pytest.mark.parametrize("function", public(has_its_own_signature))
def test_the_result_is_typed_and_described(function):
    result_type = inspect.signature(function).return_annotation
    assert result_type not in (inspect.Signature.empty, object, "object", typing.Any, "Any")
    entries = NumpyDocString(inspect.getdoc(function))["Returns"]
    assert bool(entries) == (result_type not in (None, "None"))
    assert all(entry.type and entry.desc for entry in entries)


@pytest.mark.parametrize("function", public(is_function))
def test_the_example_prints_what_it_shows(function, monkeypatch):
    for alias in ("pypto_pro", "pypto_pro.language"):  # One example installs these, and this undoes it.
        monkeypatch.setitem(sys.modules, alias, None)
    # The example gets no names from here, so it also runs when it is pasted into a new session.
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(function), {}, function.__name__, None, None)
    assert any(function.__name__ in step.source for step in example.examples), "no example uses the function"
    assert any(step.want for step in example.examples), "no example shows a result"
    assert not doctest.DocTestRunner(verbose=False).run(example).failed


@pytest.mark.parametrize("found", public(callable))
def test_it_has_a_summary_and_can_be_pickled(found):
    assert found.__doc__.splitlines()[0].endswith(".")
    assert pickle.loads(pickle.dumps(found)) is found


def test_it_all_works_without_docstrings(run_python):
    script = f"""
        import importlib, tilefold
        for name in {[name for name in MODULES if name != "tilefold.torch"]}:
            importlib.import_module(name)
        print(tilefold.nanmedian.__doc__, tilefold.nanmedian([1.0, 2.0]))
    """
    assert run_python(script, PYTHONOPTIMIZE=2) == "None 1.5"
