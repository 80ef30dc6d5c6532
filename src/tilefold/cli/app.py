"""Gather the commands, and turn their errors into one line."""

import typer

from tilefold.cli import accelerate_help, compare, demo, describe, filter, info, partadd, run, sdk, stack, statistics
from tilefold.cli.help import Command, Group
from tilefold.cli.messages import complain
from tilefold.stats import STATISTICS

_COMMANDS = (
    stack.stack,
    describe.describe,
    filter.filter,
    statistics.reduce,
    partadd.partadd,
    compare.compare,
    sdk.sdk,
    info.info,
    demo.demo,
)


def _app_for(first_word: str) -> typer.Typer:
    """Typer prepares every command that it has, which is slow. So it gets only the one that is named, if any is."""
    app = typer.Typer(
        cls=Group,
        help="Statistics of arrays in files, and accelerator programs without the chip. --version shows the version.",
        callback=lambda: None,  # without one, a lone command would need no name
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in _COMMANDS:
        app.command(command.__name__, cls=Command)(command)
    app.command("accelerate", cls=Command)(accelerate_help.accelerate)
    app.command("run", cls=run.RunCommand)(run.run)
    for name, statistic in STATISTICS.items():
        app.command(name.replace("_", "-"), cls=Command, rich_help_panel="Statistics")(
            statistics.command_for(statistic)
        )
    if named := [command for command in app.registered_commands if command.name == first_word]:
        app.registered_commands = named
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
