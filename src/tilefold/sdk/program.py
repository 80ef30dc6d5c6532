"""Run a C or C++ program on a platform."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tilefold.chips import platforms, processes
from tilefold.sdk.acl import running as on_ascend
from tilefold.sdk.building import Program
from tilefold.sdk.dsp import running as on_dsp

__all__ = ["Program", "run"]


def run(
    program: Program, platform: platforms.Dsp | platforms.Ascend, cores: int, operator_files: Sequence[Path]
) -> int:
    """Return the program's exit status. `cores` is a DSP's mask, and `operator_files` declare more aclnn operators."""
    with processes.clean_up_when_terminated(), tempfile.TemporaryDirectory(prefix="tilefold-") as folder:
        if isinstance(platform, platforms.Dsp):
            return on_dsp.run(program, Path(folder), platform, cores)
        return on_ascend.run(program, Path(folder), platform, operator_files)
