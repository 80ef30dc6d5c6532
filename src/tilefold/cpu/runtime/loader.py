"""Find a kernel's machine code, in memory, on disk or by compiling it, and give its address."""

import ctypes
import os
import threading
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from tilefold.cpu.runtime import cache as disk
from tilefold.cpu.runtime import target

_lock = threading.RLock()
_addresses: dict[str, int] = {}

if hasattr(os, "register_at_fork"):
    # A child must not inherit a compiler that another thread was halfway through.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def keep_forever(value: object) -> None:
    """Worker threads outlive the interpreter's clean-up, so what they use must too."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


@cache
def _engine() -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.current().machine())
    keep_forever(engine)
    return engine


def kernel(name: str, *parameters: object) -> int:
    """The address of `module.function` in `tilefold.cpu.kernels`, specialised for `parameters`.

    The parameters' `repr` is part of the cache key, so it must tell them apart.
    """
    description = f"{name}{parameters!r}"
    if description not in _addresses:
        with _lock:
            if description not in _addresses:
                _addresses[description] = _load(f"tilefold_{disk.key(description)}", name, parameters)
    return _addresses[description]


def _load(symbol: str, name: str, parameters: tuple[object, ...]) -> int:
    engine = _engine()
    code = disk.read(symbol)
    if code is None:
        from tilefold.cpu.runtime import compiler  # imports Numba, which a warm start does without

        code = bytes(target.current().machine().emit_object(compiler.build(symbol, name, parameters)))
        disk.write(symbol, code)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(symbol))
