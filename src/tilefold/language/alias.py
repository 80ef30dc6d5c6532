"""Serve `import pypto_pro.language`, the vendor's name, without shipping a package that would shadow theirs."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

from tilefold.language.kernel import decorator
from tilefold.language.portability import note_addition

_VENDOR_NAMES = {"Tensor", "Tile", "TileType", "MemorySpace", "make_tile_group", "section_vector", "set_validshape"}
_VENDOR_NAMES |= {"load", "store", "partadd"}


def install_alias() -> None:
    """Make `import pypto_pro.language as pl` give this language, in this process.

    With that import, each of tilefold's additions gives one `PortabilityWarning`.

    Examples
    --------
    >>> import tilefold.language
    >>> tilefold.language.install_alias()
    >>> import pypto_pro.language as pl
    >>> pl.partadd is tilefold.language.partadd
    True
    """
    language = sys.modules["tilefold.language"]

    def look_up(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        value = getattr(language, name)
        if not (name in _VENDOR_NAMES or name.startswith("DT_") or name.endswith(("Error", "Warning"))):
            note_addition(f"pl.{name}")
        setattr(alias, name, value)
        return value

    package = module_from_spec(ModuleSpec("pypto_pro", None, is_package=True))
    alias = module_from_spec(ModuleSpec("pypto_pro.language", None))
    vars(alias).update(jit=decorator(vendor_import=True), __getattr__=look_up, __all__=language.__all__)
    vars(package).update(language=alias)
    sys.modules.update({"pypto_pro": package, "pypto_pro.language": alias})
