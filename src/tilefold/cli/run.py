"""`tilefold run`: run a script that holds tile kernels."""

import os
import runpy
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from tilefold.cli import files


def _show(error: Exception, scripts_fault: bool) -> None:
    """A traceback without tilefold's own frames, unless it is tilefold that failed."""
    summary = traceback.TracebackException.from_exception(error)
    ours = f"{Path(__file__).parent.parent}{os.sep}", runpy.__file__, "<frozen runpy>"
    if scripts_fault or not summary.stack[-1].filename.startswith(ours):
        summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(ours)]
    print(*summary.format(), sep="", end="", file=sys.stderr)


def run(
    script: Annotated[Path, typer.Argument(help="A Python script.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="For the script. Put -- before any of ours.")] = None,
    debug: Annotated[bool, typer.Option("--debug", help="Give tiles real values, for print and breakpoint.")] = False,
    report: Annotated[Path | None, typer.Option(help="Write an .html page on the launches and any fault.")] = None,
) -> None:
    """Run a script, with `import pypto_pro.language` served by tilefold."""
    # Imported here, so that the other commands do not load the language.
    from tilefold.language import KernelError, install_alias
    from tilefold.language.kernel import SUPERVISION
    from tilefold.language.report import Report

    if not script.is_file() or script.suffix.lower() != ".py":
        raise ValueError(f"cannot run {script}: it must be an existing .py file")
    files.check_targets([report], ".html")
    page, destination = Report(script.name), report and report.absolute()  # the script may change folder
    SUPERVISION.debug, SUPERVISION.observer = debug, page.add if report else None
    install_alias()
    sys.argv[:] = str(script), *(arguments or ())
    sys.path.insert(0, str(script.resolve().parent))
    try:
        runpy.run_path(str(script.absolute()), run_name="__main__")
    except Exception as error:
        _show(error, scripts_fault=isinstance(error, KernelError | SyntaxError))
        page.note_ending(error)
        raise typer.Exit(1) from None
    finally:
        if destination:
            files.write({destination: page.html()})
