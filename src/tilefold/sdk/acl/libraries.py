"""Build the acl libraries, which embed this Python."""

import os
import sys
import sysconfig
import tempfile
from pathlib import Path

import tilefold
from tilefold.sdk import toolchain
from tilefold.sdk.toolchain import INCLUDE, OUR_SOURCES

LIBRARIES = {
    "ascendcl": ("embed.c", "runtime.c"),
    "nnopbase": ("meta.c",),
    "opapi": ("meta.c", "operators.c"),
    "runtime": ("placeholder.c",),
    "ascend_hal": ("placeholder.c",),
}

# Run by sdk/c/embed.c, which supplies `is_embedded`, `start` and `size`, and reads `entry`. A Python that the program
# started itself keeps its own search order. tilefold is loaded by location, since another copy may be installed.
_BOOTSTRAP = """
import importlib.util, sys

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

from tilefold.acl.runtime.entry import connect

entry = connect(start, size)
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


def _installation_header(libpython: Path) -> str:
    # The user's packages may reach sys.path through variables that the program does not get, so record the path.
    paths = [os.path.abspath(path) for path in sys.path[1:] if path]
    bootstrap = _BOOTSTRAP.format(paths=paths, package=os.path.abspath(tilefold.__file__))
    texts = {"EXECUTABLE": sys.executable, "LIBPYTHON": str(libpython), "BOOTSTRAP": bootstrap}
    escaped = {name: "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) for name, text in texts.items()}
    return "".join(f'#define {name} "{text}"\n' for name, text in escaped.items())


def build_libraries(folder: Path) -> None:
    compiler = toolchain.compiler()
    libpython, headers = _python_for_embedding()
    folder.mkdir()
    with tempfile.TemporaryDirectory() as generated:
        Path(generated, "installation.h").write_text(_installation_header(libpython), "ascii")
        for name, sources in LIBRARIES.items():
            if name == "ascendcl":  # never unloaded, since it has handlers and threads
                needs = [str(libpython), "-Xlinker", f"-rpath={libpython.parent}", "-Wl,-z,nodelete", "-lm", "-pthread"]
            else:
                needs = [f"-L{folder}", "-lascendcl", "-Wl,-rpath,$ORIGIN"]
            toolchain.build(
                [*compiler, "-shared", "-fPIC", "-O1", "-std=gnu11", f"-Wl,-soname,lib{name}.so"],
                *(f"-I{include}" for include in (INCLUDE, headers, generated)),
                *(OUR_SOURCES / source for source in sources),
                *("-o", f"{folder}/lib{name}.so", *needs, "-ldl"),
                failure=f"cannot build lib{name}.so",
            )
