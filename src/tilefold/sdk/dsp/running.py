"""Build a DSP program, and run it on the modelled chip."""

import re
import shutil
from pathlib import Path

from tilefold.chips import instrumentation, platforms
from tilefold.dsp.rules import cores_of
from tilefold.dsp.runtime.chip import Chip
from tilefold.dsp.runtime.core import Launch
from tilefold.dsp.runtime.executable import is_dsp_program
from tilefold.sdk.building import Program, build, hinting
from tilefold.sdk.dsp import library

_ACL_CALL = re.compile(rb"\bacl(Init|rt[A-Z]|nn[A-Z])")


def run(program: Program, folder: Path, platform: platforms.Dsp, cores: int) -> int:
    if program.debugged is not None and not shutil.which("gdb"):
        raise OSError("--gdb needs gdb; install it (apt install gdb, or dnf install gdb)")
    with hinting(program, _ACL_CALL, "An aclnn program needs an Ascend platform, such as --platform A2"):
        links: list[str | Path] = (
            [] if program.is_built else [library.build_object(folder), *instrumentation.LINK_FLAGS]
        )
        executable = build(program, folder, links, is_dsp=True)
    if not is_dsp_program(executable):
        raise ValueError(
            f"{program.sources[0]} does not contain this tilefold's DSP library; run `tilefold sdk DIR`,"
            f" then link with -LDIR/lib64 -l{library.NAME} -u get_core_id"
        )
    launch = Launch(executable, program.arguments, cores_of(cores), program.debugged, program.checks_races)
    return Chip(platform, launch).run()
