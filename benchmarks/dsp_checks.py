"""What the checks of a DSP program cost in time, on four cores: python benchmarks/dsp_checks.py."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import print_head, print_row
from tilefold.sdk.dsp.library import build_object
from tilefold.sdk.toolchain import INCLUDE

SOURCE = Path(__file__).with_name("time_dsp_checks.c")
EXAMPLE = Path(__file__).parents[1] / "examples" / "dsp_norms.c"


def run(*words: str | Path) -> str:
    command = [sys.executable, "-m", "tilefold", "run", "--platform", "MT7004", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def seconds_by_job(*words: str | Path) -> dict[str, float]:
    rows = (line.split("\t") for line in run(*words).splitlines())
    return {job: float(seconds) for job, seconds in rows}


def seconds_to_run(source: Path) -> float:
    start = time.perf_counter()
    run(source)
    return time.perf_counter() - start


def dsp_checks() -> None:
    with TemporaryDirectory() as folder:
        # Nothing is checked in a program that lacks our flags and has atomic operations.
        plain = Path(folder, "plain")
        subprocess.run(["cc", "-O2", f"-I{INCLUDE}", SOURCE, build_object(Path(folder)), "-o", plain], check=True)
        columns = seconds_by_job(plain), seconds_by_job("--no-race-check", SOURCE), seconds_by_job(SOURCE)
    print_head("Job, ms", "built without the flags", "`--no-race-check`", "all checks")
    for job in columns[0]:
        print_row(job, *(f"{column[job] * 1e3:.1f}" for column in columns))
    print(f"\nBuilding and running {EXAMPLE.name}: {min(seconds_to_run(EXAMPLE) for _ in range(3)):.2f} s")


if __name__ == "__main__":
    dsp_checks()
