"""Build and start aclnn programs as users do, with an SDK."""

import os
import subprocess
from pathlib import Path

from tilefold.cli import main

PROGRAMS = Path(__file__).with_name("programs")
STRICT = ["-Wall", "-Wextra", "-Werror"]


def shared_sdk(tmp_path_factory):
    """One SDK serves all the tests. It has the operators of programs/acl_declared.py."""
    folder = tmp_path_factory.getbasetemp() / "acl" / "an sdk é"
    if not folder.exists():
        assert main(["sdk", str(folder), "--operators", str(PROGRAMS / "acl_declared.py")]) == 0
    return folder


def checks(sdk):
    return f"@{sdk}/lib64/tilefold_compile.flags", f"@{sdk}/lib64/tilefold_link.flags"


def build(sdk, source, *options, name=None):
    """Build a program once. `options` replace the usual libraries and checks."""
    program = sdk.parent / (name or source.stem)
    if not program.exists():
        options = options or ("-lascendcl", "-lnnopbase", "-lopapi", "-pthread", "-ldl", "-gdwarf-4", *checks(sdk))
        flags = *STRICT, f"-I{sdk}/include", f"-L{sdk}/lib64", f"-Wl,-rpath,{sdk}/lib64", *options
        subprocess.run(["cc" if source.suffix == ".c" else "c++", source, *flags, "-o", program], check=True)
    return program


def start(*command, **variables):
    """Run with no virtual environment, and with a variable that would mislead an ordinary Python."""
    kept = {name: value for name, value in os.environ.items() if name in ("HOME", "TILEFOLD_CACHE_DIR")}
    environment = kept | {"PATH": os.defpath, "PYTHONHOME": "/nowhere"} | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600, cwd="/")
