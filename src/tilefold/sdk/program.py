"""Compile a user's sources, and run the program on a platform."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tilefold import platforms
from tilefold.sdk import processes, toolchain
from tilefold.sdk.acl.libraries import LIBRARIES, build_libraries
from tilefold.sdk.dsp.chip import Chip
from tilefold.sdk.toolchain import INCLUDE, OUR_SOURCES

# Frames stay on the stack, so that a report can name the user's line. Some addr2line misreads DWARF 5's files.
_DEFAULT_FLAGS = "-O2", "-gdwarf-4", "-fPIE", "-fno-strict-aliasing", "-fno-optimize-sibling-calls", f"-I{INCLUDE}"
_VOID_MAIN = re.compile(rb"\bvoid\s+main\s*\(")
_LITERAL = re.compile(rb"""^#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.MULTILINE)
_DSP_CALL = re.compile(rb"\b(\w\w\w?_reduce_[sp]|get_core_id|sys_bar)\s*\(")
_ACL_CALL = re.compile(rb"\bacl(Init|rt[A-Z]|nn[A-Z])")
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
    sources: Sequence[Path]
    flags: Sequence[str]  # -I and -D
    arguments: Sequence[str]


def _compile(source: Path, flags: Sequence[str], target: Path) -> Path:
    cpp = toolchain.is_cpp(source)
    own_flags = *toolchain.words_of("CPPFLAGS"), *toolchain.words_of("CXXFLAGS" if cpp else "CFLAGS")
    command = [*toolchain.compiler(cpp), *flags, *_DEFAULT_FLAGS, *own_flags]
    unit: list[str | Path] = [os.path.join(".", source) if str(source).startswith(("-", "@")) else source]
    expanded = subprocess.run([*command, "-E", *unit], capture_output=True).stdout
    if _VOID_MAIN.search(_LITERAL.sub(b"", expanded)):
        starter = target.with_suffix(source.suffix)
        starter.write_text(_MAIN_THAT_RETURNS_0, "ascii")
        unit = ["-Dmain=tilefold_void_main", "-include", *unit, starter]
    toolchain.build(command, "-c", *unit, "-o", target, failure=f"cannot compile {source}")
    return target


def _build(program: Program, folder: Path, flags: Sequence[str], links: Sequence[str | Path]) -> Path:
    cpp = any(map(toolchain.is_cpp, program.sources))
    objects = [
        _compile(source, [*program.flags, *flags], folder / f"{i}.o")
        if toolchain.is_source(source)
        else source.absolute()
        for i, source in enumerate(program.sources)
    ]
    linker = [*toolchain.compiler(cpp), *toolchain.words_of("CXXFLAGS" if cpp else "CFLAGS")]
    # Without PIE, the program or its heap now and then lands on a DSP's addresses.
    libraries = *links, "-pie", "-pthread", "-lm", "-ldl", *toolchain.words_of("LDFLAGS")
    toolchain.build(linker, *objects, *libraries, "-o", folder / "program", failure="cannot link the program")
    return folder / "program"


@contextmanager
def _hinting(program: Program, sign: re.Pattern[bytes], hint: str) -> Iterator[None]:
    """A build may have failed because the program is for the other kind of platform."""
    try:
        yield
    except ValueError as error:
        if any(sign.search(source.read_bytes()) for source in filter(toolchain.is_source, program.sources)):
            raise ValueError(f"{error}. {hint}") from None
        raise


def _run_on_dsp(program: Program, folder: Path, platform: platforms.Dsp, cores: int) -> int:
    core = folder / "core.o"
    flags = "-O1", "-std=gnu11", "-fPIE", f"-I{INCLUDE}", "-c", OUR_SOURCES / "core.c", "-o", core
    toolchain.build(toolchain.compiler(), *flags, failure="cannot build the DSP library")
    with _hinting(program, _ACL_CALL, "An aclnn program needs an Ascend platform, such as --platform A2"):
        executable = _build(program, folder, ["-include", str(INCLUDE / "reduce.h")], [core])
    return Chip(platform, executable).run(cores, program.arguments)


def _run_on_ascend(program: Program, folder: Path, platform: platforms.Ascend) -> int:
    libraries = folder / "lib64"
    links = f"-L{libraries}", "-Wl,-rpath,$ORIGIN/lib64", *(f"-l{name}" for name in LIBRARIES)
    build_libraries(libraries)
    with _hinting(program, _DSP_CALL, "A DSP program needs --platform FT78NE or --platform MT7004"):
        executable = _build(program, folder, [], links)
    # An installed toolkit's libraries of the same names must not win.
    search = os.pathsep.join(filter(None, (str(libraries), os.environ.get("LD_LIBRARY_PATH"))))
    variables = {platforms.VARIABLE: platform.name, "LD_LIBRARY_PATH": search}
    with processes.started([executable, *program.arguments], variables) as process:
        status = process.wait()
    if status < 0 and -status != signal.SIGPIPE:
        processes.report(f"the program {processes.ending(status)}")
    return processes.shell_status(status)


def run(program: Program, platform: platforms.Dsp | platforms.Ascend, cores: int) -> int:
    """Returns the program's exit status. `cores` is a DSP's mask."""
    with processes.clean_up_when_terminated(), tempfile.TemporaryDirectory(prefix="tilefold-") as folder:
        if isinstance(platform, platforms.Dsp):
            return _run_on_dsp(program, Path(folder), platform, cores)
        return _run_on_ascend(program, Path(folder), platform)
