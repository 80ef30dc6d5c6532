"""Keep tilefold's frames out of what a script is told about a host's call."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# A host's warning names the line that called the host, and is shown once for each such line. That must stay the
# user's line. Python passes over a frame only if its file's name has "importlib" and "_bootstrap" in it.
_HIDDEN_FILE = "<tilefold.accelerate: warnings skip this frame, as they skip importlib._bootstrap>"


def hidden_from_warnings(function: Function) -> Function:
    function.__code__ = function.__code__.replace(co_filename=_HIDDEN_FILE)
    return function


def without_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    """Rebuild a traceback as it would be if no wrapper, import watcher or command had been on the stack."""
    kept = []
    while traceback is not None:
        module = str(traceback.tb_frame.f_globals.get("__name__"))
        if not module.startswith(("tilefold.hosts.", "tilefold.cli.", "importlib._bootstrap")):
            kept.append(traceback)
        traceback = traceback.tb_next
    rebuilt = None
    for entry in reversed(kept):
        rebuilt = TracebackType(rebuilt, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return rebuilt
