"""Find a kernel's machine code, in memory, on disk or by compiling it, and give its address."""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

from tilefold.cpu.runtime import cache as disk
from tilefold.cpu.runtime import target
from tilefold.cpu.runtime.sources import source_of
from tilefold.interrupts import uninterrupted

_addresses: dict[tuple[object, ...], int] = {}


def keep_forever(value: object) -> None:
    """Worker threads outlive the interpreter's clean-up, so what they use must too."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


@cache
def _engine() -> Any:
    llvm = target.binding()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.current().machine())
    keep_forever(engine)
    return engine


def kernel(function: Callable[..., object], *parameters: object) -> int:
    """The address of a kernel: `function` itself, or what it returns for `parameters`.

    The parameters' `repr` is part of the disk cache's key, so it must tell them apart.
    """
    key = function, *parameters
    if key not in _addresses:
        uninterrupted(partial(_load_once, key))
    return _addresses[key]


def _describe(value: object) -> str:
    """The same in every process."""
    if isinstance(value, FunctionType):
        if value.__closure__ or source_of(value.__code__.co_filename) is None:
            raise ValueError(f"{value.__qualname__} shapes a kernel, so it must be a top-level function under cpu/")
        return f"{value.__module__}.{value.__qualname__}"
    return f"({', '.join(map(_describe, value))})" if isinstance(value, tuple) else repr(value)


def _load_once(key: tuple[object, ...]) -> None:
    """Only one thread at a time runs this, since it is `uninterrupted`."""
    if key not in _addresses:
        _addresses[key] = _load(disk.key(_describe(key)), *key)


def _load(symbol: str, function: Any, *parameters: object) -> int:
    code = disk.read(symbol)
    if code is None:
        from tilefold.cpu.compiler.build import optimised  # a warm start does without

        module = optimised(function(*parameters) if parameters else function, symbol)
        code = bytes(target.current().machine().emit_object(module))
        disk.write(symbol, code)
    return link(symbol, code)


def link(symbol: str, code: bytes) -> int:
    """Load object code into this process, and give the symbol's address."""
    engine = _engine()
    engine.add_object_file(target.binding().ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(symbol))
