"""A progress bar, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_showing = ContextVar("is_showing", default=False)


@contextmanager
def progress(steps: int, label: str = "Reducing") -> Iterator[Callable[[], None]]:
    """Gives the function to call after each step. Work inside one step of another bar shows none of its own."""
    if steps < 2 or not sys.stderr.isatty() or _is_showing.get():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    _is_showing.set(True)
    try:
        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=steps)
            yield lambda: bar.advance(task)
    finally:
        _is_showing.set(False)
