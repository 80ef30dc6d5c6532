"""Match a call's arguments to a kernel's parameters."""

import ast
import inspect
import numbers
import textwrap
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tilefold.dtypes import Array, is_float
from tilefold.language.checks.lengths import names_of_data
from tilefold.language.declarations import DATA_TYPES, RUN_TIME, DataType, Tensor, data_type_of
from tilefold.language.errors import ArgumentError, Location, user_location
from tilefold.language.tensors import view_of


class Arguments(NamedTuple):
    bound: inspect.BoundArguments
    tensors: dict[str, Array]
    scalars: dict[str, Any]  # and whatever else is not an array


class Signature:
    def __init__(self, function: Callable[..., object], names: dict[str, object]) -> None:
        """`names` are the locals around the definition, for annotations that are strings."""
        self._function, self._signature = function, inspect.signature(function)
        self._annotations = inspect.get_annotations(function, locals=names, eval_str=True)

    @property
    def has_run_time_sizes(self) -> bool:
        return any(isinstance(kind, Tensor) and RUN_TIME in kind.shape for kind in self._annotations.values())

    def syntax(self) -> list[ast.AST]:
        """The nodes of the kernel's source, with the file's line numbers; none if the source is not at hand."""
        try:
            lines, first = inspect.getsourcelines(self._function)
            return list(ast.walk(ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1)))
        except (OSError, SyntaxError):
            return []

    def possible_lengths(self, arguments: Arguments) -> list[object]:
        """Return the scalars that could tell the kernel which part of a tensor to work on."""
        return [value for name, value in arguments.scalars.items() if name not in self._never_lengths]

    @cached_property
    def _never_lengths(self) -> set[str]:
        syntax = self.syntax()
        unused = {node.arg for node in syntax if isinstance(node, ast.arg)}
        unused -= {node.id for node in syntax if isinstance(node, ast.Name)}
        floats = {
            name
            for name, kind in self._annotations.items()
            if kind is float or (isinstance(kind, DataType) and is_float(kind.numpy))
        }
        return floats | unused | names_of_data(syntax)

    def error(self, name: str, problem: str, fix: str) -> ArgumentError:
        code = inspect.unwrap(self._function).__code__
        lines = (node.lineno for node in self.syntax() if isinstance(node, ast.arg) and node.arg == name)
        declared = Location(code.co_filename, next(lines, code.co_firstlineno))
        return ArgumentError(f"{self._function.__name__}: {problem}", fix, declared, user_location())

    def bind(self, positional: tuple[object, ...], keywords: dict[str, object]) -> Arguments:
        try:
            bound = self._signature.bind(*positional, **keywords)
        except TypeError as error:
            raise self.error("", str(error), f"pass {', '.join(self._signature.parameters)}") from None
        bound.apply_defaults()
        arguments = Arguments(bound, {}, {})
        for name, value in bound.arguments.items():
            try:
                array = view_of(value)
            except TypeError as error:
                raise self.error(name, f"{name} is unusable: {error}", "pass a NumPy array or a CPU tensor") from None
            kind = self._annotations.get(name)
            if isinstance(kind, Tensor) or kind is Tensor or (array is not None and kind is None):
                arguments.tensors[name] = self._tensor(name, value, array, kind)
            else:
                arguments.scalars[name] = self._scalar(name, value, array, kind)
        return arguments

    def _tensor(self, name: str, value: object, array: Array | None, kind: object) -> Array:
        if array is None or not array.ndim:
            raise self.error(
                name,
                f"{name} is {'0-d' if array is not None else f'a {type(value).__name__}'}, but a tensor is needed",
                "pass a NumPy array or a CPU tensor",
            )
        allowed = [kind.dtype] if isinstance(kind, Tensor) else DATA_TYPES
        if data_type_of(array.dtype) not in allowed:
            wanted = ", ".join(f"{data_type} ({data_type.numpy_name})" for data_type in allowed)
            raise self.error(
                name, f"{name} has type {array.dtype}, but must have {wanted}", "convert it, or change the annotation"
            )
        if isinstance(kind, Tensor) and not (
            array.ndim == len(kind.shape)
            and all(n in (size, RUN_TIME) for n, size in zip(kind.shape, array.shape, strict=True))
        ):
            problem = f"{name} has shape {list(array.shape)}, but is declared as {list(kind.shape)}"
            raise self.error(name, problem, "pass that shape, or declare a size as -1 to take it from the argument")
        return array

    def _scalar(self, name: str, value: object, array: Array | None, kind: object) -> object:
        whole = kind is int or (isinstance(kind, DataType) and not is_float(kind.numpy))
        numeric = kind is float or isinstance(kind, DataType)
        if (
            array is not None
            or (whole and not isinstance(value, numbers.Integral))
            or (numeric and not isinstance(value, numbers.Real | np.generic))
        ):
            declared = getattr(kind, "__name__", kind)
            raise self.error(
                name,
                f"{name} is a {type(value).__name__}, but is declared as {declared}",
                "pass that, or change the annotation",
            )
        return value
