"""Warn of host code that was built without the flags that report its accesses to pinned memory."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

from tilefold.acl.runtime import call_sites, findings
from tilefold.chips import instrumentation

# `tilefold run` lists here the user's own shared libraries, one on each line.
LIBRARIES_VARIABLE = "TILEFOLD_USER_LIBRARIES"

_examined: set[str] = set()


@cache
def _wrapped_functions() -> set[str]:
    return set(re.findall(r"--wrap=(\w+)", " ".join(instrumentation.LINK_FLAGS)))


def _unchecked_part(binary: Path) -> str | None:
    """Say whose accesses in a binary go unreported, and how to mend that."""
    compile_advice = f"compile with @{instrumentation.COMPILE_FLAGS_FILE}, from the SDK's lib64"
    try:
        symbols = subprocess.run(["readelf", "--dyn-syms", "--wide", binary], capture_output=True).stdout
    except FileNotFoundError:
        return f"{binary.name}, as far as can be told without readelf; install binutils"
    imported = set(re.findall(r" UND (\w+)", os.fsdecode(symbols)))
    if sources := instrumentation.unchecked_sources(binary):
        return f"{', '.join(sources)}; {compile_advice}"
    if "__tsan_init" not in imported:
        return f"{binary.name}; {compile_advice}"
    if unwrapped := sorted(imported & _wrapped_functions()):
        link_advice = f"link with @{instrumentation.LINK_FLAGS_FILE}, from the SDK's lib64"
        return f"{binary.name}'s calls of {', '.join(unwrapped)}; {link_advice}"
    return None


def warn_of_unchecked_code(function: str, site: call_sites.CallSite) -> None:
    """Examine the program, the user's libraries and the binary that is calling, once each."""
    binaries = [call_sites.program(), *os.environ.get(LIBRARIES_VARIABLE, "").splitlines()]
    if site.frames and not site.script_line:
        binaries.append(site.frames[0].binary)
    fresh = [binary for binary in dict.fromkeys(binaries) if binary not in _examined]
    _examined.update(fresh)
    if parts := [part for binary in fresh if (part := _unchecked_part(Path(binary)))]:
        findings.warn(function, "; ".join(f"accesses to pinned memory go unchecked in {part}" for part in parts))
