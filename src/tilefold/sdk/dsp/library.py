"""Build the code that makes a process a DSP core."""

import shlex
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from tilefold.chips import instrumentation
from tilefold.sdk import toolchain
from tilefold.sdk.toolchain import INCLUDE, OUR_SOURCES

NAME = "tilefold_dsp"

_SOURCES = instrumentation.SOURCE, OUR_SOURCES / "dsp" / "checks.c", OUR_SOURCES / "core.c"
_FLAGS = "-O1", "-std=gnu11", "-fPIE", f"-I{INCLUDE}"
_FAILURE = "cannot build the DSP library"


@cache
def _object_code(*compiler: str) -> bytes:
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor() as pool:

        def compile_part(source: Path) -> Path:
            part = Path(temporary, source.stem + ".o")
            toolchain.build(list(compiler), *_FLAGS, "-c", source, "-o", part, failure=_FAILURE)
            return part

        whole = Path(temporary, "whole.o")
        parts = list(pool.map(compile_part, _SOURCES))
        toolchain.build(list(compiler), "-r", "-nostdlib", *parts, "-o", whole, failure=_FAILURE)
        # dsp/runtime/coverage.py searches .text for the program's atomic instructions, and must not find ours.
        copier = toolchain.words_of("OBJCOPY") or ["objcopy"]
        toolchain.build(copier, "--rename-section", ".text=tilefold_text", whole, failure=_FAILURE)
        return whole.read_bytes()


def build_object(folder: Path) -> Path:
    target = folder / "core.o"
    target.write_bytes(_object_code(*toolchain.compiler()))
    return target


def build_archive(folder: Path) -> None:
    """Write the library, and the files of flags that a program is built with."""
    instrumentation.write_flags(folder)
    with tempfile.TemporaryDirectory() as temporary:
        core, archiver = build_object(Path(temporary)), toolchain.words_of("AR") or ["ar"]
        toolchain.build(archiver, "rcs", folder / f"lib{NAME}.a", core, failure="cannot archive the DSP library")


def build_command(sdk: Path) -> str:
    """Return the shell command that builds main.c with the SDK in this folder."""
    include, libraries = sdk.absolute() / "include", sdk.absolute() / "lib64"
    compiling = f"-I{include}", f"@{libraries / instrumentation.COMPILE_FLAGS_FILE}"
    linking = f"-L{libraries}", f"-l{NAME}", f"@{libraries / instrumentation.LINK_FLAGS_FILE}"
    return shlex.join(["cc", "-g", "main.c", *compiling, *linking, "-o", "program"])
