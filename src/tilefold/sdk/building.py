"""Compile and link a user's sources."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tilefold.chips import instrumentation, source_files
from tilefold.chips.source_lines import STARTER
from tilefold.sdk import toolchain
from tilefold.sdk.dsp import declarations
from tilefold.sdk.toolchain import INCLUDE

# Frames stay on the stack, so that a report can name the user's line. Some addr2line misreads DWARF 5's files.
_DEFAULT_FLAGS = "-O2", "-gdwarf-4", "-fPIE", "-fno-strict-aliasing", "-fno-optimize-sibling-calls", f"-I{INCLUDE}"
_VOID_MAIN = re.compile(rb"\bvoid\s+main\s*\(")
_LITERAL = re.compile(rb"""^#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.MULTILINE)
# C leaves the status of `void main` undefined, and C++ refuses it, so it is renamed and called from a real one.
_MAIN_THAT_RETURNS_0 = """
#undef main
int main(int argc, char **argv) {
    void (*volatile start)(int, char **) = (void (*)(int, char **))(void (*)(void))tilefold_void_main;
    start(argc, argv);
    return 0;
}
"""


class Program(NamedTuple):
    sources: Sequence[Path]  # with files to link, or else one executable
    flags: Sequence[str]  # -I and -D
    arguments: Sequence[str]
    debugged: int | None = None  # the DSP core that runs in gdb
    checks_races: bool = True

    @property
    def is_built(self) -> bool:
        return not toolchain.is_input(self.sources[0])


def _compile(source: Path, flags: Sequence[str], target: Path, is_dsp: bool) -> Path:
    cpp = source_files.is_cpp(source)
    own_flags = *toolchain.words_of("CPPFLAGS"), *toolchain.words_of("CXXFLAGS" if cpp else "CFLAGS")
    command = [*toolchain.compiler(cpp), *flags, *own_flags]
    if is_dsp:  # These come last, so that the user's -O3 or -flto cannot undo them.
        command += instrumentation.COMPILE_FLAGS
    unit: list[str | Path] = [os.path.join(".", source) if str(source).startswith(("-", "@")) else source]
    header = declarations.FORCED_HEADER if is_dsp else ()
    expanded = _LITERAL.sub(b"", subprocess.run([*command, *header, "-E", *unit], capture_output=True).stdout)
    if _VOID_MAIN.search(expanded):
        starter = target.with_name(STARTER + source.suffix)
        starter.write_text(_MAIN_THAT_RETURNS_0, "ascii")
        unit = ["-Dmain=tilefold_void_main", "-include", *unit, starter]
    if is_dsp:
        command += declarations.header_flags(command, unit, expanded)
    toolchain.build(command, "-c", *unit, "-o", target, failure=f"cannot compile {source}")
    return target


def build(program: Program, folder: Path, links: Sequence[str | Path], is_dsp: bool) -> Path:
    if program.is_built:
        return program.sources[0].absolute()
    cpp = any(map(toolchain.needs_cpp_library, program.sources))
    flags = [*program.flags, *_DEFAULT_FLAGS, *(["-O0"] if program.debugged is not None else [])]
    objects = [
        _compile(source, flags, folder / f"{i}.o", is_dsp) if source_files.is_source(source) else source.absolute()
        for i, source in enumerate(program.sources)
    ]
    linker = [*toolchain.compiler(cpp), *toolchain.words_of("CXXFLAGS" if cpp else "CFLAGS")]
    executable = folder / "program"
    words = *objects, *links, "-pthread", "-lm", "-ldl", *toolchain.words_of("LDFLAGS"), "-o", executable
    # PIE keeps a large program clear of a DSP's addresses, but the user's own objects may not be built for it.
    layout = "-pie"
    if not all(map(source_files.is_source, program.sources)):
        layout = "-no-pie" if subprocess.run([*linker, layout, *words], capture_output=True).returncode else layout
    toolchain.build(linker, layout, *words, failure="cannot link the program")
    return executable


@contextmanager
def hinting(program: Program, sign: re.Pattern[bytes], hint: str) -> Iterator[None]:
    """A build may have failed because the program is for the other kind of platform."""
    try:
        yield
    except ValueError as error:
        if any(sign.search(source.read_bytes()) for source in program.sources):
            raise ValueError(f"{error}. {hint}") from None
        raise
