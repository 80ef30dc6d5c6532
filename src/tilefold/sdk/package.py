"""Write the headers, libraries and CMake package that a user's own build needs."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tilefold.sdk.acl.libraries import build_libraries
from tilefold.sdk.dsp.library import build_archive
from tilefold.sdk.toolchain import INCLUDE, OUR_SOURCES

_CMAKE = Path("share/cmake/tilefold/tilefoldConfig.cmake")


def write(folder: Path, has_acl: bool = True, operator_files: Sequence[Path] = ()) -> None:
    """An earlier SDK of ours is replaced. Anyone else's files are not."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"cannot write the SDK to {folder}: it is not a folder")
    with tempfile.TemporaryDirectory() as temporary:
        draft = Path(temporary)
        if has_acl:
            build_libraries(draft, operator_files)
        (draft / "lib64").mkdir(exist_ok=True)
        build_archive(draft / "lib64")
        files = {_CMAKE.with_name(script.name): script for script in OUR_SOURCES.glob("*.cmake")}
        files |= {"include" / header.relative_to(INCLUDE): header for header in INCLUDE.rglob("*.h")}
        files |= {made.relative_to(draft): made for made in draft.rglob("*") if made.is_file()}
        taken = [folder / name for name in files if os.path.lexists(folder / name)]
        if taken and not (folder / _CMAKE).is_file():
            raise ValueError(f"{taken[0]} exists, and tilefold did not write it; choose another folder")
        for name, source in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink(missing_ok=True)  # a running program keeps the old library
            shutil.copyfile(source, folder / name)
