import contextlib
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from dsp_tools import PROGRAMS, STRICT
from reference import MODES, as_python, convert, exact, slices
from tilefold.chips import platforms
from tilefold.dsp import rules
from tilefold.dsp.rules import Call, DspError
from tilefold.dsp.runtime.memory import ChipMemory, CoreMemory, Parameter
from vendor_tools import EXAMPLES, linux_only, run

pytestmark = linux_only

C_TYPES = {"i1": "int8_t", "i2": "int16_t", "i4": "int", "f2": "half", "f4": "float", "f8": "double"}
BOTH = [("i16", "i2", "f2"), ("i16", "i2", "i2"), ("i32", "i4", "f4"), ("i32", "i4", "i4"), ("fp", "f4", "f4")]
FUNCTIONS = [("FT78NE", *f) for f in [*BOTH, ("i8", "i1", "i1"), ("dp", "f8", "f8")]]
FUNCTIONS += [("MT7004", *f) for f in [*BOTH, ("hp", "f2", "f2")]]
CASES = "--platform", "MT7004", "--cores", "0b11", PROGRAMS / "dsp_cases.c"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TILEFOLD_PLATFORM", raising=False)
    for variable in ("CFLAGS", "CXXFLAGS"):
        monkeypatch.setenv(variable, " ".join([*STRICT, "-O0"]))


@pytest.mark.parametrize(("platform", "prefix", "source", "result"), FUNCTIONS)
def test_every_function_in_every_mode(platform, prefix, source, result, capfd):
    x = np.random.default_rng(0).choice([-3, -2, -1, 1, 2, 4], (3, 4, 5, 2)).astype(source)
    x.tofile("in")
    macros = {"PREFIX": prefix, "SOURCE": C_TYPES[source], "RESULT": C_TYPES[result]}
    macros["PRIVATE"] = "0x11800000" if platform == "FT78NE" else "0x10000000"
    flags = [f"-D{name}={value}" for name, value in macros.items()]
    flags += ["-D", "TILEFOLD_SAME_TYPE_OUTPUT"] * (source == result)
    words = "--platform", platform, "--cores=0xE", *flags, PROGRAMS / "dsp_every_function.c", "in", "out"
    assert run(capfd, *words) == (0, "", "")
    for mode, (shared, private) in zip(MODES, np.fromfile("out", result).reshape(8, 2, 8), strict=True):
        expected = [convert(exact(mode, row)[0], np.dtype(result)) for row in as_python(slices(x, (0, 2)))]
        assert shared.tolist() == private.tolist() == expected, mode


def test_each_core_has_its_own_globals_and_private_memory(capfd):
    status, printed, _ = run(capfd, *CASES, "privacy")
    assert (status, sorted(printed.splitlines())) == (0, ["core 0: 1 0 1", "core 1: 2 1 0"])


def test_barriers_order_the_output(capfd):
    assert run(capfd, *CASES, "turns") == (0, "".join(f"{turn} " for turn in range(100)), "")


def test_core_helpers_and_exit_status(capfd):
    assert run(capfd, *CASES, "helpers") == (0, "3 2 -1 -1\n", "")
    assert run(capfd, *CASES, "status") == (7, "", "")


def test_one_address_for_all_intermediates_warns_once(capfd):
    assert run(capfd, *CASES, "no mistake") == (0, "", "")
    status, _, errors = run(capfd, *CASES, "race")
    assert status == 0 and errors.count("\n") == 1 and "warning" in errors and "race" in errors


