"""Make a C or C++ program report each of its accesses to memory, for any chip.

To use it, a chip does this:

1. It defines `tilefold_access`, as sdk/c/accesses.h declares it, and builds `SOURCE` into the same library. The library
   itself is not compiled with `COMPILE_FLAGS`.
2. It compiles the user's sources with `COMPILE_FLAGS`, and with our headers on the include path.
3. It links the program with `LINK_FLAGS`. A shared library that holds `SOURCE` is linked with them too, so its own
   calls of `memcpy` and the like are reported as well; those of other libraries, such as Python, are not.
4. It warns of whatever `unchecked_sources` finds in the program.

The two sets of flags may share one command. They are long, so an SDK keeps them in files (see `write_flags`).
`-fsanitize=address` cannot be combined with them.
"""

import os
import re
import subprocess
from pathlib import Path

from tilefold.chips.source_files import is_source

SOURCE = Path(__file__).parents[1] / "sdk" / "c" / "accesses.c"

# A compiler would replace these calls with instructions that it does not report.
_INLINED = (
    "memcpy memmove mempcpy memset memcmp bcopy bzero strcpy stpcpy strncpy strcat strcmp strncmp sprintf snprintf"
)
COMPILE_FLAGS = (
    # -Wp hides the option from the compiler's driver, which would link the sanitizer's own library.
    "-Wp,-fsanitize=thread",
    "-includetilefold_checks.h",
    "-fno-lto",  # It would put off the instrumentation until linking, where the option is absent.
    "-fno-tree-vectorize",  # Clang does not report wide vectors.
    "-fno-tree-slp-vectorize",
    "-fno-optimize-sibling-calls",  # A call that ends a function would lose its line.
    *(f"-fno-builtin-{name}" for name in _INLINED.split()),
)

_WRAPPED = re.findall(r"^WRAP(?:_\w+\(|\([^,]+, )(\w+)", SOURCE.read_text("ascii"), re.MULTILINE)
LINK_FLAGS = ("-Wl," + ",".join(f"--wrap={name}" for name in _WRAPPED),)

COMPILE_FLAGS_FILE = "tilefold_compile.flags"
LINK_FLAGS_FILE = "tilefold_link.flags"

# The first is in sdk/include/tilefold_checks.h. The second matches the constructor that the compiler adds.
_MARKS = "tilefold_checked_source", r"_sub_I_00099_|tsan\.module_ctor"
_SYSTEM_SOURCES = "crtstuff.c", "abi-note.c", "elf-init.c", "static-reloc.c", "crtbegin.c", "crtend.c"


def write_flags(folder: Path) -> None:
    """Write the flags as two files, which a compiler reads when it is given `@FILE`."""
    (folder / COMPILE_FLAGS_FILE).write_text("\n".join(COMPILE_FLAGS) + "\n", "ascii")
    (folder / LINK_FLAGS_FILE).write_text("\n".join(LINK_FLAGS) + "\n", "ascii")


def unchecked_sources(binary: Path) -> list[str]:
    """Name the sources of a program or library that were compiled without `COMPILE_FLAGS`.

    The names come from the symbol table, so a stripped file gives none. A source that holds a symbol named
    `tilefold_own_source` is passed over, which is how a static library of ours excuses itself.
    """
    printed = subprocess.run(["readelf", "--syms", "--wide", binary], capture_output=True).stdout
    _, *parts = re.split(r" FILE +LOCAL +DEFAULT +ABS ?(.*)", os.fsdecode(printed))
    unchecked = []
    for name, symbols in zip(parts[::2], parts[1::2], strict=True):
        is_users = is_source(Path(name)) and name not in _SYSTEM_SOURCES and "tilefold_own_source" not in symbols
        if is_users and not all(re.search(mark, symbols) for mark in _MARKS):
            unchecked.append(os.path.basename(name))
    return unchecked
