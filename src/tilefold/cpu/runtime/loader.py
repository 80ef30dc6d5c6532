"""Find a kernel's machine code, in memory, on disk or by compiling it, and give its address."""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Protocol, cast

from tilefold.cpu.runtime import cache as disk
from tilefold.cpu.runtime import target
from tilefold.cpu.runtime.sources import source_of
from tilefold.interrupts import uninterrupted

_addresses: dict[tuple[object, ...], int] = {}


class _Engine(Protocol):
    """What we use of llvmlite's execution engine, which has no types."""

    def add_object_file(self, object_file: object) -> None: ...
    def finalize_object(self) -> None: ...
    def get_function_address(self, name: str) -> int: ...


def keep_forever(value: object) -> None:
    """Never free `value`. Worker threads outlive the interpreter's clean-up, so what they use must too."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


@cache
def _engine() -> _Engine:
    llvm = target.binding()
    engine: _Engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.current().machine())
    keep_forever(engine)
    return engine


def kernel(function: Callable[..., object], *parameters: object) -> int:
    """Give the address of a kernel. With no `parameters` that is `function`; otherwise `function` makes it from them.

    The parameters' `repr` is part of the disk cache's key, so it must tell them apart.
    """
    key = function, *parameters
    if key not in _addresses:
        uninterrupted(partial(_load_once, function, parameters))
    return _addresses[key]


def _describe(value: object) -> str:
    """Describe a kernel's function or parameters in words that are the same in every process."""
    if isinstance(value, FunctionType):
        if value.__closure__ or source_of(value.__code__.co_filename) is None:
            raise ValueError(f"{value.__qualname__} shapes a kernel, so it must be a top-level function under cpu/")
        return f"{value.__module__}.{value.__qualname__}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_describe, value))})"
    return repr(value)


def _load_once(function: Callable[..., object], parameters: tuple[object, ...]) -> None:
    """Load a kernel, unless another thread just did. Only one at a time runs this, since it is `uninterrupted`."""
    key = function, *parameters
    if key in _addresses:
        return
    symbol = disk.key(_describe(key))
    code = disk.read(symbol)
    if code is None:
        code = _compile(symbol, function(*parameters) if parameters else function)
        disk.write(symbol, code)
    _addresses[key] = link(symbol, code)


def _compile(symbol: str, function: object) -> bytes:
    from tilefold.cpu.compiler.build import optimised  # A warm start never imports the translator.

    module = optimised(cast(FunctionType, function), symbol)
    return bytes(target.current().machine().emit_object(module))


def link(symbol: str, code: bytes) -> int:
    """Load object code into this process, and give the symbol's address."""
    engine = _engine()
    engine.add_object_file(target.binding().ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(symbol))
