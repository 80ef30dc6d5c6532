"""Tell a program's source files by their names."""

from pathlib import Path

CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++")


def is_cpp(source: Path) -> bool:
    return source.suffix == ".C" or source.suffix.lower() in CPP_SUFFIXES


def is_source(path: Path) -> bool:
    return path.suffix == ".c" or is_cpp(path)
