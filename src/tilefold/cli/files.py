"""Write files without ever leaving half of one."""

import errno
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from tilefold.chips.processes import ENDINGS


def is_same(first: Path, second: Path) -> bool:
    """Say whether both exist and are one file, through any link or spelling."""
    return os.path.exists(first) and os.path.exists(second) and first.samefile(second)


def check_not_inputs(output: Path | None, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if output and is_same(path, output):
            raise ValueError(f"cannot write {output}: it is the input {path}")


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


def check_room(path: Path, size: int) -> None:
    """An empty array's result can be of any size. Refuse it without filling the disk first."""
    usage = shutil.disk_usage(Path(os.path.realpath(path)).parent)
    if usage.total and size > usage.free:  # some network file systems report no sizes
        raise OSError(errno.ENOSPC, f"there is no room for {size} bytes")


@contextmanager
def _ending_after_cleanup() -> Iterator[None]:
    """A signal that would end the process unwinds the stack first."""
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # another must not interrupt the cleanup
            raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    ours = [ending for ending in ENDINGS if is_main and signal.getsignal(ending) == signal.SIG_DFL]
    try:
        for ending in ours:
            signal.signal(ending, unwind)
        yield
    finally:
        for ending in ours:
            signal.signal(ending, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or 'the disk is full, or the file too large'}") from error


def write(writers: Mapping[Path, Callable[[IO[bytes]], object]]) -> None:
    """No file is replaced until all the new ones are complete."""
    drafts = []
    with _ending_after_cleanup(), ExitStack() as cleanup:
        for path, fill in writers.items():
            target = Path(os.path.realpath(path))
            draft = target.with_name(f".tilefold-{secrets.token_hex(8)}.draft")
            drafts.append((path, draft, target))
            cleanup.callback(draft.unlink, missing_ok=True)
            with _naming(path), draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                fill(file)
                file.flush()
                os.fsync(file.fileno())
        for path, draft, target in drafts:
            with _naming(path):
                os.replace(draft, target)
