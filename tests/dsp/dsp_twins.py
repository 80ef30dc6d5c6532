"""The table of planted bugs in programs/dsp_twins.c. Run it to count misses and false alarms.

python tests/dsp/dsp_twins.py RUNS COMPILER...
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from dsp_tools import PROGRAMS, build_for_dsp, run_captured

SOURCE = PROGRAMS / "dsp_twins.c"
OPTIONS = "-O0", "-O1", "-O2 -D_FORTIFY_SOURCE=2", "-O3 -march=native", "-Os"


def _read_table():
    """Returns the words that each faulty line's report must have, by case and line, and the cases that need C++."""
    faults, cpp_only = {}, set()
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if heading := re.match(r' +(CPP_)?CASE\("(.*?)"\)', line):
            case = heading[2]
            faults[case] = {}
            if heading[1]:
                cpp_only.add(case)
        if marked := re.search(r"/\* fault: (.*) \*/", line):
            faults[case][number] = marked[1]
    return faults, cpp_only


FAULTS, CPP_ONLY = _read_table()


def cases_for(compiler):
    return [case for case in FAULTS if "++" in compiler or case not in CPP_ONLY]


def build(folder, compiler, options):
    language = "c++" if "++" in compiler else "c"
    return build_for_dsp(folder, compiler, *options.split(), "-x", language, SOURCE, "-x", "none")


def false_alarm(program, case):
    """Returns what is wrong with a run of the sound twin, or None."""
    status, errors = run_captured("--strict", "--platform", "MT7004", program, case, "sound")
    return f"status {status}: {errors}" if status or errors else None


def miss(program, case):
    """Returns what is wrong with a run of the broken twin, or None."""
    status, errors = run_captured("--platform", "MT7004", program, case, "broken")
    named = set()
    for report in errors.splitlines():
        lines = set(re.findall(r"dsp_twins\.c:(\d+)", report))
        if not report.startswith("tilefold: error: ") or lines <= named:
            return f"a report names no new line: {errors}"
        named |= lines
    for line, words in FAULTS[case].items():
        if not any(re.search(rf"dsp_twins\.c:{line}\b", report) and words in report for report in errors.splitlines()):
            return f"no report has line {line} and {words!r}: {errors}"
    return None if status == 1 else f"status {status}: {errors}"


def measure(runs, compilers):
    for compiler in compilers:
        counts = {false_alarm: 0, miss: 0}
        for options in OPTIONS:
            with tempfile.TemporaryDirectory() as folder:
                program = build(Path(folder), compiler, options)
                for case in cases_for(compiler) * runs:
                    for judge in counts:
                        if problem := judge(program, case):
                            counts[judge] += 1
                            print(compiler, options, case, judge.__name__, problem)
        version = subprocess.check_output([compiler, "-dumpversion"], text=True).strip()
        total = len(cases_for(compiler)) * len(OPTIONS) * runs
        print(
            f"{compiler} {version}: {counts[false_alarm]} false alarms and {counts[miss]} misses, each in {total} runs"
        )


if __name__ == "__main__":
    measure(int(sys.argv[1]), sys.argv[2:])
