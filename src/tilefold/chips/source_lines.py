"""Find the user's source line behind an address."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

STARTER = "tilefold_starter"  # the source that calls a `void main`
_SYSTEM_HEADER = re.compile(r"^/usr/(include|lib)/|/include/c\+\+/|/sysroot/usr/include/")


def source_line(executable: Path, offsets: Iterable[int]) -> str:
    """The first of these places that is in the user's own code, as " at file:line". Empty without addr2line."""
    command = ["addr2line", "--inlines", "-e", str(executable), *(f"{offset:#x}" for offset in offsets if offset > 0)]
    try:
        printed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return ""
    for path, line in re.findall(r"^(/.*):([1-9]\d*)", os.fsdecode(printed), re.MULTILINE):
        if not _SYSTEM_HEADER.search(os.path.normpath(path)) and Path(path).stem != STARTER:
            return f" at {os.path.basename(path)}:{line}"
    return ""


class Places:
    """Names the places of calls in one program, and looks each address up only once."""

    def __init__(self, executable: Path) -> None:
        self._executable = executable
        self._lines: dict[int, str] = {}

    def of_calls(self, return_addresses: Sequence[int]) -> str:
        """Return the innermost call in the user's own code as " at file:line", or else the innermost one's offset."""
        for address in return_addresses:
            if address not in self._lines:
                self._lines[address] = source_line(self._executable, [address - 1])
            if self._lines[address]:
                return self._lines[address]
        return f" at {self._executable.name}+{return_addresses[0] - 1:#x} (-g gives the line)"
