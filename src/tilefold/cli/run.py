"""`tilefold run`: run a Python script of tile kernels, or a C or C++ program."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer
from typer.core import TyperCommand

from tilefold import platforms, strictness
from tilefold.sdk import toolchain

_OURS_WITH_VALUES = "--platform", "--cores", "--report", "-I", "-D"
_OUR_FLAGS = "--debug", "--help", "-h"


class RunCommand(TyperCommand):
    def parse_args(self, ctx: object, args: list[str]) -> list[str]:
        """The usual parser would split a program's `-xD`, and drop the `--` that ends its sources."""
        ours: list[str] = []
        files: list[str] = []
        theirs: list[str] = []
        words = iter(args)
        for word in words:
            is_script = bool(files) and not toolchain.is_source(Path(files[0]))
            if word == "--":
                theirs += words
            elif is_script and word.startswith(("-I", "-D")):
                theirs.append(word)
            elif word in _OURS_WITH_VALUES:
                ours += [word, next(words, "")]
            elif word in _OUR_FLAGS or word.startswith(("-I", "-D", "--platform=", "--cores=", "--report=")):
                ours.append(word)
            elif not files:  # so after the file's name, --strict is the program's
                (ours if word.startswith("-") else files).append(word)
            elif not is_script and not theirs and toolchain.is_input(Path(word)) and not word.startswith("-"):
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


def _refuse(options: dict[str, object], kind: str) -> None:
    for name, value in options.items():
        if value:
            raise ValueError(f"{name} is for {kind}; to pass it to yours, put it after --")


def run(
    file: Annotated[Path, typer.Argument(help="A Python script, or the first C or C++ source.")],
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
    debug: Annotated[bool, typer.Option("--debug", help="Give tiles real values, for print and breakpoint.")] = False,
    report: Annotated[Path | None, typer.Option(help="Write an .html page on tile launches and any fault.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Make every warning an error. Put it before FILE.")] = False,
    sources: Annotated[list[Path] | None, typer.Option("--source", hidden=True)] = None,
) -> int:
    """Run tile kernels in a Python script, or compile and run a DSP or aclnn program (Linux only)."""
    if strict:
        os.environ[strictness.VARIABLE] = "1"
    strictness.is_strict()  # a bad value shows now, not at the first warning
    # Imported late, so that no command loads what it does not use.
    for path in (file, *(sources or ())):
        if not path.is_file() or not (path != file or toolchain.is_source(path) or path.suffix.lower() == ".py"):
            raise ValueError(f"cannot run {path}: it must be an existing .py, .c, .cpp, .cc or .cxx file")
    if not toolchain.is_source(file):
        from tilefold.cli.script import run_script

        _refuse({"--cores": cores, "-I": includes, "-D": defines}, "C and C++ programs")
        if platform is not None:
            os.environ[platforms.VARIABLE] = platforms.choose(platform).name
        return run_script(file, arguments or [], debug, report)

    from tilefold.sdk import program

    _refuse({"--debug": debug, "--report": report}, "Python scripts")
    if "" in (*(includes or ()), *(defines or ())):
        raise ValueError("-I and -D each need a value")
    flags = [f"-I{folder}" for folder in includes or ()] + [f"-D{macro}" for macro in defines or ()]
    chosen = platforms.choose(platform)
    return program.run(
        program.Program([file, *(sources or ())], flags, arguments or []), chosen, _core_mask(cores, chosen)
    )
