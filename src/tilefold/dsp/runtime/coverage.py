"""Decide from a built program which checks can run on it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from tilefold.chips.instrumentation import unchecked_sources
from tilefold.dsp.runtime.executable import output_of, reports_accesses

REBUILD = "build with the flags that `tilefold sdk DIR` prints, or with its CMake target"

_CHECKED_MARK = b"built with tilefold's checks"  # as in sdk/include/tilefold_checks.h
_SYSTEM_LIBRARY = re.compile(
    r"(ld-|lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|unwind|atomic|gomp|ubsan)\.)"
)
# These are the atomic instructions of x86-64 and AArch64, as objdump prints them.
_ATOMIC = re.compile(rb"^ *[0-9a-f]+:\t(?:lock |xchg .*\(|ldar|stlr|lda?xr|cas|swp|ldadd)", re.MULTILINE)
# These functions can order cores without our seeing it.
_UNSEEN_ORDER = re.compile(rb" UND (sem_init|pthread_spin_init|pthread_\w+_setpshared|__atomic_\w+)\b")
_THREADS = re.compile(rb" UND (pthread_create|thrd_create|fork|GOMP_parallel|_ZNSt6thread15_M_start_thread\w*)\b")


class Coverage(NamedTuple):
    checks_races: bool
    checks_unwritten: bool
    warnings: list[str]


def _own_libraries(executable: Path) -> list[Path]:
    """Return the shared libraries that a program loads, less the compiler's and the C library's."""
    found = re.findall(r"(?:^\t|=> )(\S*/.*) \(0x", os.fsdecode(output_of("ldd", executable)), re.MULTILINE)
    return [path for path in map(Path, found) if path.is_file() and not _SYSTEM_LIBRARY.match(path.name)]


def _unchecked_parts(binary: Path, is_library: bool) -> list[str]:
    has_checked_code = _CHECKED_MARK in binary.read_bytes()
    if is_library and not has_checked_code:
        return [binary.name]
    return unchecked_sources(binary) or ([] if has_checked_code else [binary.name])


def _has_atomic_instructions(binary: Path) -> bool:
    """Checked code has none, and our own library's are in a section of their own."""
    return _ATOMIC.search(output_of("objdump", "-d", "--no-show-raw-insn", "-j", ".text", binary)) is not None


def _inspect(executable: Path, wants_races: bool) -> Coverage:
    binaries = [executable, *_own_libraries(executable)]
    unchecked = {binary: parts for binary in binaries if (parts := _unchecked_parts(binary, binary != executable))}
    imports = output_of("readelf", "--dyn-syms", "--wide", *binaries)
    checks_races = wants_races
    warnings = []
    if unchecked:
        # Unseen writes would make sound reads look wrong, and unseen atomic operations would make up races.
        checks_races = wants_races and not any(map(_has_atomic_instructions, unchecked))
        names = ", ".join(name for parts in unchecked.values() for name in parts)
        races = "races in that code" if checks_races else "races"
        warnings.append(
            f"tilefold's flags are missing from {names}, so reads of unwritten memory and {races} go unchecked;"
            f" {REBUILD}"
        )
    if checks_races and (call := _UNSEEN_ORDER.search(imports)):
        checks_races = False
        warnings.append(f"races go unchecked, because the program calls {call[1].decode()}, which may order its cores")
    if checks_races and _THREADS.search(imports):
        warnings.append("races among one core's own threads or child processes go unchecked")
    return Coverage(checks_races, not unchecked, warnings)


def coverage_of(executable: Path, wants_races: bool) -> Coverage:
    if not reports_accesses(executable):
        cause = f"{executable.name} has the DSP library of an earlier tilefold; write the SDK again, and {REBUILD}"
    else:
        try:
            return _inspect(executable, wants_races)
        except FileNotFoundError as error:
            cause = f"{error.filename} is not installed"
    return Coverage(False, False, [f"races and reads of unwritten memory go unchecked, because {cause}"])