MISTAKES = {
    "type": "dp_reduce_s on core|MT7004 does not support float64",
    "mode": "fp_reduce_s on core 0 at dsp_cases.c:|unknown mode 8",
    "no mask": "core_mask is 0b0",
    "wide mask": "MT7004 has 4 cores",
    "unstarted core": "can never complete|core 2 not started",
    "axes": "num_axes_ is 0",
    "total": "contradict|total_num_ is 25",
    "chain": "contradict|the step before leaves 12",
    "negative": "axis_sizes_[0] is -2",
    "null param": "param is a null pointer",
    "wild param": "param is 0x7000, where the core has no memory",
    "null table": "inner_sizes_ is a null pointer",
    "null buffers": "data_buffers_ is a null pointer",
    "null source": "src_data is a null pointer",
    "private source": "src_data is 0x10000000, in core 0's AM|must lie in shared memory",
    "stack source": "src_data",
    "private intermediate": "data_buffers_[0]|must lie in shared memory",
    "past SMC": "dst_data|8 past the end of SMC",
    "unaligned": "not aligned",
    "other output": "on core 1|its dst_data differs",
    "other mode": "on core 1|its mode_ differs",
    "other sizes": "on core 1|its outer_sizes_ differs",
    "absent": "fp_reduce_s on core 0|can never complete|core 1 exited with status 0",
    "crossed": "can never complete|core 0 waiting in fp_reduce_s|core 1 waiting in sys_bar(0, 2)",
    "large barrier": "sys_bar on core 0|can never complete",
    "uneven barrier": "sys_bar on core 1|for 0 cores",
    "two barriers": "sys_bar(0, 2)|sys_bar(1, 2)",
    "_p mask": "fp_reduce_p|one core only",
    "_p cores": "fp_reduce_p on core 1|one core only",
    "_p shared": "in DDR|must lie in private memory",
    "_p temporary": "tmp_src_data|must lie in shared memory",
    "_p null": "tmp_dst_data is a null pointer",
    "_p past": "past the end of core 1's AM",
    "_p outputs": "output_num_ is 5",
}
CRASH_LINE = 1 + (PROGRAMS / "dsp_cases.c").read_text().partition("/* the crash */")[0].count("\n")
CRASHES = {
    "crash": (139, f"core 1 crashed with SIGSEGV|dsp_cases.c:{CRASH_LINE}:|0x100c0000, past the end of core 1's AM"),
    "abort": (134, "core 1 crashed with SIGABRT"),
    "overflow": (139, "core 1 crashed with SIGSEGV"),
    "absent and failed": (5, "can never complete|core 1 exited with status 5"),
}


@pytest.mark.parametrize("case", [*MISTAKES, *CRASHES])
def test_a_mistake_stops_with_one_line(case, capfd):
    expected, facts = CRASHES[case] if case in CRASHES else (1, MISTAKES[case])
    status, _, errors = run(capfd, *CASES, case)
    assert status == expected and errors.count("\n") == 1
    assert all(fact in errors for fact in facts.split("|")), errors


