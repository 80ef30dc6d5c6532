"""The help page of `tilefold accelerate`. The command itself is in accelerate.py, which starts without Typer."""

from typing import Annotated

import typer


def accelerate(
    script: Annotated[str, typer.Argument(help="A Python script. Everything after it is the script's own.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="The script's arguments.")] = None,
    module: Annotated[bool, typer.Option("-m", help="SCRIPT is a module's name, as in python -m.")] = False,
    report: Annotated[bool, typer.Option("--report", help="At the end, list what was served and declined.")] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Run each served call on its host too. A difference gives status 1.")
    ] = False,
    min_size: Annotated[
        int | None, typer.Option(metavar="N", help="Serve every call of at least N elements. Default: where it pays.")
    ] = None,
) -> None:
    """Run a Python script with its NumPy, SciPy, bottleneck, astropy, xarray and pandas statistics on tilefold."""
    raise ValueError("accelerate must be the first word after tilefold")
