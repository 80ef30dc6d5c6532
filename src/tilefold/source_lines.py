"""Find the user's source line behind an address."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

STARTER = "tilefold_starter"  # the source that calls a `void main`


def source_line(executable: Path, offsets: Iterable[int]) -> str:
    """The first of these places that is in the user's own code, as " at file:line". Empty without addr2line."""
    command = ["addr2line", "--inlines", "-e", str(executable), *(f"{offset:#x}" for offset in offsets if offset > 0)]
    try:
        printed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return ""
    for path, line in re.findall(r"^(/.*):([1-9]\d*)", os.fsdecode(printed), re.MULTILINE):
        if not path.startswith(("/usr/include/", "/usr/lib/")) and Path(path).stem != STARTER:
            return f" at {os.path.basename(path)}:{line}"
    return ""
