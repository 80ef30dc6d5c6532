"""The warnings about a call's input, on sound programs and on broken ones."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from fuzz_dsp_races import random_program
from tilefold import dsp
from tilefold.sdk.dsp.library import build_object
from tilefold.sdk.toolchain import INCLUDE
from vendor_tools import PROGRAMS, STRICT, linux_only, run

pytestmark = linux_only

SOURCE = PROGRAMS / "dsp_races.c"
SOUND = dict.fromkeys(["shares", "neighbours", "same parameter", "chain", "pairs", "relay", "private", "polling"], 64)
SOUND |= {"memset and memcpy": 64, "fread": 0, "same input": 1 << 20}
SOUND |= {"same input, half the cores": 64, "same input, idle cores wait": 64}
BROKEN = {
    "shares, no barrier": "a race on src_data",
    "one writer, no barrier": "a race on src_data: core 0 writes 0x8000000",
    "one writer beside others, no barrier": "a race on src_data: core 0",
    "late mode": "a race on param: core 2 writes 0xc000028",
    "refill, no barrier": "a race on src_data: core 1",
    "barrier leaves a core out": "core 3's call",
    "writer outside the mask": "core 3 writes 0x8000001e",
    "writer ends early": "core 3 writes 0x800000c",
    "only read": "0x80000000, which was never written",
    "half written": "0x80010000, which was never written",
    "another core's AM": "0x10000000, which was never written",
}


@pytest.fixture(autouse=True)
def not_strict(monkeypatch):
    monkeypatch.setenv("TILEFOLD_STRICT", "0")  # also undoes --strict afterwards


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("races")
    flags = *STRICT, "-gdwarf-4", "-include", INCLUDE / "reduce.h"
    subprocess.run(["cc", *flags, SOURCE, build_object(folder), "-o", folder / "races"], check=True)
    return "--platform", "MT7004", folder / "races"


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_program_gets_no_warning(case, program, capfd):
    assert run(capfd, "--strict", *program, case) == (0, f"{SOUND[case]}\n", "")


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_program_gets_one_warning_or_a_strict_error(case, program, capfd):
    for options, expected, kind in (((), 0, "warning"), (["--strict"], 1, "error")):
        status, _, errors = run(capfd, *options, *program, case)
        assert (status, errors.count("\n")) == (expected, 1), errors
        assert errors.startswith(f"tilefold: {kind}: ") and "dsp_races.c:" in errors and BROKEN[case] in errors


@pytest.mark.parametrize(
    ("case", "late"),
    [("same parameter", 1), ("shares, no barrier", 0), ("writer outside the mask", 0), ("writer outside the mask", 3)],
)
def test_a_late_core_does_not_change_the_verdict(case, late, program, capfd):
    status, _, errors = run(capfd, *program, case, late)
    assert status == 0 and (BROKEN[case] in errors if case in BROKEN else not errors)


def test_no_write_is_lost_when_the_kernel_reclaims_the_page_behind_a_copy(program, monkeypatch, capfd):
    monkeypatch.setattr("tilefold.dsp.runtime.memory.touched_pages", lambda file, start: [])
    assert run(capfd, "--strict", *program, "shares") == (0, "64\n", "")


def test_dropping_old_records_raises_no_alarm(program, monkeypatch, capfd):
    monkeypatch.setattr("tilefold.dsp.runtime.races._RECORDS_KEPT", 8)
    assert run(capfd, "--strict", *program, "same input, idle cores wait") == (0, "64\n", "")


@pytest.mark.slow
def test_random_programs_get_the_verdict_of_a_model_that_sees_every_write(tmp_path, capfd):
    command = "cc", *STRICT, f"-I{INCLUDE}", PROGRAMS / "dsp_script.c", build_object(tmp_path), "-o", tmp_path / "p"
    subprocess.run(command, check=True)
    program, seeds = ("--platform", "FT78NE", "--cores", "15", tmp_path / "p"), range(10)
    for seed in seeds:
        assert run(capfd, *program, *random_program(seed, has_race=False)) == (0, "", ""), seed
    found = sum("a race" in run(capfd, *program, *random_program(seed, has_race=True))[2] for seed in seeds)
    assert found >= 7  # a race is excused if an ordered core may have written the same value


def test_the_race_check_can_be_turned_off(program, capfd):
    assert run(capfd, "--no-race-check", *program, "shares, no barrier") == (0, "64\n", "")
    status, _, errors = run(capfd, "--no-race-check", *program, "half written")
    assert status == 0 and BROKEN["half written"] in errors


def test_atomics_in_a_shared_library_still_count(tmp_path, capfd):
    Path(tmp_path, "add.c").write_text("void add(int *total) { __sync_fetch_and_add(total, 1); }")
    subprocess.run(["cc", "-shared", "-fPIC", "add.c", "-o", "add.so"], cwd=tmp_path, check=True)
    Path(tmp_path, "p.c").write_text(
        "void add(int *);\nint main(void) { int *n = (int *)0x80000000; add(n), sys_bar(0, 4); return *n - 4; }"
    )
    assert run(capfd, "--platform", "MT7004", tmp_path / "p.c", tmp_path / "add.so") == (0, "", "")


def test_atomics_still_count_and_a_note_says_what_is_not_checked(capfd):
    status, printed, errors = run(capfd, "--strict", "--platform", "MT7004", "-DATOMIC", SOURCE, "atomic")
    assert (status, printed) == (0, "40000\n") and "note: races are not checked" in errors


@pytest.mark.slow
def test_cpp_reference_counts_leave_the_check_on(tmp_path, capfd):
    shares = "#include <memory>\nstd::shared_ptr<int> a = std::make_shared<int>(1), b = a;\n"
    Path(tmp_path, "p.cpp").write_text(shares + SOURCE.read_text())
    status, _, errors = run(capfd, "--platform", "MT7004", tmp_path / "p.cpp", "shares, no barrier")
    assert status == 0 and errors.count("\n") == 1 and "a race on src_data" in errors


def test_strictness_makes_older_warnings_errors(monkeypatch, capfd):
    monkeypatch.setenv("TILEFOLD_STRICT", "1")
    status, _, errors = run(capfd, "--platform", "MT7004", "--cores", "3", PROGRAMS / "dsp_cases.c", "race")
    assert status == 1 and errors.startswith("tilefold: error") and "overlap" in errors
    x = np.ones(4, "f4")
    with pytest.raises(dsp.DspError, match="fp_reduce_s: src_data overlaps"):
        dsp.fp_reduce_s(x, x, dsp.pack_parameter([4], 0, "sum"), 1)
    assert x.tolist() == [1] * 4
