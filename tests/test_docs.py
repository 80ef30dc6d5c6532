import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from reference import BF16

ROOT = Path(__file__).parent.parent
EVERY_PAGE = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in EVERY_PAGE if ">>>" in page.read_text("utf-8")]

A_USERS_PROJECT = """
    tilefold sdk own --dsp-only
    cp examples/dsp_norms.c main.c; cp script.py kernels.py; touch input.bin
    echo 'int filter(void) { return 0; }' > filter.c
    cc -g -c main.c filter.c -include own/include/reduce.h
    cc main.o -Lown/lib64 -ltilefold_dsp -lm -o program
"""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_they_show(page):
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed


def commands_of(page):
    """Each block's lines, but those that install, or run this suite or a benchmark."""
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [
        line
        for block in blocks
        for line in block.splitlines()
        if line and not line.startswith(("make", "pip", "python"))
    ]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="some build C programs")
@pytest.mark.parametrize("page", list(filter(commands_of, EVERY_PAGE)), ids=lambda page: page.name)
def test_commands_succeed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.ones((64, 4096), "f4")
    arrays = dict.fromkeys(["your_frames", "frames", "x"], np.ones((64, 3, 5), "f4")) | dict.fromkeys(
        ["actual", "expected"], x
    )
    arrays |= {"device_output": np.full((64, 5), 3, "f4")} | dict.fromkeys(
        ["indices", "expected_indices"], np.ones((64, 5), int)
    )
    for name, array in arrays.items():
        np.save(name, array)
    for name, array in {"x.bin": x, "y.bin": x.sum(1), "dump.bin": x[:, :128]}.items():
        array.astype(BF16).tofile(name)
    runpy.run_path(str(ROOT / "examples/stack_frames.py"))["observe"](tmp_path, 9, 48)
    shutil.copy("night/000.fits", "night/a.fits")
    runpy.run_path(str(ROOT / "examples/model_weights.py"))["save_checkpoint"](tmp_path, 2, 40)
    Path("examples").symlink_to(ROOT / "examples")
    Path("script.py").symlink_to(ROOT / "examples/row_median.py")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    script = "\n".join(commands_of(page))
    script = A_USERS_PROJECT + script if "./program" in script else script
    done = subprocess.run(["bash", "-ex"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
