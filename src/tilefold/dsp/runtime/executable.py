"""What a built program's own bytes say about how to run it."""

import os
import re
import subprocess
from pathlib import Path

_MARK = b"tilefold DSP core, protocol 1"  # as in sdk/c/core.c
# Atomic instructions and fences of x86-64 and AArch64, as objdump prints them.
_ATOMIC = re.compile(
    rb"^ *([0-9a-f]+):\t(?:lock |mfence|xchg .*\(|dmb\t|ldar|stlr|lda?xr|cas|swp|ldadd|bl\t.*<__aarch64_)", re.MULTILINE
)
# Writes from threads and children, or just before _exit, would never be passed on; locks work as atomics do.
_LIBRARY_CALL = re.compile(
    rb"<(pthread_create|thrd_create|fork|_exit|_Exit|quick_exit|sem_init|pthread_spin_init|pthread_\w+_setpshared"
    rb"|__atomic_\w+|_ZNSt6thread15_M_start_thread)\w*[@>]"
)
_SYSTEM_LIBRARY = re.compile(
    r"(ld-|lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|unwind|atomic|gomp|ubsan)\.)"
)
_REFERENCE_COUNT = re.compile(rb"/(atomicity|shared_ptr_base)\.h:")


def is_dsp_program(executable: Path) -> bool:
    return _MARK in executable.read_bytes()


def _output(*command: str | Path, given: bytes = b"") -> bytes:
    return subprocess.run(command, input=given, capture_output=True).stdout


def has_void_main(executable: Path) -> bool:
    """Whether the debug information gives `main` no result. False if that cannot be told."""
    try:
        printed = _output("readelf", "--debug-dump=info", "--dwarf-depth=2", executable)
    except FileNotFoundError:
        return False
    for unit in printed.split(b"(DW_TAG_compile_unit)"):
        if b"(DW_TAG_base_type)" not in unit:  # -g1 records no types at all
            continue
        for entry in unit.split(b"(DW_TAG_"):
            if entry.startswith(b"subprogram") and re.search(rb"DW_AT_name .*: main$", entry, re.MULTILINE):
                return b"DW_AT_type" not in entry
    return False


def _own_libraries(executable: Path) -> list[Path]:
    """The shared libraries that a program loads, less the compiler's and the C library's."""
    found = re.findall(r"(?:^\t|=> )(\S*/.*) \(0x", os.fsdecode(_output("ldd", executable)), re.MULTILINE)
    return [path for path in map(Path, found) if path.is_file() and not _SYSTEM_LIBRARY.match(path.name)]


def why_memory_must_be_direct(executable: Path) -> str | None:
    """Why this program needs every write to reach the other cores at once, if it does."""
    try:
        return next(filter(None, map(_need_for_direct_memory, [executable, *_own_libraries(executable)])), None)
    except FileNotFoundError as error:
        return f"{error.filename} is not installed"


def _need_for_direct_memory(binary: Path) -> str | None:
    code = _output("objdump", "-d", "--no-show-raw-insn", binary)
    atomics = _ATOMIC.findall(code)
    places = _output("addr2line", "-e", binary, given=b"\n".join(atomics)).splitlines() if atomics else []
    if call := _LIBRARY_CALL.search(code):
        return f"the program calls {'std::thread' if call[1].startswith(b'_ZN') else call[1].decode()}"
    if not all(map(_REFERENCE_COUNT.search, places)):
        return "the program has atomic operations or fences"
    return None
