"""Faults, suspicions and checks that cannot run, in DSP programs."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import dsp_twins
import fuzz_dsp_races
from dsp_tools import PROGRAMS, build_for_dsp
from tilefold import dsp
from vendor_tools import linux_only, run

pytestmark = linux_only

MT7004 = "--platform", "MT7004"
POINTERS = "float *x = (float *)0x80000000, *y = (float *)0x90000000; int me = get_core_id();"
SUM = "int one = 1, n = 4; ReduceParameter p = {0, &one, &one, &n, 4, 1, Reduce_Sum, 1};"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TILEFOLD_STRICT", "0")  # also undoes --strict afterwards


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    return cache(lambda *build: dsp_twins.build(tmp_path_factory.mktemp("twins"), *build))


def write_main(body, before=""):
    Path("p.c").write_text(f"{before}\nint main(void) {{ {POINTERS} {SUM}\n{body}\nreturn 0; }}\n")


@pytest.mark.parametrize("case", dsp_twins.FAULTS)
def test_a_planted_bug_is_named_and_its_sound_twin_is_silent(case, twins):
    program = twins("c++", "-O2 -D_FORTIFY_SOURCE=2")
    assert dsp_twins.false_alarm(program, case) is None
    assert dsp_twins.miss(program, case) is None


@pytest.mark.repeats
@pytest.mark.parametrize(("compiler", "options"), [("c++", "-O0"), ("cc", "-O3"), ("clang++", "-O3")])
def test_other_builds_get_the_same_verdicts(compiler, options, twins):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    sensitive = "std::copy", "padding", "vectorised loop", "structure assigned", "count for a size", "spin lock"
    for case in set(sensitive).intersection(dsp_twins.cases_for(compiler)):
        assert dsp_twins.false_alarm(twins(compiler, options), case) is None, case
        assert dsp_twins.miss(twins(compiler, options), case) is None, case


@pytest.mark.slow
def test_random_programs_get_the_verdict_of_a_plain_model(tmp_path):
    program = fuzz_dsp_races.build(tmp_path)
    for bug in fuzz_dsp_races.BUGS:
        assert [seed for seed in range(5) if not fuzz_dsp_races.gets_right_verdict(program, seed, bug)] == [], bug


def test_no_race_check_still_finds_unwritten_input(twins, capfd):
    words = "--strict", "--no-race-check", *MT7004, twins("c++", "-O2 -D_FORTIFY_SOURCE=2")
    assert run(capfd, *words, "equal values", "broken") == (0, "", "")
    assert run(capfd, *words, "spin lock", "sound") == (0, "", "")
    status, _, errors = run(capfd, *words, "last byte", "broken")
    assert status == 1 and "never written" in errors


def test_a_program_runs_on_after_a_fault_and_each_place_is_reported_once(capfd):
    body = 'for (int i = 0; i < 50; i++) fp_reduce_s(x + i, y, &p, 15);\n*y = me;\nif (!me) puts("end"); return 7;'
    write_main(body, "#include <stdio.h>")
    status, printed, errors = run(capfd, *MT7004, "p.c")
    assert (status, printed) == (1, "end\n")
    race, unwritten = errors.splitlines()
    assert "a race on 0x90000000" in race and race.count("p.c:4") == 2
    assert "0x80000000 was never written" in unwritten and "p.c:3" in unwritten


def test_a_core_that_a_fault_leaves_spinning_is_stopped(monkeypatch, capfd):
    monkeypatch.setattr("tilefold.dsp.runtime.chip._SECONDS_OF_SILENCE_AFTER_FAULT", 0.25)
    write_main("while (!*x) continue;")
    status, _, errors = run(capfd, *MT7004, "--cores", "1", "p.c")
    assert status == 1 and "never written, but core 0 reads it at p.c:3" in errors and "stopped core 0" in errors


def test_working_in_place_is_a_suspicion_on_one_core_and_a_fault_on_several(capfd):
    write_main("if (!me) x[0] = x[1] = x[2] = x[3] = 1;\nsys_bar(0, GetCoreNum(MASK)); fp_reduce_s(x, x, &p, MASK);")
    for options, mask, expected in (([], 1, (0, "warning")), ([], 3, (1, "error")), (["--strict"], 1, (1, "error"))):
        status, _, errors = run(capfd, *options, *MT7004, "--cores", mask, f"-DMASK={mask}", "p.c")
        assert (status, errors.split(": ")[1]) == expected
        assert errors.count("\n") == 1 and "p.c:4: src_data overlaps dst_data" in errors


def test_strictness_makes_a_suspicion_an_error(monkeypatch, capfd):
    monkeypatch.setenv("TILEFOLD_STRICT", "1")
    status, _, errors = run(capfd, *MT7004, "--cores", "3", PROGRAMS / "dsp_cases.c", "race")
    assert status == 1 and errors.startswith("tilefold: error") and "overlap" in errors
    x = np.ones(4, "f4")
    with pytest.raises(dsp.DspError, match="fp_reduce_s: src_data overlaps"):
        dsp.fp_reduce_s(x, x, dsp.pack_parameter([4], 0, "sum"), 1)
    assert x.tolist() == [1] * 4


def assert_goes_unchecked(capfd, words, *program):
    """A sound program gets one warning with these words, which --strict makes an error."""
    for options, expected in (([], (0, "warning")), (["--strict"], (1, "error"))):
        status, _, errors = run(capfd, *options, *MT7004, *program)
        assert (status, errors.split(": ")[1]) == expected, errors
        assert errors.count("\n") == 1 and "unchecked" in errors and words in errors, errors
    os.environ["TILEFOLD_STRICT"] = "0"  # --strict has set it


def test_an_object_without_our_flags_gets_a_warning_and_the_rest_is_still_checked(capfd):
    Path("clear.c").write_text("void clear(float *x) { x[0] = x[1] = x[2] = x[3] = 0; }")
    subprocess.run(["cc", "-c", "clear.c"], check=True)
    write_main("if (!me) clear(x);\nsys_bar(0, 4); fp_reduce_s(x, y, &p, 15); y[INDEX] = 1;", "void clear(float *);")
    assert_goes_unchecked(capfd, "missing from clear.c", "-DINDEX=me", "p.c", "clear.o")
    status, _, errors = run(capfd, *MT7004, "-DINDEX=0", "p.c", "clear.o")
    assert status == 1 and "a race on 0x90000000" in errors


def test_unseen_atomic_operations_raise_no_false_alarm(capfd):
    Path("turns.c").write_text(
        "void wait_for(int *turn, int me) { while (!__sync_bool_compare_and_swap(turn, me, me)) continue; }\n"
        "void pass_on(int *turn) { __sync_fetch_and_add(turn, 1); }"
    )
    subprocess.run(["cc", "-shared", "-fPIC", "turns.c", "-o", "turns.so"], check=True)
    write_main("wait_for((int *)x, me); *y = me; pass_on((int *)x);", "void wait_for(int *, int), pass_on(int *);")
    assert_goes_unchecked(capfd, "missing from turns.so", "p.c", "turns.so")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("pthread_t thread; pthread_create(&thread, 0, idle, 0); pthread_join(thread, 0);", "own threads"),
        ("if (!me) pthread_spin_init((pthread_spinlock_t *)x, 1);", "calls pthread_spin_init"),
        ("for (int i = 0; !me && i < 1 << 20; i++) __sync_fetch_and_add((int *)x + i, 1);", "from here on"),
    ],
)
def test_what_the_checks_cannot_follow_gets_a_warning(body, words, capfd):
    write_main(body, "#include <pthread.h>\nvoid *idle(void *nothing) { return nothing; }")
    assert_goes_unchecked(capfd, words, "p.c")


def test_flags_that_a_later_one_undoes_get_a_warning(tmp_path, monkeypatch, capfd):
    write_main("if (!me) x[0] = x[1] = x[2] = x[3] = 0, fp_reduce_s(x, y, &p, 1);", '#include "reduce.h"')
    monkeypatch.setattr("dsp_tools.LINK_FLAGS", ())
    assert_goes_unchecked(capfd, "linked without", build_for_dsp(tmp_path, "cc", "p.c"))
    monkeypatch.setattr("dsp_tools.LINK_FLAGS", ("-flto",))
    assert_goes_unchecked(capfd, "tilefold sdk", build_for_dsp(tmp_path, "cc", "p.c"))


def test_input_beside_a_returned_structure_is_doubted(tmp_path, capfd):
    before = '#include "reduce.h"\ntypedef struct { float a, b; } Two; Two two(void) { Two t = {1, 0}; return t; }'
    write_main("for (int i = 0; i < COUNT; i++) ((Two *)x)[i] = two();\nif (!me) fp_reduce_s(x, y, &p, 1);", before)
    words = "--strict", *MT7004, "--cores", "1"
    assert run(capfd, *words, build_for_dsp(tmp_path, "cc", "-O0", "-DCOUNT=2", "p.c")) == (0, "", "")
    status, _, errors = run(capfd, *words, build_for_dsp(tmp_path, "cc", "-O0", "-DCOUNT=1", "p.c"))
    assert status == 1 and "0x80000008" in errors and "p.c:5" in errors and "through a local variable" in errors
