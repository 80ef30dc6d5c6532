"""The `tilefold` command."""

import re
import sys
from collections.abc import Sequence

import typer

from tilefold import __version__
from tilefold.cli import compare, demo, filter, info, partadd, run, sdk, stack, statistics
from tilefold.cli.help import Command, Group
from tilefold.stats import STATISTICS

app = typer.Typer(
    cls=Group,
    help="Statistics of arrays in files, and accelerator programs without the chip. --version shows the version.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    stack.stack,
    filter.filter,
    statistics.reduce,
    partadd.partadd,
    compare.compare,
    sdk.sdk,
    info.info,
    demo.demo,
):
    app.command(cls=Command)(_command)
app.command(cls=run.RunCommand)(run.run)
for _name, _statistic in STATISTICS.items():
    app.command(_name.replace("_", "-"), cls=Command, rich_help_panel="Statistics")(statistics.command_for(_statistic))


def _with_flags(message: str) -> str:
    """The library's advice names Python's arguments, as in dtype="f8". Give the command's own: --dtype f8."""
    message = re.sub(r"""\bdtype=["'](\w+)["']""", r"--dtype \1", message)
    return re.sub(r"(?<= )(dtype|fill_value)=(?!\w)", lambda found: f"--{found[1].replace('_', '-')}", message)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Bad input gets one line and status 2."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words == ["--version"]:
        print("tilefold", __version__)
        return 0
    try:
        return app(words or ["--help"], prog_name="tilefold", standalone_mode=False) or 0
    except typer.TyperException as error:
        problem = error.format_message()
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (ValueError, TypeError, OverflowError, MemoryError) as error:
        problem = _with_flags(str(error)) or type(error).__name__
    print("tilefold: error:", " ".join(problem.split()), file=sys.stderr)
    return 2
