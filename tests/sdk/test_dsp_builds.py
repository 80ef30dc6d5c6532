"""DSP programs with their own build or declarations, in gdb, and with the usual slips."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tilefold.cli import main
from tilefold.sdk.dsp.library import build_command
from vendor_tools import linux_only, run

pytestmark = linux_only

MT7004 = "--platform", "MT7004"
MEMBERS = "{ void **buffers; int *outer, *inner, *axis; int total, axes, mode, outputs; }"
TAGGED = f"typedef struct ReduceParameter {MEMBERS} ReduceParameter;\n"
UNTAGGED = f"typedef struct {MEMBERS} ReduceParameter;\n"
FUNCTIONS = (
    "int get_core_id(void); void sys_bar(int, int); void fp_reduce_s(float *, float *, ReduceParameter *, int);\n"
)
SUM = """#include <stdio.h>
int main(void) {
    float *x = (float *)0x80000000, *y = (float *)0x90000000;
    int one = 1, two = 2;
    ReduceParameter p = {0, &one, &one, &two, 2, 1, 4, 1};
    if (get_core_id() == 0) x[0] = 3, x[1] = 4;
    sys_bar(0, 4);
    fp_reduce_s(x, y, &p, 15);
    if (get_core_id() == 0) printf("%g\\n", *y);
    return 0;
}
"""
SUM_WITH_CHOICE = SUM.replace("(void)", "(int argc, char **argv)").replace("sys_bar", "if (argc == 1) sys_bar")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TILEFOLD_PLATFORM", raising=False)


@pytest.fixture
def sdk(monkeypatch, capfd):
    """As a Python without its headers writes it."""
    monkeypatch.setattr("sysconfig.get_path", lambda name: "absent")
    assert main(["sdk", "--dsp-only", "sdk"]) == 0
    printed, errors = capfd.readouterr()
    assert not errors and "tilefold::dsp" in printed and "tilefold::acl" not in printed
    return Path("sdk").absolute()


@pytest.mark.parametrize(
    ("name", "declarations"),
    [
        ("p.c", TAGGED),
        ("p.cpp", TAGGED + FUNCTIONS),
        ("p.cpp", UNTAGGED),
        ("p.c", UNTAGGED + FUNCTIONS + "typedef short half;\n"),
        ("p.c", "typedef enum {Reduce_Mean, Reduce_Max} ReduceMode;\n#define Reduce_Sum 4\n"),
        ("p.c", TAGGED + "enum Mode { Reduce_Mean, Reduce_Max, Reduce_Min, Reduce_Prod, Reduce_Sum };\n"),
    ],
)
def test_a_source_with_its_own_declarations(name, declarations, capfd):
    Path(name).write_text(declarations + SUM)
    assert run(capfd, *MT7004, name) == (0, "7\n", "")


def test_own_executables_and_objects(sdk, capfd):
    Path("p.c").write_text(TAGGED + FUNCTIONS + SUM.replace("2, 1, 4, 1}", "3, 1, 4, 1}"))
    subprocess.run(["cc", "-gdwarf-4", "-fno-pie", "-c", "p.c"], check=True)
    subprocess.run(["cc", "-no-pie", "p.o", f"-L{sdk}/lib64", "-ltilefold_dsp", "-o", "p"], check=True)
    for file in ("p", "p.o"):
        status, printed, errors = run(capfd, *MT7004, file)
        assert (status, printed) == (1, "") and "at p.c:10: the sizes" in errors and "missing from p.c" in errors
    subprocess.run(["cc", "p.c", f"-L{sdk}/lib64", "-ltilefold_dsp", "-o", "bare"], check=True)
    assert "(-g gives the line)" in run(capfd, *MT7004, "bare")[2]
    for words, message in ((["p"], "needs --platform"), ([*MT7004, shutil.which("true")], "-ltilefold_dsp")):
        status, _, errors = run(capfd, *words)
        assert status == 2 and message in errors
    alone = subprocess.run(["./p"], capture_output=True, text=True)
    assert alone.returncode == 1 and "tilefold run --platform" in alone.stderr


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_a_void_main_built_elsewhere_gives_0_unless_it_calls_exit(optimisation, sdk, capfd):
    body = 'main(int argc, char **argv) { if (argc > 1) exit(5); printf("core %d\\n", get_core_id());'
    for result, ending, expected in (("void", "}", 0), ("int", "return 6; }", 6)):
        Path("main.c").write_text(
            f"#include <stdio.h>\n#include <stdlib.h>\nint get_core_id(void);\n{result} {body} {ending}"
        )
        subprocess.run(f"{build_command(sdk)} {optimisation}", shell=True, check=True)
        assert run(capfd, *MT7004, "--cores", "1", "program") == (expected, "core 0\n", "")
        assert run(capfd, *MT7004, "program", "exit") == (5, "", "")


def test_the_command_for_an_sdk_builds_a_checked_program(sdk, capfd):
    Path("main.c").write_text('#include "reduce.h"\n' + SUM_WITH_CHOICE)
    subprocess.run(build_command(sdk), shell=True, check=True)
    assert run(capfd, *MT7004, "program") == (0, "7\n", "")
    status, _, errors = run(capfd, *MT7004, "program", "broken")
    assert status == 1 and "a race" in errors and "main.c:7" in errors and "main.c:9" in errors


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_cmake_target(sdk, capfd):
    Path("p.c").write_text('#include "reduce.h"\n' + SUM_WITH_CHOICE)
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nfind_package(tilefold CONFIG REQUIRED)\n"
        "add_executable(p p.c)\ntarget_link_libraries(p tilefold::dsp)\n"
    )
    for step in (["-B", "build", f"-DCMAKE_PREFIX_PATH={sdk}", "-DCMAKE_BUILD_TYPE=Debug"], ["--build", "build"]):
        subprocess.run(["cmake", *step], check=True, stdout=subprocess.DEVNULL)
    assert run(capfd, *MT7004, "build/p") == (0, "7\n", "")
    status, _, errors = run(capfd, *MT7004, "build/p", "broken")
    assert status == 1 and "a race" in errors and "p.c:9" in errors


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_one_core_stops_in_gdb():
    Path("p.c").write_text(SUM)
    command = [sys.executable, "-m", "tilefold", "run", *MT7004, "--gdb", "2", "p.c"]
    typed = "break p.c:9\nrun\nprint *y\nprint two\ncontinue\nquit\n"
    done = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "$1 = 7" in done.stdout and "$2 = 2" in done.stdout, done.stderr


SLIPS = {
    "p->outer_sizes_ = (int *)0x0C000020, p->outer_sizes_[0] = 6;": "4 bytes each",
    "((unsigned *)p)[2] = 0x0C001000, ((unsigned *)p)[3] = 0x0C002000;": "4 bytes each",
    "unsigned narrow[4] = {0xA0000000, 0xB0000000}; p->data_buffers_ = (void **)narrow;": "4 bytes each",
    "x = (float *)0x10800000;": "L2 on FT78NE, but nothing on MT7004",
    "*(volatile int *)0x11800000 = 1;": "use --platform FT78NE",
    "p->total_num_ = 3;": "but total_num_ is 3\n",
}


@pytest.mark.parametrize("slip", SLIPS)
def test_an_error_names_the_likely_slip(slip, capfd):
    Path("p.c").write_text(
        "int main(void) { float *x = (float *)0x80000000; ReduceParameter *p = (ReduceParameter *)0x0C000000;\n"
        "int ones[] = {1, 1, 1}; void *buffers[] = {x + 8, x + 9};\n"
        f"*p = (ReduceParameter){{buffers, ones, ones, ones, 1, 3, 4, 1}}; {slip} fp_reduce_s(x, x + 1, p, 1); }}"
    )
    status, _, errors = run(capfd, *MT7004, "--cores", "1", "p.c")
    assert status and SLIPS[slip] in errors, errors
