"""`tilefold sdk`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def sdk(
    folder: Annotated[Path, typer.Argument(help="Where to write; it is made if need be.")],
    dsp_only: Annotated[
        bool, typer.Option("--dsp-only", help="Leave out the acl libraries, which need Python.h and libpython.")
    ] = False,
    operators: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A Python file that declares more aclnn operators.")
    ] = None,
) -> None:
    """Write the DSP and aclnn headers, libraries and a CMake package for your own C or C++ build. Linux only."""
    from tilefold.chips import instrumentation
    from tilefold.sdk import package
    from tilefold.sdk.acl.libraries import LIBRARIES
    from tilefold.sdk.dsp.library import build_command

    if dsp_only and operators:
        raise ValueError("--operators adds to the acl libraries, which --dsp-only leaves out")
    package.write(folder, has_acl=not dsp_only, operator_files=operators or ())
    flag_files = instrumentation.COMPILE_FLAGS_FILE, instrumentation.LINK_FLAGS_FILE
    root, libraries = shlex.quote(str(folder.absolute())), " ".join(f"-l{name}" for name in LIBRARIES)
    checks = " ".join(f"@{root}/lib64/{name}" for name in flag_files)
    cmake = f"  cmake -DCMAKE_PREFIX_PATH={root} ..., with find_package(tilefold) and the target"
    print("Build a DSP program with one of these, then start it with `tilefold run --platform NAME ./program`:")
    print(f"  {build_command(folder)}")
    print(f"{cmake} tilefold::dsp")
    if not dsp_only:
        print("Build an aclnn program with one of:")
        print(f"  g++ -g main.cpp {checks} -I{root}/include -L{root}/lib64 -Wl,-rpath,{root}/lib64 {libraries}")
        print(f"{cmake} tilefold::acl")
