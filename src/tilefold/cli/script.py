"""Run a Python script that holds tile kernels."""

import os
import runpy
import sys
import traceback
from pathlib import Path

from tilefold.cli import files
from tilefold.language import KernelError, install_alias
from tilefold.language.kernel import SUPERVISION
from tilefold.language.report import Report


def _show(error: Exception, scripts_fault: bool) -> None:
    """A traceback without tilefold's own frames, unless it is tilefold that failed."""
    summary = traceback.TracebackException.from_exception(error)
    ours = f"{Path(__file__).parent.parent}{os.sep}", runpy.__file__, "<frozen runpy>"
    if scripts_fault or not summary.stack[-1].filename.startswith(ours):
        summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(ours)]
    print(*summary.format(), sep="", end="", file=sys.stderr)


def run_script(script: Path, arguments: list[str], debug: bool, report: Path | None) -> int:
    """`import pypto_pro.language` is served by tilefold."""
    files.check_targets([report], [".html"])
    files.check_not_inputs(report, [script, *map(Path, arguments)])
    page, destination = Report(script.name), report and report.absolute()  # the script may change folder
    SUPERVISION.debug, SUPERVISION.observer = debug, page.add if report else None
    install_alias()
    sys.argv[:] = str(script), *arguments
    sys.path.insert(0, str(script.resolve().parent))
    try:
        runpy.run_path(str(script.absolute()), run_name="__main__")
    except Exception as error:
        _show(error, scripts_fault=isinstance(error, KernelError | SyntaxError))
        page.note_ending(error)
        return 1
    finally:
        if destination:
            files.write({destination: lambda file: file.write(page.html().encode(errors="replace"))})
    return 0
