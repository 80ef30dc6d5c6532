"""The disk cache of compiled kernels. Any fault in it only costs a compilation."""

import hashlib
import os
import re
import sys
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import llvmlite

from tilefold.cpu.runtime import target
from tilefold.cpu.runtime.sources import SOURCES_HASH

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_UNUSED_SECONDS = 30 * 24 * 3600
# The folder may hold other files.
_FILE_NAME = re.compile(r"tilefold_(?P<version>[0-9a-f]{16})_[0-9a-f]{32}\.(?:kernel|[0-9a-f]{16}\.draft)")


def folder() -> Path | None:
    """This user's cache folder, or None for a user with no home."""
    if chosen := os.environ.get("TILEFOLD_CACHE_DIR"):
        return Path(os.path.expanduser(chosen))
    if base := os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"):
        return Path(base, "tilefold")
    try:
        return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache") / "tilefold"
    except RuntimeError:
        return None


def usable_folder() -> Path | None:
    """The folder, made if need be. It holds machine code, so one that other users control is not trusted."""
    path = folder()
    if path is None:
        return None
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = path.stat()
    except OSError:
        return None
    if sys.platform != "win32" and (status.st_uid not in (0, os.geteuid()) or status.st_mode & 0o002):
        return None
    return path


@cache
def version() -> str:
    """A hash of all that shapes machine code, apart from a kernel's own name and parameters."""
    digest = hashlib.sha256(repr((llvmlite.__version__, sys.version, target.current())).encode())
    digest.update(SOURCES_HASH)
    return digest.hexdigest()[:16]


def key(description: str) -> str:
    return f"tilefold_{version()}_{hashlib.sha256(description.encode()).hexdigest()[:32]}"


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def read(name: str) -> bytes | None:
    if (home := usable_folder()) is None:
        return None
    _prune_once(home)
    path = home / f"{name}.kernel"
    try:
        content = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # many file systems keep no time of access
    checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return code if checksum == _checksum(name, code) else None


def write(name: str, code: bytes) -> None:
    if (home := usable_folder()) is None:
        return
    draft = home / f"{name}.{os.urandom(8).hex()}.draft"
    with suppress(OSError):
        try:
            with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
                file.write(_checksum(name, code) + code)
            os.replace(draft, home / f"{name}.kernel")
        finally:
            draft.unlink(missing_ok=True)


@cache
def _prune_once(home: Path) -> None:
    """Remove the versions that nobody has used for a month. A process that still runs one has its code in memory."""
    others = defaultdict(list)
    with suppress(OSError):
        for name in os.listdir(home):
            if (ours := _FILE_NAME.fullmatch(name)) and ours["version"] != version():
                others[ours["version"]].append(home / name)
    for paths in others.values():
        with suppress(OSError):  # another process is pruning too, or the folder is read-only
            if all(time.time() - path.stat().st_mtime > _UNUSED_SECONDS for path in paths):
                for path in paths:
                    path.unlink()
