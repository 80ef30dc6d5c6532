"""Include reduce.h in a source, less whatever the source declares itself."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tilefold.sdk.toolchain import INCLUDE

FORCED_HEADER = "-include", str(INCLUDE / "reduce.h")
# reduce.h has one match of each, so a second is the source's own.
_DEFINITIONS = {
    "TILEFOLD_OWN_PARAMETER": rb"\bstruct\s+ReduceParameter\s*\{",
    "TILEFOLD_OWN_PARAMETER_NAME": rb"\}\s*ReduceParameter\s*;",
    "TILEFOLD_OWN_MODES": rb"\benum\b[^{};]*\{(?:[^{}]*,)?(?:\s|#[^\n]*)*Reduce_(?:Mean|Max|Min|Prod|A?Sum|L2Norm)",
    "TILEFOLD_OWN_HALF": rb"(?:\btypedef\b[^;{}]*|\}\s*)\bhalf\s*;",
}


def header_flags(command: Sequence[str], unit: Sequence[str | Path], expanded: bytes) -> list[str]:
    """`expanded` is the source as preprocessed with the whole header."""
    own = [f"-D{macro}" for macro, pattern in _DEFINITIONS.items() if len(re.findall(pattern, expanded)) > 1]
    if not own:
        return list(FORCED_HEADER)
    choices = [[*FORCED_HEADER], [*own, *FORCED_HEADER], [*own, "-DTILEFOLD_OWN_FUNCTIONS", *FORCED_HEADER], []]
    for flags in choices:
        if not subprocess.run([*command, *flags, "-fsyntax-only", *unit], capture_output=True).returncode:
            return flags
    return choices[1]
