"""Expand wildcards in the names of inputs, since the shells of Windows leave that to each program."""

import glob
import os
from pathlib import Path


def _matches(path: Path) -> list[Path]:
    """A file's own name is never a pattern, and one that matches nothing stays for the error to name."""
    if os.path.lexists(path):
        return [path]
    pattern = os.path.expanduser(path)
    found = glob.glob(pattern) or glob.glob(pattern.replace("[", "[[]"))  # a folder may be called `night [2]`
    return list(map(Path, sorted(found))) or [path]


def expand(paths: list[Path] | None) -> list[Path]:
    return [match for path in paths or () for match in _matches(path)]


def expand_to_one(path: Path | None) -> Path | None:
    if path is None:
        return None
    first, *others = _matches(path)
    if others:
        raise ValueError(f"{path} matches {len(others) + 1} files, where one is needed")
    return first
