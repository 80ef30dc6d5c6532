"""Gather the commands, and turn their errors into one line."""

from importlib import import_module

import typer

from tilefold.cli.help import Command, Group
from tilefold.cli.messages import complain

# The module of each command that is not a statistic. Its function has the command's name.
_MODULES = {
    "stack": "stack",
    "describe": "describe",
    "filter": "filter",
    "reduce": "statistics",
    "partadd": "partadd",
    "compare": "compare",
    "sdk": "sdk",
    "info": "info",
    "demo": "demo",
    "accelerate": "accelerate_help",
    "run": "run",
}
_OWN_PARSERS = {"run": "RunCommand", "stack": "StackCommand"}


def _add_command(app: typer.Typer, name: str) -> None:
    module = import_module(f"tilefold.cli.{_MODULES[name]}")
    parser = getattr(module, _OWN_PARSERS[name]) if name in _OWN_PARSERS else Command
    app.command(name, cls=parser)(getattr(module, name))


def _add_commands(app: typer.Typer, first_word: str) -> None:
    """Loading and preparing a command is slow. So the app gets only the one that is named, if any is."""
    if first_word in _MODULES:
        _add_command(app, first_word)
        return
    from tilefold.cli.statistics import command_for
    from tilefold.stats import STATISTICS

    statistics = {name.replace("_", "-"): statistic for name, statistic in STATISTICS.items()}
    if first_word in statistics:
        statistics = {first_word: statistics[first_word]}
    else:
        for name in _MODULES:
            _add_command(app, name)
    for name, statistic in statistics.items():
        app.command(name, cls=Command, rich_help_panel="Statistics")(command_for(statistic))


def _app_for(first_word: str) -> typer.Typer:
    app = typer.Typer(
        cls=Group,
        help="Statistics of arrays in files, and accelerator programs without the chip. --version shows the version.",
        callback=lambda: None,  # without one, a lone command would need no name
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    _add_commands(app, first_word)
    return app


def run_command(words: list[str]) -> int:
    """Run a command and return its exit status. Bad input gets one line and status 2."""
    try:
        return _app_for(words[0])(words, prog_name="tilefold", standalone_mode=False) or 0
    except typer.TyperException as error:
        complain(error.format_message())
    except (OSError, ValueError, TypeError, OverflowError, MemoryError) as error:
        complain(error)
    return 2
