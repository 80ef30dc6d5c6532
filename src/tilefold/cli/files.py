"""Write files without ever leaving half of one."""

import os
import secrets
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO


def check_targets(paths: Iterable[Path | None], suffixes: Collection[str]) -> None:
    """Find what would stop a save before the work is done."""
    seen = set()
    for path in filter(None, paths):
        target = Path(os.path.realpath(path))
        if path.suffix.lower() not in suffixes:
            raise ValueError(f"cannot write {path}: the name must end in {', '.join(suffixes)}")
        if not target.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise ValueError(f"cannot write {path}: it is not a writeable file")
        if target in seen:
            raise ValueError(f"cannot write two results to {path}")
        seen.add(target)


def write(writers: Mapping[Path, Callable[[IO[bytes]], object]]) -> None:
    """No file is replaced until all the new ones are complete."""
    drafts = {}
    with ExitStack() as cleanup:
        for path, fill in writers.items():
            target = Path(os.path.realpath(path))
            draft = drafts[target] = target.with_name(f".tilefold-{secrets.token_hex(8)}.draft")
            cleanup.callback(draft.unlink, missing_ok=True)
            try:
                draft.touch(exist_ok=False)
                with draft.open("wb") as file:
                    if target.exists():
                        shutil.copymode(target, draft)
                    fill(file)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise OSError(
                    f"cannot write {path}: {error.strerror or 'the disk is full, or the file too large'}"
                ) from error
        for target, draft in drafts.items():
            os.replace(draft, target)
