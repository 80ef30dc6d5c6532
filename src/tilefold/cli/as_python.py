"""Run a script or a module in this process, as `python` itself would."""

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from tilefold.hosts.frames import without_our_frames


def run_main(command: list[str], is_module: bool) -> None:
    """Run it to its end. An exception that it leaves is shown with none of tilefold's frames, and ends the process."""
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    # Unlike the module that `runpy.run_path` makes, this one stays for the script's threads and exit handlers.
    sys.modules["__main__"] = main
    name, *arguments = command
    try:
        if is_module:
            _begin(["-m", *arguments], first_on_path=os.getcwd())
            runpy._run_module_as_main(name)  # type: ignore[attr-defined]  # This is what `python -m` calls.
        elif pkgutil.get_importer(name) is not None:  # It is a folder or a zip file.
            _begin(command, first_on_path=os.path.abspath(name))
            runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
        else:
            _begin(command, first_on_path=os.path.dirname(os.path.realpath(name)))
            _run_file(os.path.abspath(name), main)
    except SystemExit:
        raise
    except BaseException as error:
        _show(error)
        # Raising it again lets Python end as it does for this exception, which for Ctrl-C is by that signal.
        sys.excepthook = lambda *exception: None
        raise


def _begin(argv: list[str], first_on_path: str) -> None:
    sys.argv[:] = argv
    if not sys.flags.safe_path:
        sys.path[0] = first_on_path


def _run_file(path: str, main: ModuleType) -> None:
    loader = SourceFileLoader("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    exec(loader.source_to_code(loader.get_data(path), path), vars(main))


def _show(error: BaseException) -> None:
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and not any(cause is other for other in seen):
        cause.__traceback__ = without_our_frames(cause.__traceback__)
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__
    sys.excepthook(type(error), error, error.__traceback__)
