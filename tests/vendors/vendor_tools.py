"""Shared by the tests that compile programs."""

import sys
from pathlib import Path

import pytest

from tilefold.cli import main

PROGRAMS = Path(__file__).with_name("programs")
EXAMPLES = Path(__file__).parents[2] / "examples"
STRICT = ["-Wall", "-Wextra", "-Werror"]

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="C programs need Linux")


def run(capfd, *words):
    """The status, output and errors of `tilefold run`."""
    return main(["run", *map(str, words)]), *capfd.readouterr()
