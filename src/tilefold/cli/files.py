"""Read .npy files, and write files without ever leaving half of one."""

import os
import secrets
import shutil
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tokenize import TokenError

import numpy as np

from tilefold.dtypes import BF16, Array, supported


def read(path: Path) -> Array:
    """Map an array into memory. Nothing is unpickled."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file")
    with path.open("rb") as file:
        if file.read(len(np.lib.format.MAGIC_PREFIX)) != np.lib.format.MAGIC_PREFIX:
            raise ValueError(f"{path} is not a .npy file; save the array with numpy.save")
    try:
        with warnings.catch_warnings(action="ignore"):
            array: Array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        if "Python objects" in str(error):
            raise ValueError(f"{path} holds pickled Python objects, which are never loaded") from error
        cause = "it is shorter than its header says" if "mmap" in str(error) else "its header cannot be read"
        raise ValueError(f"{path} is truncated or damaged: {cause}") from error
    if array.dtype == np.dtype("V2"):  # all that numpy.save records of bfloat16
        array = array.view(BF16)
    supported(array.dtype, str(path))
    return array


def check_targets(paths: Iterable[Path | None], suffix: str = ".npy") -> None:
    """Find what would stop a save before the work is done."""
    seen = set()
    for path in filter(None, paths):
        target = Path(os.path.realpath(path))
        if path.suffix.lower() != suffix:
            raise ValueError(f"cannot write {path}: the name must end in {suffix}")
        if not target.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise ValueError(f"cannot write {path}: it is not a writeable file")
        if target in seen:
            raise ValueError(f"cannot write two results to {path}")
        seen.add(target)


def write(contents: Mapping[Path, Array | str]) -> None:
    """No file is replaced until all the new ones are complete."""
    drafts = {}
    with ExitStack() as cleanup:
        for path, content in contents.items():
            target = Path(os.path.realpath(path))
            draft = drafts[target] = target.with_name(f".tilefold-{secrets.token_hex(8)}.draft")
            cleanup.callback(draft.unlink, missing_ok=True)
            try:
                with draft.open("xb") as file:
                    if target.exists():
                        shutil.copymode(target, draft)
                    if isinstance(content, str):
                        file.write(content.encode(errors="replace"))
                    else:
                        np.save(file, content, allow_pickle=False)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise OSError(
                    f"cannot write {path}: {error.strerror or 'the disk is full, or the file too large'}"
                ) from error
        for target, draft in drafts.items():
            os.replace(draft, target)
