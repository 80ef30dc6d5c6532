"""Build the code that makes a process a DSP core."""

import tempfile
from pathlib import Path

from tilefold.sdk import toolchain
from tilefold.sdk.toolchain import INCLUDE, OUR_SOURCES

NAME = "tilefold_dsp"


def build_object(folder: Path) -> Path:
    target = folder / "core.o"
    flags = "-O1", "-std=gnu11", "-fPIE", f"-I{INCLUDE}", "-c", OUR_SOURCES / "core.c", "-o", target
    toolchain.build(toolchain.compiler(), *flags, failure="cannot build the DSP library")
    return target


def build_archive(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        core, archiver = build_object(Path(temporary)), toolchain.words_of("AR") or ["ar"]
        toolchain.build(archiver, "rcs", folder / f"lib{NAME}.a", core, failure="cannot archive the DSP library")
