"""Shared by the tests that compile programs."""

import sys
from pathlib import Path

import pytest

from tilefold.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="C programs need Linux")


def run(capfd, *words):
    """The status, output and errors of `tilefold run`."""
    return main(["run", *map(str, words)]), *capfd.readouterr()
