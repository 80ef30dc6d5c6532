"""Let docstrings share paragraphs, such as the description of a parameter that many functions have."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])

_PLACEHOLDER = re.compile(r"^\{([a-z_]\w*(?:, \w+)*)\}$", re.MULTILINE)
_PARAMETER = re.compile(r"^\**(\w+) : .+(?:\n    .+)+", re.MULTILINE)


def filled_in(docstring: str, paragraphs: Mapping[str, str]) -> str:
    """Replace each line such as `{axis, keepdims}` with the paragraphs of those names."""

    def replacement(line: re.Match[str]) -> str:
        return "\n".join(paragraphs[name] for name in line[1].split(", "))

    return _PLACEHOLDER.sub(replacement, inspect.cleandoc(docstring))


def sharing(paragraphs: Mapping[str, str]) -> Callable[[_Function], _Function]:
    """Make a decorator that fills in a function's docstring. It adds no wrapper, so calls cost the same."""

    def fill_in(function: _Function) -> _Function:
        if function.__doc__ is not None:  # `python -OO` removes docstrings.
            function.__doc__ = filled_in(function.__doc__, paragraphs)
        return function

    return fill_in


def parameters_in(text: str) -> dict[str, str]:
    """Find the parameters that a text describes in NumPy's style, and give each one's entry by its name."""
    return {entry[1]: entry[0] for entry in _PARAMETER.finditer(text)}
