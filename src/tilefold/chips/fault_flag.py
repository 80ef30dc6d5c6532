"""Lets `tilefold run` learn of a fault in the program or its children, however they end."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_VARIABLE = "TILEFOLD_FAULT_FLAG"


@contextmanager
def watching() -> Iterator[Path]:
    """Yield a path that comes to exist when this process, or one that it starts, raises the flag."""
    outer = os.environ.get(_VARIABLE)
    with tempfile.TemporaryDirectory(prefix="tilefold-") as folder:
        flag = Path(folder, "fault")
        os.environ[_VARIABLE] = str(flag)
        try:
            yield flag
        finally:
            os.environ.pop(_VARIABLE, None)
            if outer:
                os.environ[_VARIABLE] = outer


def is_watched() -> bool:
    return _VARIABLE in os.environ


def raise_flag() -> None:
    if is_watched():
        with suppress(FileNotFoundError):  # a program may outlive the command that started it
            Path(os.environ[_VARIABLE]).touch()