def test_another_cores_l2_is_out_of_reach(capfd):
    Path("p.c").write_text("int main(void) { *(volatile int *)0x11800000 = 1; return 0; }")
    assert run(capfd, "--platform", "ft78ne", "--cores", "2", "p.c")[0] == 0
    status, _, errors = run(capfd, "--platform", "ft78ne", "--cores", "1", "p.c")
    assert status == 139 and "in core 1's L2" in errors


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_core_outlives_the_command(ending, tmp_path):
    command = [sys.executable, "-m", "tilefold", "run", *CASES, "hang"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        cores = [int(process.stdout.readline()) for _ in range(2)]
        process.send_signal(ending)
    deadline = time.monotonic() + 60
    while any(map(is_running, cores)) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not any(map(is_running, cores))


@pytest.mark.parametrize("suffix", ["c", "cpp"])
def test_void_main_with_several_files_headers_macros_and_arguments(suffix, capfd):
    Path("my headers").mkdir()
    Path("my headers/twice.h").write_text('#ifdef __cplusplus\nextern "C"\n#endif\nint twice(int);\n')
    Path("twice.c").write_text('#include "twice.h"\nint twice(int x) { return 2 * x; }\n')
    Path(f"main.{suffix}").write_text(
        '#include <stdio.h>\n#include "twice.h"\nvoid\nmain(int argc, char **argv) {\n'
        'for (int i = 1; i < argc; i++) printf("%s,", argv[i]);\nprintf("%d", twice(N)); }\n'
    )
    words = f"main.{suffix}", "twice.c", "-I", "my headers", "-DN=21", "--platform", "MT7004", "--cores", "1"
    assert run(capfd, *words, "a b", "-xD", "--", "c.c", "-I") == (0, "a b,-xD,c.c,-I,42", "")


def test_feature_macros_work_and_void_main_keeps_its_lines(capfd):
    Path("p.c").write_text(
        "#define _GNU_SOURCE\n#include <stdint.h>\n#include <string.h>\n"
        'void main() {\nif (strcasestr("A", "a")) sys_bar(0, 15);\n}'
    )
    status, _, errors = run(capfd, "--platform", "MT7004", "--cores", "1", "p.c")
    assert status == 1 and "at p.c:5: a barrier for 15 cores; it must be for 1 to 4" in errors


def test_the_words_void_main_in_text_do_not_hide_a_status(capfd):
    Path("p.c").write_text('// void main()\nconst char *text = "void main()";\nint main(void) { return 3; }')
    assert run(capfd, "--platform", "MT7004", "p.c")[0] == 3


@pytest.mark.parametrize(
    ("words", "environment", "message"),
    [
        ("--platform FT99 p.c", {}, "unknown platform 'FT99'"),
        ("--platform MT7004 --cores 0b10000 p.c", {}, "MT7004 has 4 cores"),
        ("--platform MT7004 --cores all p.c", {}, "takes a mask"),
        ("--cores 1 p.c", {}, "add --platform"),
        ("p.c", {}, "A DSP program needs --platform"),
        ("p.c absent.c", {}, "cannot run absent.c"),
        ("p.c --debug", {}, "is for Python scripts"),
        ("p.c", {"TILEFOLD_PLATFORM": "MT7004", "CC": "no-such-compiler"}, "apt install"),
        ("p.c", {"TILEFOLD_PLATFORM": "MT7004", "CC": "cc -Dreturn=}"}, "cannot build"),
    ],
)
def test_a_bad_command(words, environment, message, capfd, monkeypatch):
    Path("p.c").write_text("int main(void) { return get_core_id(); }")
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    status, _, errors = run(capfd, *words.split())
    assert status == 2 and message in errors.splitlines()[-1]


def test_example(capfd):
    status, printed, errors = run(capfd, "--platform", "MT7004", "--cores", "0b1111", EXAMPLES / "dsp_norms.c")
    assert (status, errors) == (0, "") and "match" in printed


def test_random_parameters_get_a_clear_error_or_a_result():
    rng, outcomes, platform = random.Random(0), set(), platforms.find("MT7004")
    addresses = [0x80001000] * 9 + [0, 2, 0x10000000, 0x100BFFFC, 0x0C7FFFF8, 0xFFFFFFFC, 2**32, 2**63, 2**64 - 4]
    with contextlib.ExitStack() as stack:
        chip = ChipMemory(platform, stack)
        chip.contents[platform.shared[1]][0x1000:0x1100].view("i4")[:] = 1
        for _ in range(5000):
            numbers = [rng.choice([1] * 9 + [0, -1, 2, 4, 33, 2**31 - 1, -(2**31)]) for _ in range(5)]
            pointers = [rng.choice(addresses) for _ in range(8)]
            call = Call(
                rng.choice(["fp_reduce_s", "fp_reduce_p"]), False, *pointers[:2], tuple(pointers[2:4]), numbers[0]
            )
            memory = CoreMemory(chip, SimpleNamespace(number=0, peek=lambda address, size: None))
            try:
                rules.check_platform(call, platform)
                outcomes.add(callable(rules.prepare(call, Parameter(*pointers[4:], *numbers[1:]), memory, len)))
            except DspError as error:
                outcomes.add(str(error).split()[0])
    assert {True, "src_data", "mode_", "core_mask", "num_axes_", "outer_sizes_"} <= outcomes
