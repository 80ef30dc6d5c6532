"""Act on a module as soon as it has been imported.

wrapt has such hooks, but importing it takes longer than many a short script does.
"""

import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class ImportWatcher:
    """A finder for `sys.meta_path`. It lets the other finders do the work, and calls `act` with each named module."""

    def __init__(self, names: Collection[str], act: Callable[[ModuleType], None]) -> None:
        self._names = names
        self._act = act

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._names or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _WatchedLoader(spec, self._act)  # type: ignore[assignment]
                return spec
        return None


class _WatchedLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec, act: Callable[[ModuleType], None]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._act = act

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._act(module)
