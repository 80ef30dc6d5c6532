"""`tilefold accelerate`: run a script as `python` does, with its calls of other libraries served."""

import argparse
import atexit
import os
import sys
from typing import NoReturn

from tilefold.cli import as_python
from tilefold.hosts import journal, speedup
from tilefold.hosts.settings import Period, Settings


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def _size(text: str) -> int | None:
    try:
        return speedup.as_min_size(float(text))
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(
            f"it must be a whole number of elements, such as 0 or 1e6, not {text!r}"
        ) from None


def _parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Give our options, and the script's name and arguments. As in `python`, that name ends the options."""
    ours = []
    theirs = list(words)
    while theirs and theirs[0].startswith("-") and "-m" not in ours:
        word = theirs.pop(0)
        if word == "--":
            break
        if word.startswith("-m") and word != "-m":
            theirs.insert(0, word.removeprefix("-m"))
            word = "-m"
        ours.append(word)
        if word == "--min-size" and theirs:
            ours.append(theirs.pop(0))
    parser = _Parser(add_help=False, allow_abbrev=False)
    for flag in ("--report", "--verify", "-m"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--min-size", type=_size)
    options = parser.parse_args(ours)
    if not theirs and not options.help:
        raise ValueError("accelerate needs a script, or -m and a module")
    if theirs and not options.m and not os.path.exists(theirs[0]):
        raise ValueError(f"{theirs[0]}: No such file or directory")
    return options, theirs


def run(words: list[str]) -> int | None:
    """Give the script's exit status, or None if the words ask for help."""
    try:
        options, command = _parse(words)
    except ValueError as error:
        print("tilefold: error:", error, file=sys.stderr)
        return 2
    if options.help:
        return None

    settings = Settings(min_size=options.min_size, verifies=options.verify)
    if options.report or options.verify:
        settings = settings._replace(journal=journal.create(), reporter=os.getpid())
    period = speedup.begin(settings)
    # Handlers run in reverse, so this follows the script's own, and the end of its threads.
    atexit.register(_report, period, options.report)
    try:
        as_python.run_main(command, is_module=options.m)
    except SystemExit as ending:
        if ending.code not in (None, 0):
            raise
    if settings.reporter == os.getpid():
        journal.collect(period)
    return int(period.accounts.differences > 0)


def _report(period: Period, wants_table: bool) -> None:
    if period.settings.reporter != os.getpid():  # No report is wanted, or this is a forked child.
        return
    journal.collect(period)
    journal.remove(period)
    if wants_table:
        print(period.accounts.table(), file=sys.__stderr__)
    if period.settings.verifies:
        print("tilefold:", period.accounts.verdict(), file=sys.__stderr__)
