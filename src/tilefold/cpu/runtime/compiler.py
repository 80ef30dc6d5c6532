"""Turn a kernel's Python function into a self-contained LLVM module, with Numba."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_type_hints

import llvmlite.binding as llvm
import numba

from tilefold.cpu.runtime import target
from tilefold.cpu.simd.bridge import OPTIONS, numba_type


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging the user's own functions. Kernels cannot run as Python."""
    disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = disabled


def build(symbol: str, name: str, parameters: tuple[object, ...]) -> Any:
    module_name, function_name = name.split(".")
    function = getattr(importlib.import_module(f"tilefold.cpu.kernels.{module_name}"), function_name)
    if parameters:
        function = function(*parameters)
    *arguments, result = map(numba_type, get_type_hints(function).values())
    with _jit_enabled():
        compiled = numba.cfunc(result(*arguments), **OPTIONS)(function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    _export_only(module, compiled.native_name, symbol)
    return module


def _export_only(module: Any, entry: str, symbol: str) -> None:
    """Drop all that the entry does not use. Numba's error handling goes with it, so loading needs no Numba."""
    for value in (*module.functions, *module.global_variables):
        if value.name == entry:
            value.name = symbol
        elif not value.is_declaration and not value.name.startswith("llvm."):
            value.linkage = "internal"
    builder = llvm.create_pass_builder(target.current().machine(), llvm.create_pipeline_tuning_options(speed_level=1))
    builder.getModulePassManager().run(module, builder)
    needed = [f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")]
    if needed:
        raise RuntimeError(f"kernel {entry} depends on {', '.join(needed)}; a kernel must not raise or allocate")
