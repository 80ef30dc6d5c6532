"""`tilefold run`: run a Python script of tile kernels, or a C or C++ program."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from tilefold.chips import fault_flag, platforms, strictness
from tilefold.cli.help import Command
from tilefold.sdk import toolchain

_OURS_WITH_VALUES = "--platform", "--cores", "--report", "--operators", "-I", "-D"
_OURS_JOINED = "--platform=", "--cores=", "--report=", "--operators=", "-I", "-D"
_OUR_FLAGS = "--debug", "--help", "-h"


class RunCommand(Command):
    def parse_args(self, ctx: object, args: list[str]) -> list[str]:
        """The usual parser would split a program's `-xD`, and drop the `--` that ends its sources."""
        ours: list[str] = []
        files: list[str] = []
        theirs: list[str] = []
        words = iter(args)
        for word in words:
            is_whole_program = bool(files) and not toolchain.is_input(Path(files[0]))
            if word == "--":
                theirs += words
            elif is_whole_program and word.startswith(("-I", "-D")):
                theirs.append(word)
            elif word in _OURS_WITH_VALUES or (word == "--gdb" and not files):
                ours += [word, next(words, "")]
            elif word in _OUR_FLAGS or word.startswith(_OURS_JOINED):
                ours.append(word)
            elif not files:  # so after the file's name, --strict, --gdb and --no-race-check are the program's
                (ours if word.startswith("-") else files).append(word)
            elif not is_whole_program and not theirs and toolchain.is_input(Path(word)) and not word.startswith("-"):
                ours += ["--source", word]
            else:
                theirs.append(word)
        return super().parse_args(ctx, [*ours, "--", *files, *theirs])  # type: ignore[arg-type]


def _core_mask(text: str | None, platform: platforms.Dsp | platforms.Ascend) -> int:
    from tilefold.dsp.rules import check_mask

    if not isinstance(platform, platforms.Dsp):
        if text is not None:
            raise ValueError("--cores is for DSP programs; add --platform FT78NE or --platform MT7004")
        return 0
    if text is None:
        return (1 << platform.cores) - 1
    if not re.fullmatch(r"0b[01_]{1,40}|0x[0-9a-f]{1,8}|0|[1-9][0-9]{0,9}", text.strip().lower()):
        raise ValueError(f"--cores takes a mask such as 0b1111, 0xf or 15, with bit n for core n, not {text!r}")
    mask = int(text.replace("_", ""), 0)
    check_mask(mask, platform, "--cores")
    return mask


def _is_script(file: Path, more: list[Path]) -> bool:
    for path in (file, *more):
        has_known_suffix = toolchain.is_input(path) or path.suffix.lower() == ".py"
        if not path.is_file() or not (has_known_suffix or toolchain.is_executable(path)):
            raise ValueError(
                f"cannot run {path}: it must be an existing .py, .c, .cpp, .cc, .cxx, .o or .a file, or a built program"
            )
    return file.suffix.lower() == ".py"


def _refuse(options: dict[str, object], kind: str) -> None:
    for name, value in options.items():
        if value:
            raise ValueError(f"{name} is for {kind}; to pass it to yours, put it after --")


def _run_script(file: Path, arguments: list[str], debug: bool, report: Path | None) -> int:
    """A fault in a call to `tilefold.acl` gives status 1, even if the script ignores it."""
    from tilefold.cli.script import run_script

    with fault_flag.watching() as flag:
        try:
            status = run_script(file, arguments, debug, report)
        except SystemExit as ending:
            if isinstance(ending.code, str) or not flag.exists():  # Python prints a text, and exits with 1
                raise
            return 1
        return 1 if flag.exists() else status


def run(
    file: Annotated[
        Path, typer.Argument(help="A Python script, the first C or C++ source or object, or a built program.")
    ],
    arguments: Annotated[
        list[str] | None, typer.Argument(help="More sources, then the program's arguments. Put -- before any of ours.")
    ] = None,
    platform: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{platforms.NAMES}. Default: {platforms.VARIABLE}, else A2.")
    ] = None,
    cores: Annotated[
        str | None, typer.Option(metavar="MASK", help="A DSP's cores, such as 0b11. Default: all.")
    ] = None,
    includes: Annotated[list[str] | None, typer.Option("-I", metavar="DIR", help="A folder of headers.")] = None,
    defines: Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="A macro.")] = None,
    operators: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A Python file that declares more aclnn operators.")
    ] = None,
    debug: Annotated[bool, typer.Option("--debug", help="Give tiles real values, for print and breakpoint.")] = False,
    report: Annotated[Path | None, typer.Option(help="Write an .html page on tile launches and any fault.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Make every warning an error. Put it before FILE.")] = False,
    gdb: Annotated[int | None, typer.Option(metavar="CORE", help="Run a DSP core in gdb. Put it before FILE.")] = None,
    no_race_check: Annotated[
        bool, typer.Option("--no-race-check", help="Do not check DSP cores for races. Put it before FILE.")
    ] = False,
    sources: Annotated[list[Path] | None, typer.Option("--source", hidden=True)] = None,
) -> int:
    """Run tile kernels in a Python script, or compile and run a DSP or aclnn program (Linux only)."""
    if strict:
        os.environ[strictness.VARIABLE] = "1"
    strictness.is_strict()  # a bad value shows now, not at the first warning
    # Imported late, so that no command loads what it does not use.
    if _is_script(file, sources or []):
        _refuse({"--cores": cores, "-I": includes, "-D": defines, "--operators": operators}, "C and C++ programs")
        _refuse({"--gdb": gdb is not None, "--no-race-check": no_race_check}, "DSP programs")
        if platform is not None:
            os.environ[platforms.VARIABLE] = platforms.choose(platform).name
        return _run_script(file, arguments or [], debug, report)

    if sys.platform != "linux":
        raise OSError(f"cannot run {file}: C and C++ programs need Linux; use tilefold.dsp or tilefold.acl from Python")

    from tilefold.sdk import program

    _refuse({"--debug": debug, "--report": report}, "Python scripts")
    if "" in (*(includes or ()), *(defines or ())):
        raise ValueError("-I and -D each need a value")
    flags = [f"-I{folder}" for folder in includes or ()] + [f"-D{macro}" for macro in defines or ()]
    chosen = platforms.choose(platform)
    mask = _core_mask(cores, chosen)
    if gdb is not None and not (gdb >= 0 and mask >> gdb & 1):
        raise ValueError(f"--gdb takes the number of a DSP core that is started, not {gdb}; see --platform and --cores")
    if not isinstance(chosen, platforms.Dsp):
        _refuse({"--no-race-check": no_race_check}, "DSP programs")
    wanted = program.Program([file, *(sources or ())], flags, arguments or [], gdb, not no_race_check)
    if wanted.is_built and flags:
        raise ValueError(f"{file} is already built, so -I and -D cannot apply")
    if isinstance(chosen, platforms.Dsp):
        _refuse({"--operators": operators}, "aclnn programs")
    return program.run(wanted, chosen, mask, operators or ())
