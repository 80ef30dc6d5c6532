"""Put the wrappers in the place of the hosts' names, now or when a host is imported, and put the originals back."""

import copyreg
import functools
import pkgutil
import sys
from collections import defaultdict
from types import ModuleType
from typing import Any, NamedTuple

from tilefold.hosts import children
from tilefold.hosts.catalog import TARGETS, Target
from tilefold.hosts.importing import ImportWatcher
from tilefold.hosts.wrappers import Function, wrapper_for

_ASTROPYS_DISPATCH = "astropy.stats.nanfunctions"
_INHERITED = object()


class _Patch(NamedTuple):
    owner: object  # a module or a class
    attribute: str
    before: object  # what the owner itself had, or _INHERITED
    wrapper: Function


_TARGETS_BY_MODULE: defaultdict[str, list[Target]] = defaultdict(list)
for _target in TARGETS:
    _TARGETS_BY_MODULE[_target.module].append(_target)

_patches: dict[tuple[str, str], _Patch] = {}
# A name that was imported from a host keeps its wrapper after an undo. It should be the same one the next time.
_wrappers: dict[tuple[str, str], tuple[Function, Function]] = {}


def install() -> None:
    sys.meta_path.insert(0, _WATCHER)
    for name in (*_TARGETS_BY_MODULE, children.SPAWNING_MODULE):
        if (module := sys.modules.get(name)) is not None:
            _patch_module(module)


def uninstall() -> None:
    if _WATCHER in sys.meta_path:
        sys.meta_path.remove(_WATCHER)
    for owner, attribute, before, wrapper in _patches.values():
        if vars(owner).get(attribute) is not wrapper:
            continue  # Someone has wrapped it in turn. Ours now only passes calls on.
        if before is _INHERITED:
            delattr(owner, attribute)
        else:
            setattr(owner, attribute, before)
    _patches.clear()
    _follow_bottleneck()


def _patch_module(module: ModuleType) -> None:
    if _WATCHER not in sys.meta_path:  # It was undone while the module was being imported.
        return
    if module.__name__ == children.SPAWNING_MODULE:
        original = module.get_preparation_data
        _replace(module, "get_preparation_data", children.preparing(original), (module.__name__, ""))
        return
    for target in _TARGETS_BY_MODULE[module.__name__]:
        _patch(module, target)
    if module.__name__ == "numpy":
        _keep_picklable(module)
    if module.__name__ == "bottleneck":
        _follow_bottleneck()


def _patch(module: ModuleType, target: Target) -> None:
    class_name, _, attribute = target.path.rpartition(".")
    owner = vars(module).get(class_name) if class_name else module
    original: Any = getattr(owner, attribute, None) if owner is not None else None
    if not callable(original):
        return
    key = target.module, target.path
    known_original, wrapper = _wrappers.get(key, (None, original))
    is_ours = any(original is patch.wrapper for patch in _patches.values())
    if is_ours:  # The module was reloaded, or has the class under a second name.
        return
    if known_original is not original:
        wrapper = wrapper_for(target, original)
        _wrappers[key] = original, wrapper
    _replace(owner, attribute, wrapper, key)


def _replace(owner: object, attribute: str, wrapper: Function, key: tuple[str, str]) -> None:
    _patches[key] = _Patch(owner, attribute, vars(owner).get(attribute, _INHERITED), wrapper)
    setattr(owner, attribute, wrapper)


def _keep_picklable(numpy: ModuleType) -> None:
    """Let NumPy's own functions be pickled, as Dask does with those that it imported before.

    `pickle` refuses a function whose name leads to another object, as these names now do.
    """
    copyreg.pickle(type(numpy.sum), _reduce_numpy_function)


def _reduce_numpy_function(function: Any) -> Any:
    name = function.__name__
    patch = _patches.get(("numpy", name))
    if patch is not None and patch.before is function:
        return pkgutil.resolve_name, (f"numpy:{name}",)
    return function.__reduce__()


def _follow_bottleneck() -> None:
    """Give astropy the present `bottleneck.nanvar`. It squares a variance's unit only for that very object."""
    functions = getattr(sys.modules.get(_ASTROPYS_DISPATCH), "bn_funcs", {})
    if isinstance(kept := functions.get("nanvar"), functools.partial) and len(kept.args) == 1:
        functions["nanvar"] = functools.partial(kept.func, sys.modules["bottleneck"].nanvar)


_WATCHER = ImportWatcher({*_TARGETS_BY_MODULE, children.SPAWNING_MODULE}, _patch_module)
