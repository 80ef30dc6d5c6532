"""The source files that shape machine code, as they were when tilefold was imported.

Reading them only once means that an upgrade under a running process cannot mix two versions in a kernel, or file an old
kernel as a new one.
"""

import hashlib
import os
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
_OUTSIDE = "dtypes.py", "forking.py", "interrupts.py", "modes.py", "sizes.py"
_FILES = *(_PACKAGE / name for name in _OUTSIDE), *sorted(_PACKAGE.glob("cpu/**/*.py"))

SOURCES = {os.path.abspath(path): path.read_bytes() for path in _FILES}
SOURCES_HASH = hashlib.sha256(b"".join(SOURCES.values())).digest()


def source_of(filename: str) -> bytes | None:
    """Find a file by the name that its code has. That is spelt as its entry in `sys.path` is, such as `./`."""
    return SOURCES.get(os.path.abspath(filename))
