"""The disk cache of compiled kernels. Any fault in it only costs a compilation."""

import hashlib
import importlib.util
import os
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite

from tilefold.cpu.runtime import target

_PACKAGE = Path(__file__).resolve().parents[2]
_CHECKSUM_BYTES = hashlib.sha256().digest_size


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
def _build_fingerprint() -> bytes:
    """A hash of all that shapes machine code. Numba's version file stands in for a slow `import numba`."""
    sources = [_PACKAGE / "dtypes.py", _PACKAGE / "modes.py", *sorted((_PACKAGE / "cpu").rglob("*.py"))]
    numba = importlib.util.find_spec("numba")
    if numba and numba.origin:
        sources += Path(numba.origin).parent.glob("_version.py")
    digest = hashlib.sha256(repr((llvmlite.__version__, sys.version, target.current())).encode())
    for source in sources:
        digest.update(source.read_bytes())
    return digest.digest()


def key(description: str) -> str:
    return hashlib.sha256(_build_fingerprint() + description.encode()).hexdigest()[:32]


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def read(name: str) -> bytes | None:
    if (home := usable_folder()) is None:
        return None
    try:
        content = (home / f"{name}.kernel").read_bytes()
    except OSError:
        return None
    checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return code if checksum == _checksum(name, code) else None


def write(name: str, code: bytes) -> None:
    if (home := usable_folder()) is None:
        return
    with suppress(OSError):
        descriptor, draft = tempfile.mkstemp(dir=home, suffix=".draft")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(_checksum(name, code) + code)
            os.replace(draft, home / f"{name}.kernel")
        finally:
            Path(draft).unlink(missing_ok=True)
