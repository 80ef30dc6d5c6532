"""Status 0 means fine: planted bugs and their sound twins, and what each kind of finding does to the exit status."""

import re
import subprocess
import sys

import pytest

import fuzz_acl_hazards
from acl_tools import PROGRAMS, build, checks, shared_sdk, start
from vendor_tools import linux_only, run

pytestmark = linux_only

PLANTED = PROGRAMS / "acl_planted.cpp"
ENDINGS = PROGRAMS / "acl_endings.c"
LIBRARIES = "-lopapi", "-lascendcl", "-gdwarf-4"


def planted_bugs():
    """For each case, the line that must be reported and words from its message."""
    bugs = {}
    for number, line in enumerate(PLANTED.read_text().splitlines(), 1):
        if case := re.match(r"CASE\((\w+)\)", line):
            name = case[1]
        elif words := re.search(r";  // (.*)", line):
            bugs[name] = number, words[1]
    assert len(bugs) == PLANTED.read_text().count("\nCASE(")
    return bugs


BUGS = planted_bugs()
# These touch memory that is not there, which ends the program. It goes on after any other.
FATAL_BUGS = [name for name, (_, words) in BUGS.items() if re.search("read or wrote|already freed|past the end", words)]
OTHER_BUGS = [name for name in BUGS if name not in FATAL_BUGS]


@pytest.fixture
def sdk(tmp_path_factory):
    return shared_sdk(tmp_path_factory)


@pytest.fixture
def planted(sdk):
    return build(sdk, PLANTED, "-O2", "-pthread", *LIBRARIES, *checks(sdk))


def place_of(mark):
    lines = enumerate(ENDINGS.read_text().splitlines(), 1)
    return next(f", at acl_endings.c:{number}\n" for number, line in lines if line.endswith(f"/* {mark} */"))


def test_every_sound_twin_is_silent(planted):
    done = start(planted, "sound", *BUGS, TILEFOLD_STRICT="1")
    assert (done.returncode, done.stderr) == (0, "")


def test_one_program_has_each_of_its_bugs_reported_once_at_its_line(planted):
    done = start(planted, "bug", *OTHER_BUGS)
    reports = [message for message in done.stderr.splitlines() if "GetWorkspaceSize failed" not in message]
    assert done.returncode == 1
    for name, report in zip(OTHER_BUGS, reports, strict=True):
        line, words = BUGS[name]
        assert words in report and report.endswith(f", at acl_planted.cpp:{line}"), name


@pytest.mark.parametrize("name", [*FATAL_BUGS, *(pytest.param(name, marks=pytest.mark.repeats) for name in OTHER_BUGS)])
def test_a_planted_bug_is_reported_once_at_its_line(name, planted):
    line, words = BUGS[name]
    done = start(planted, "bug", name)
    first, *consequences = done.stderr.splitlines()
    assert done.returncode == 1 and words in first and first.endswith(f", at acl_planted.cpp:{line}")
    assert all("GetWorkspaceSize failed" in message for message in consequences)


def test_random_programs_are_reported_as_a_plain_model_predicts():
    outcome = fuzz_acl_hazards.measure(programs=80, seed=0)
    assert outcome.faulty_programs > 30 and outcome.sound_lines > 300
    assert (outcome.missed, outcome.false_alarms) == (0, 0)


@pytest.mark.parametrize("ending", ["return", "seven", "finalize", "exit", "quick_exit", "_exit", "_Exit"])
def test_a_fault_gives_status_1_however_the_program_ends(ending, sdk):
    done = start(build(sdk, ENDINGS), "fault", ending)
    assert done.returncode == 1 and done.stderr.endswith(place_of("fault"))
    assert done.stdout == ("" if ending.startswith("_") else "goodbye\n")


def test_a_fault_in_the_last_exit_handler_counts(sdk):
    done = start(build(sdk, ENDINGS), "late", "return")
    assert (done.returncode, done.stdout) == (1, "goodbye\n")


@pytest.mark.parametrize(("ending", "status"), [("seven", 7), ("quick_exit", 0), ("_exit", 0)])
def test_a_sound_program_keeps_its_status(ending, status, sdk):
    done = start(build(sdk, ENDINGS), "nothing", ending, TILEFOLD_STRICT="1")
    assert (done.returncode, done.stderr) == (status, "")


@pytest.mark.parametrize("strict", [0, 1])
def test_a_refusal_fails_only_a_strict_program_and_only_at_its_end(strict, sdk):
    done = start(build(sdk, ENDINGS), "refusal", "return", TILEFOLD_STRICT=str(strict))
    assert (done.returncode, done.stdout) == (strict, "goodbye\n")
    assert f"self is a null pointer (status 161001){place_of('refusal')}" in done.stderr


def test_a_build_without_the_flags_warns_only_if_it_queues_pinned_memory(sdk):
    program = build(sdk, ENDINGS, *LIBRARIES, name="plain")
    assert start(program, "nothing", "return", TILEFOLD_STRICT="1").returncode == 0
    done = start(program, "pinned", "return")
    assert done.returncode == 0 and done.stderr.endswith(place_of("pinned"))
    assert "warning: aclrtMemcpyAsync: accesses to pinned memory go unchecked in acl_endings.c" in done.stderr
    assert start(program, "pinned", "return", TILEFOLD_STRICT="1").returncode == 1


def test_a_link_without_the_flags_warns_of_the_c_library(sdk):
    program = build(sdk, ENDINGS, *LIBRARIES, checks(sdk)[0], name="half")
    assert re.search("unchecked in half's calls of .*memcpy.*link with", start(program, "pinned", "return").stderr)


def test_run_names_the_files_that_it_could_not_check(tmp_path, capfd):
    for name, kind in (("helper.o", "-c"), ("libmore.so", "-shared")):
        source = (tmp_path / name).with_suffix(".c")
        source.write_text(f"int {source.stem}(int *p) {{ return *p; }}")
        subprocess.run(["cc", kind, "-fPIC", source, "-o", tmp_path / name], check=True)
    status, _, errors = run(capfd, ENDINGS, tmp_path / "helper.o", tmp_path / "libmore.so", "pinned", "return")
    assert status == 0 and re.findall(r"unchecked in ([^;]*)", errors) == ["helper.c", "libmore.c"]


def test_run_gives_status_1_for_a_crash_after_a_fault(sdk, capfd):
    status, _, errors = run(capfd, build(sdk, ENDINGS), "fault", "abort")
    assert status == 1 and "double free" in errors and "SIGABRT" in errors


SCRIPT = """
import sys
import numpy as np
from tilefold import acl
x, stream = np.ones(4, "f4"), acl.Stream()
for target in (stream, {second}):
    _, size, executor = acl.aclnnInplaceAddGetWorkspaceSize(x, x, {alpha})
    acl.aclnnInplaceAdd(np.empty(size, "u1"), size, executor, target)
sys.exit(0)
"""


@pytest.mark.parametrize(
    ("second", "alpha", "strict", "status", "line"),
    [("stream", 1, 1, 0, None), ("None", 1, 0, 1, 8), ("stream", True, 0, 0, 7), ("stream", True, 1, 1, 7)],
)
def test_run_judges_a_script_in_the_same_way(second, alpha, strict, status, line, tmp_path):
    (tmp_path / "s.py").write_text(SCRIPT.format(second=second, alpha=alpha))
    command = [sys.executable, "-m", "tilefold", "run", *["--strict"][:strict], tmp_path / "s.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status
    assert done.stderr.count(f", at s.py:{line}") == 1 if line else not done.stderr
