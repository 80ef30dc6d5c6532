"""The `tilefold` command."""

import atexit
import gc
import sys
from collections.abc import Sequence

from tilefold import __version__


def _spare_the_collector() -> None:
    """Imports make many objects that never die. Searching them for cycles, on the way and at exit, is a waste."""
    gc.freeze()
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if words == ["--version"]:
        print("tilefold", __version__)
        return 0
    # The imports are here so that an accelerated script waits neither for the other commands nor for their parser.
    if words[0] == "accelerate":
        from tilefold.cli import accelerate

        if (status := accelerate.run(words[1:])) is not None:
            return status
        words = ["accelerate", "--help"]
    if arguments is None and words[0] != "run":  # the process is ours alone, with no caller and no user's script
        _spare_the_collector()
    from tilefold.cli.app import run_command

    return run_command(words)
