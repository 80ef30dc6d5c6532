"""The system's C and C++ compilers."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tilefold.chips.source_files import is_cpp, is_source

INCLUDE = Path(__file__).with_name("include")
OUR_SOURCES = Path(__file__).with_name("c")


def is_input(path: Path) -> bool:
    """A source, or something to link."""
    return is_source(path) or path.suffix in (".o", ".a", ".so")


def is_executable(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF" and not is_input(path)


def needs_cpp_library(path: Path) -> bool:
    """A compiled file shows it by its mangled names."""
    return (
        is_cpp(path) if is_source(path) else re.search(rb"\0(_Z[A-Za-z]|__cxa_|__gxx_)", path.read_bytes()) is not None
    )


def words_of(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise ValueError(f"cannot read {variable}: {error}") from None


def compiler(cpp: bool = False) -> list[str]:
    if sys.platform != "linux":
        raise OSError("C and C++ programs need Linux; elsewhere, use tilefold.dsp and tilefold.acl from Python")
    variable, language, usual = (
        ("CXX", "C++", ("c++", "g++", "clang++")) if cpp else ("CC", "C", ("cc", "gcc", "clang"))
    )
    chosen = words_of(variable)
    for command in [chosen] if chosen else [[name] for name in usual]:
        if shutil.which(command[0]):
            return command
    raise OSError(
        f"found no {language} compiler{f' named {chosen[0]!r} ({variable})' if chosen else ''}; install {usual[1]}"
        f" (apt install build-essential, or dnf install gcc-c++), or name one in {variable}"
    )


def build(command: list[str], *arguments: str | Path, failure: str) -> None:
    """The compiler's own messages go to standard error as they are."""
    if subprocess.run([*command, *arguments], stdin=subprocess.DEVNULL).returncode:
        raise ValueError(f"{failure}; the compiler's messages are above")
