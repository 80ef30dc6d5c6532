"""Recognise the objects of optional libraries without importing those."""

import sys


def is_from(value: object, module: str, *classes: str) -> bool:
    """Tell whether `value` is of one of a module's classes.

    Nothing is if the module is not loaded, is blocked with None, or is still being imported by another thread.
    """
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, name, ())) for name in classes)
