"""Calls from C beside the array API, on 64 MiB. A program times a round of calls for each line that it reads."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tilefold
from cases import random_array
from measuring import fastest_times, print_head, print_row

HERE = Path(__file__).parent
SHAPE = 4096, 4096
ROUNDS = 5


def compare(label: str, call: Callable[[], Any], *words: str | Path) -> None:
    command = [sys.executable, "-m", "tilefold", "run", *words]
    from_c, from_python = [], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        for _ in range(ROUNDS):
            print(file=program.stdin, flush=True)
            from_c.append(float(program.stdout.readline()))
            from_python.append(fastest_times({"api": call})["api"])
    ours, api = min(from_c), min(from_python)
    print_row(label, f"{ours * 1e3:.2f}", f"{api * 1e3:.2f}", f"{ours / api:.2f}")


def c_calls() -> None:
    x = random_array("float32", SHAPE)
    print_head("float32 (4096, 4096)", "from C, ms", "array API, ms", "C over the API")
    with TemporaryDirectory() as folder:
        data = Path(folder, "x")
        x.tofile(data)
        for axis in (1, 0):
            dsp = "--platform", "MT7004", "--cores", "0b1111", HERE / "time_dsp.c", data, str(axis)
            compare(f"`fp_reduce_s`, sum of axis {axis}, 4 cores", lambda axis=axis: tilefold.sum(x, axis), *dsp)
        for axis in (1, 0):
            acl = "--platform", "A2", HERE / "time_acl.c", data, str(axis)
            compare(f"`aclnnNanMedianDim`, dim {axis}", lambda axis=axis: tilefold.nanmedian_dim(x, axis), *acl)
