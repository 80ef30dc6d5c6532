"""Shared by the DSP's tests and the scripts that measure its checks."""

import contextlib
import io
import os
import subprocess
from pathlib import Path
from unittest import mock

from tilefold.chips.instrumentation import COMPILE_FLAGS, LINK_FLAGS
from tilefold.cli import main
from tilefold.sdk.dsp.library import build_object
from tilefold.sdk.toolchain import INCLUDE

PROGRAMS = Path(__file__).with_name("programs")
STRICT = ["-Wall", "-Wextra", "-Werror"]


def build_for_dsp(folder, compiler, *words):
    """Builds a program once, for many runs."""
    flags = *STRICT, "-gdwarf-4", "-fno-strict-aliasing", f"-I{INCLUDE}", *COMPILE_FLAGS, *LINK_FLAGS
    subprocess.run([compiler, *words, *flags, build_object(folder), "-o", folder / "program"], check=True)
    return folder / "program"


def run_captured(*words):
    """Returns the status of `tilefold run`, and its own messages."""
    with mock.patch.dict(os.environ, TILEFOLD_STRICT="0"), contextlib.redirect_stderr(io.StringIO()) as errors:
        return main(["run", *map(str, words)]), errors.getvalue()
