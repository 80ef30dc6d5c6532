"""Build an aclnn program, and run it with our libraries."""

import os
import re
import signal
from collections.abc import Sequence
from pathlib import Path

from tilefold.acl.runtime.unchecked import LIBRARIES_VARIABLE
from tilefold.chips import fault_flag, instrumentation, platforms, processes
from tilefold.dsp.runtime.executable import is_dsp_program
from tilefold.sdk import toolchain
from tilefold.sdk.acl.libraries import LIBRARIES, build_libraries
from tilefold.sdk.building import Program, build, hinting

_DSP_CALL = re.compile(rb"\b(\w\w\w?_reduce_[sp]|get_core_id|sys_bar)\s*[(\0]")  # in a source or an object file


def _has_own_sanitizer() -> bool:
    """These sanitizers cannot share a program with our checks, and the user's choice comes first."""
    words = [word for name in ("CC", "CXX", "CPPFLAGS", "CFLAGS", "CXXFLAGS") for word in toolchain.words_of(name)]
    return any(re.match(r"-fsanitize=.*(address|thread|memory|leak)", word) for word in words)


def _build(program: Program, folder: Path) -> Path:
    flags = [*program.flags, f"-I{folder / 'include'}"]
    links = [f"-L{folder / 'lib64'}", "-Wl,-rpath,$ORIGIN/lib64", *(f"-l{name}" for name in LIBRARIES)]
    if not _has_own_sanitizer():
        flags += instrumentation.COMPILE_FLAGS
        links += instrumentation.LINK_FLAGS
    with hinting(program, _DSP_CALL, "A DSP program needs --platform FT78NE or --platform MT7004"):
        return build(program._replace(flags=flags), folder, links, is_dsp=False)


def run(program: Program, folder: Path, platform: platforms.Ascend, operator_files: Sequence[Path] = ()) -> int:
    if program.is_built and is_dsp_program(program.sources[0]):
        raise ValueError(f"{program.sources[0]} is a DSP program; it needs --platform FT78NE or --platform MT7004")
    build_libraries(folder, operator_files)
    executable = _build(program, folder)
    # An installed toolkit's libraries of the same names must not win.
    search = os.pathsep.join(filter(None, (str(folder / "lib64"), os.environ.get("LD_LIBRARY_PATH"))))
    users_libraries = "\n".join(str(path.absolute()) for path in program.sources if path.suffix == ".so")
    variables = {platforms.VARIABLE: platform.name, "LD_LIBRARY_PATH": search, LIBRARIES_VARIABLE: users_libraries}
    with fault_flag.watching() as flag:
        with processes.started([executable, *program.arguments], variables) as process:
            status = process.wait()
        if status < 0 and -status != signal.SIGPIPE:
            processes.report(f"the program {processes.ending(status)}")
        return 1 if flag.exists() else processes.shell_status(status)
