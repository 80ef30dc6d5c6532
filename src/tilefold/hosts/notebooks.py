"""`%load_ext tilefold` accelerates a notebook, and `%tilefold_report` shows what was served."""

from typing import Any

from tilefold.hosts.speedup import Speedup, accelerate

_speedups: list[Speedup] = []


def load_ipython_extension(shell: Any) -> None:
    speedup = accelerate()
    _speedups.append(speedup)

    def tilefold_report(line: str) -> None:
        """Show which calls tilefold has served, and why it declined others."""
        print(speedup.report())

    shell.register_magic_function(tilefold_report)


def unload_ipython_extension(shell: Any) -> None:
    while _speedups:
        _speedups.pop().undo()
