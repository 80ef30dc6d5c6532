"""Imports run one way. Those that only a type checker follows do not count."""

import ast
import graphlib
from pathlib import Path

import tilefold

PACKAGE = Path(tilefold.__file__).parent

# Each part may import from its own row's earlier names, and from the rows above. "" is the package's own namespace.
LAYERS = [
    ["forking", "interrupts", "loaded", "", "sizes", "dtypes", "modes", "docstrings"],
    ["cpu", "core", "stats", "gpu", "backends", "api"],
    ["hosts", "numpy", "torch", "xarray", "testing"],
    ["chips", "language", "dsp", "acl", "sdk"],
    ["cli", "__main__"],
]
ORDER = [part for layer in LAYERS for part in layer]


def name_of(path):
    return ".".join(["tilefold", *path.relative_to(PACKAGE).with_suffix("").parts]).removesuffix(".__init__")


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py")}


def imported_by(node):
    """Yield each module that is imported when this code runs, in functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        for alias in node.names:
            submodule = f"{node.module}.{alias.name}"
            yield submodule if submodule in MODULES else node.module
    is_for_type_checkers = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_type_checkers else ast.iter_child_nodes(node):
        yield from imported_by(child)


IMPORTS = {name: MODULES.keys() & set(imported_by(ast.parse(path.read_bytes()))) for name, path in MODULES.items()}


def layer_of(module):
    return ORDER.index(module.removeprefix("tilefold").removeprefix(".").partition(".")[0])


def test_no_module_imports_from_a_later_part():
    backwards = [(name, other) for name in IMPORTS for other in IMPORTS[name] if layer_of(other) > layer_of(name)]
    assert backwards == []
    assert "tilefold.core.call" in IMPORTS["tilefold.api.dispatch"], "the imports were found"


def test_there_is_no_circle():
    assert set(graphlib.TopologicalSorter(IMPORTS).static_order()) == MODULES.keys()
