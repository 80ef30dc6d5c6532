"""Run the GPU engine on a GPU if there is one, and else in Triton's interpreter."""

import os
from dataclasses import replace

import pytest

pytest.importorskip("triton")
DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
if DEVICE == "cuda" and not pytest.importorskip("torch").cuda.is_available():
    pytest.skip("PyTorch cannot use this machine's GPU; set TRITON_INTERPRET=1", allow_module_level=True)


def use_gpu_engine(monkeypatch):
    from tilefold.backends.tensors.engines import ENGINES

    monkeypatch.setitem(ENGINES, DEVICE, ENGINES["cuda"])


def quicken_the_interpreter(monkeypatch):
    """Spares Triton's interpreter work that changes no result, and that would take most of its time."""
    from triton.runtime import interpreter

    # It tests each integer operation for overflow, but drops the outcome unless it is debugging.
    builder = interpreter.interpreter_builder
    monkeypatch.setattr(builder, "options", replace(builder.options, sanitize_overflow=builder.options.debug))
    _patch_the_language_once_in_a_launch(interpreter, monkeypatch)


def _patch_the_language_once_in_a_launch(interpreter, monkeypatch):
    """The interpreter searches its whole language for functions to replace, at each call of a kernel's helper.

    They stay replaced until the launch ends, so only the first search for each module does anything.
    """
    patch_language = interpreter._patch_lang
    launch = interpreter.GridExecutor.__call__
    prepared = set()

    def patch_language_once(function):
        if function.__module__ in prepared:
            return None
        prepared.add(function.__module__)
        return patch_language(function)

    def launch_afresh(*arguments, **keywords):
        prepared.clear()
        return launch(*arguments, **keywords)

    monkeypatch.setattr(interpreter, "_patch_lang", patch_language_once)
    monkeypatch.setattr(interpreter.GridExecutor, "__call__", launch_afresh)
