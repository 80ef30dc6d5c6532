"""`tilefold sdk`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def sdk(folder: Annotated[Path, typer.Argument(help="Where to write; it is made if need be.")]) -> None:
    """Write the aclnn headers, libraries and a CMake package for your own C or C++ build. Linux only."""
    from tilefold.sdk import package
    from tilefold.sdk.acl.libraries import LIBRARIES

    package.write(folder)
    root, libraries = shlex.quote(str(folder.absolute())), " ".join(f"-l{name}" for name in LIBRARIES)
    print("Build with one of:")
    print(f"  g++ main.cpp -I{root}/include -L{root}/lib64 -Wl,-rpath,{root}/lib64 {libraries}")
    print(f"  cmake -DCMAKE_PREFIX_PATH={root} ..., with find_package(tilefold) and the target tilefold::acl")
