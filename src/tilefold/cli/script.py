"""Run a Python script that holds tile kernels."""

import os
import runpy
import sys
import traceback
from pathlib import Path

from tilefold.chips.strictness import is_strict
from tilefold.cli import files
from tilefold.language import KernelError, errors, install_alias
from tilefold.language.kernel import SUPERVISION
from tilefold.language.ledger import LEDGER
from tilefold.language.report import Report

# Nothing wrong would have run: a device's own tools would refuse the kernel too, or we could not check all of it.
_REFUSALS = errors.ArgumentError, errors.SectionError, errors.PlatformError, errors.LimitError


def _show(error: Exception, scripts_fault: bool) -> None:
    """A traceback without tilefold's own frames, unless it is tilefold that failed."""
    summary = traceback.TracebackException.from_exception(error)
    ours = f"{Path(__file__).parent.parent}{os.sep}", runpy.__file__, "<frozen runpy>"
    if scripts_fault or not summary.stack[-1].filename.startswith(ours):
        summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(ours)]
    print(*summary.format(), sep="", end="", file=sys.stderr)


def _report_caught_errors(uncaught: BaseException | None) -> bool:
    """Shows each error that the script caught, once for each place. Returns whether any of them fails the run."""
    caught = LEDGER.close()
    if isinstance(uncaught, KernelError):
        caught.pop(uncaught.entry, None)
    fails = False
    for (kind, _), message in caught.items():
        if kind is errors.NotImplementedNameError:  # hasattr(pl, name) raises it too
            continue
        fails |= is_strict() or not issubclass(kind, _REFUSALS)
        print(f"tilefold: the script went on after this {kind.__name__}:\n{message}", file=sys.stderr)
    if fails:
        print("tilefold: the run fails; if an error is provoked on purpose, call its dismiss()", file=sys.stderr)
    return fails


def run_script(script: Path, arguments: list[str], debug: bool, report: Path | None) -> int:
    """`import pypto_pro.language` is served by tilefold."""
    files.check_targets([report], [".html"])
    files.check_not_inputs(report, [script, *map(Path, arguments)])
    page, destination = Report(script.name), report and report.absolute()  # the script may change folder
    SUPERVISION.debug, SUPERVISION.observer = debug, page.add if report else None
    install_alias()
    sys.argv[:] = str(script), *arguments
    sys.path.insert(0, str(script.resolve().parent))
    LEDGER.open()
    try:
        runpy.run_path(str(script.absolute()), run_name="__main__")
    except SystemExit as ending:
        if _report_caught_errors(None) and ending.code in (None, 0):
            return 1
        raise
    except Exception as error:
        _report_caught_errors(error)
        _show(error, scripts_fault=isinstance(error, KernelError | SyntaxError))
        page.note_ending(error)
        return 1
    finally:
        if destination:
            files.write({destination: lambda file: file.write(page.html().encode(errors="replace"))})
    return int(_report_caught_errors(None))
