"""Build an aclnn program, and run it with our libraries."""

import os
import re
import signal
from pathlib import Path

from tilefold import platforms, processes
from tilefold.dsp.runtime.executable import is_dsp_program
from tilefold.sdk.acl.libraries import LIBRARIES, build_libraries
from tilefold.sdk.building import Program, build, hinting

_DSP_CALL = re.compile(rb"\b(\w\w\w?_reduce_[sp]|get_core_id|sys_bar)\s*[(\0]")  # in a source or an object file


def run(program: Program, folder: Path, platform: platforms.Ascend) -> int:
    if program.is_built and is_dsp_program(program.sources[0]):
        raise ValueError(f"{program.sources[0]} is a DSP program; it needs --platform FT78NE or --platform MT7004")
    libraries = folder / "lib64"
    links = f"-L{libraries}", "-Wl,-rpath,$ORIGIN/lib64", *(f"-l{name}" for name in LIBRARIES)
    build_libraries(libraries)
    with hinting(program, _DSP_CALL, "A DSP program needs --platform FT78NE or --platform MT7004"):
        executable = build(program, folder, links, is_dsp=False)
    # An installed toolkit's libraries of the same names must not win.
    search = os.pathsep.join(filter(None, (str(libraries), os.environ.get("LD_LIBRARY_PATH"))))
    variables = {platforms.VARIABLE: platform.name, "LD_LIBRARY_PATH": search}
    with processes.started([executable, *program.arguments], variables) as process:
        status = process.wait()
    if status < 0 and -status != signal.SIGPIPE:
        processes.report(f"the program {processes.ending(status)}")
    return processes.shell_status(status)
