"""Measure the processor time that the checks of aclnn programs cost, and print a Markdown table.

    python benchmarks/acl_checks.py

One program is built twice, with and without the flags that report its accesses. The runtime's own checks cannot be
turned off, so they are in both columns.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import print_head, print_row
from tilefold.chips import instrumentation
from tilefold.sdk import package

SOURCE = Path(__file__).with_name("time_acl_checks.c")
ROUNDS = 3


def build(sdk: Path, name: str, *flags: str) -> Path:
    links = f"-L{sdk}/lib64", f"-Wl,-rpath,{sdk}/lib64", "-lopapi", "-lascendcl"
    subprocess.run(["cc", "-O2", SOURCE, f"-I{sdk}/include", *flags, *links, "-o", sdk / name], check=True)
    return sdk / name


def seconds_by_label(program: Path) -> dict[str, float]:
    printed = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    return {label: float(seconds) for label, seconds in (line.split("\t") for line in printed.splitlines())}


def main() -> None:
    with TemporaryDirectory() as folder:
        sdk = Path(folder)
        package.write(sdk)
        plain = build(sdk, "plain")
        checked = build(sdk, "checked", *instrumentation.COMPILE_FLAGS, *instrumentation.LINK_FLAGS)
        # The programs take turns, so that a slow spell of the machine falls on both.
        rounds = [(seconds_by_label(plain), seconds_by_label(checked)) for _ in range(ROUNDS)]
    print_head("Work", "without the flags, ms", "with them, ms", "ratio")
    for label in rounds[0][0]:
        without = min(times[label] for times, _ in rounds)
        with_flags = min(times[label] for _, times in rounds)
        print_row(label, f"{without * 1e3:.2f}", f"{with_flags * 1e3:.2f}", f"{with_flags / without:.1f}")


if __name__ == "__main__":
    main()
