"""What a built program's own bytes say about how to run it."""

import re
import subprocess
from pathlib import Path

# This is in sdk/c/core.c. Protocol 1 is that of libraries that report no accesses; their messages are the same.
_MARK = b"tilefold DSP core, protocol %d"


def is_dsp_program(executable: Path) -> bool:
    return reports_accesses(executable) or _MARK % 1 in executable.read_bytes()


def reports_accesses(executable: Path) -> bool:
    return _MARK % 2 in executable.read_bytes()


def output_of(*command: str | Path) -> bytes:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout


def has_void_main(executable: Path) -> bool:
    """Whether the debug information gives `main` no result. False if that cannot be told."""
    try:
        printed = output_of("readelf", "--debug-dump=info", "--dwarf-depth=2", executable)
    except FileNotFoundError:
        return False
    for unit in printed.split(b"(DW_TAG_compile_unit)"):
        if b"(DW_TAG_base_type)" not in unit:  # -g1 records no types at all
            continue
        for entry in unit.split(b"(DW_TAG_"):
            if entry.startswith(b"subprogram") and re.search(rb"DW_AT_name .*: main$", entry, re.MULTILINE):
                return b"DW_AT_type" not in entry
    return False
