"""Build the acl libraries, which embed this Python."""

import os
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

import tilefold
from tilefold.acl.declaration import Operator
from tilefold.acl.operator_files import load_operators
from tilefold.chips import instrumentation
from tilefold.sdk import toolchain
from tilefold.sdk.acl import operator_sources
from tilefold.sdk.toolchain import INCLUDE, OUR_SOURCES

LIBRARIES = {
    "ascendcl": ("embed.c", "endings.c", "pinned.c", "runtime.c"),
    "nnopbase": ("meta.c",),
    "opapi": ("meta.c",),  # and the operators, whose source is generated
    "runtime": ("placeholder.c",),
    "ascend_hal": ("placeholder.c",),
}

# Run by sdk/c/embed.c, which supplies `is_embedded`, `start` and `size`, and reads the last four names. A Python that
# the program started keeps its own search order. tilefold is loaded by location, since another copy may be installed.
_BOOTSTRAP = """
import ctypes, importlib.util, sys

recorded = {paths!a}
sys.path[:] = dict.fromkeys(recorded + sys.path if is_embedded else sys.path + recorded)
if "tilefold" not in sys.modules:
    spec = importlib.util.spec_from_file_location("tilefold", {package!a})
    sys.modules["tilefold"] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules["tilefold"])
    except BaseException:
        del sys.modules["tilefold"]
        raise

from tilefold.acl.runtime import address_space, findings
from tilefold.acl.runtime.entry import connect

entry = connect(start, size, {operator_files!a}, {signatures!a})
failed_process = ctypes.addressof(findings.failed_process)
pinned = address_space.pinned.start
shadow = address_space.shadow.start
"""


def _python_for_embedding() -> tuple[Path, Path]:
    """This interpreter's shared library, and the folder of its headers."""
    setting, version = sysconfig.get_config_var, sysconfig.get_python_version()
    folders = filter(None, (setting("LIBDIR"), Path(sys.base_prefix, "lib")))
    names = [f"libpython{setting('LDVERSION')}.so{ending}" for ending in (".1.0", "")]
    library = next((path for folder in folders for name in names if (path := Path(folder, name)).is_file()), None)
    headers = Path(sysconfig.get_path("include"))
    if library is None or not (headers / "Python.h").is_file():
        raise OSError(
            f"aclnn programs embed Python, but {sys.executable} has no {'Python.h' if library else 'shared libpython'};"
            f" install it (apt install python{version}-dev, or dnf install python{version}-devel),"
            " or use a Python built with --enable-shared. DSP programs need only `tilefold sdk --dsp-only`"
        )
    return library, headers


def _installation_header(libpython: Path, operator_files: Sequence[Path], operators: Sequence[Operator]) -> str:
    # The user's packages may reach sys.path through variables that the program does not get, so record the path.
    paths = [os.path.abspath(path) for path in sys.path[1:] if path]
    bootstrap = _BOOTSTRAP.format(
        paths=paths,
        package=os.path.abspath(tilefold.__file__),
        operator_files=[os.path.abspath(file) for file in operator_files],
        signatures=[operator.signature for operator in operators],
    )
    texts = {"EXECUTABLE": sys.executable, "LIBPYTHON": str(libpython), "BOOTSTRAP": bootstrap}
    escaped = {name: "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) for name, text in texts.items()}
    return "".join(f'#define {name} "{text}"\n' for name, text in escaped.items())


def _link_flags(name: str, folder: Path, libpython: Path) -> list[str]:
    if name != "ascendcl":
        return [f"-L{folder}", "-lascendcl", "-Wl,-rpath,$ORIGIN"]
    python = str(libpython), "-Xlinker", f"-rpath={libpython.parent}"
    # It is never unloaded, since it has handlers and threads.
    return [*python, "-Wl,-z,nodelete", *instrumentation.LINK_FLAGS, "-lm", "-pthread"]


def build_libraries(root: Path, operator_files: Sequence[Path] = ()) -> None:
    """Write the libraries to `root`/lib64, and the headers, with those of the operators, to `root`/include."""
    operator_files = list(dict.fromkeys(file.resolve() for file in operator_files))
    operators = load_operators(operator_files)
    compiler = toolchain.compiler()
    libpython, python_headers = _python_for_embedding()
    for header in INCLUDE.glob("acl*/*.h"):  # the generated headers include these by relative paths
        copy = root / "include" / header.relative_to(INCLUDE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(header, copy)
    operator_sources.write_headers(root / "include/aclnnop", operators)
    folder = root / "lib64"
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as generated:
        Path(generated, "installation.h").write_text(
            _installation_header(libpython, operator_files, operators), "ascii"
        )
        operators_source = Path(generated, "operators.c")
        operators_source.write_text(operator_sources.library_source(operators), "ascii")
        for name, sources in LIBRARIES.items():
            toolchain.build(
                [*compiler, "-shared", "-fPIC", "-O1", "-std=gnu11", f"-Wl,-soname,lib{name}.so"],
                *(f"-I{include}" for include in (root / "include", OUR_SOURCES, python_headers, generated)),
                *(OUR_SOURCES / source for source in sources),
                *([operators_source] if name == "opapi" else []),
                *("-o", f"{folder}/lib{name}.so", *_link_flags(name, folder, libpython), "-ldl"),
                failure=f"cannot build lib{name}.so",
            )
