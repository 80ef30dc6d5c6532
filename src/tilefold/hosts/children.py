"""Accelerate the processes that `multiprocessing` starts afresh. A forked one inherits everything."""

import functools
import pkgutil
import sys
from collections.abc import Callable
from typing import Any

from tilefold.hosts.settings import IN_FORCE

SPAWNING_MODULE = "multiprocessing.spawn"


class _CallInChild:
    """Unpickling this makes a call."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self._call


def preparing(original: Callable[[str], dict[str, Any]]) -> Callable[[str], dict[str, Any]]:
    """Wrap the function that gathers what a new child is told first, before it imports the main script."""

    @functools.wraps(original)
    def get_preparation_data(name: str) -> dict[str, Any]:
        data = original(name)
        # The child must have the parent's path before it can be sure to find tilefold. It ignores the key.
        find_tilefold = _CallInChild(sys.modules[SPAWNING_MODULE].prepare, {"sys_path": data["sys_path"]})
        begin = pkgutil.resolve_name("tilefold.hosts.speedup:begin")
        data["tilefold"] = [find_tilefold, *(_CallInChild(begin, period.settings) for period in IN_FORCE.periods)]
        return data

    return get_preparation_data
