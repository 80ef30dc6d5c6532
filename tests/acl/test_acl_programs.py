import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import samples
import tilefold
from acl_tools import PROGRAMS, STRICT, build, shared_sdk, start
from reference import BF16, assert_same_bits
from tilefold.cli import main
from tilefold.sdk.acl.libraries import build_libraries
from vendor_tools import EXAMPLES, linux_only, run

pytestmark = linux_only

FRAMEWORKS = PROGRAMS / "acl_frameworks.cpp"
TYPES = {0: "f4", 1: "f2", 2: "i1", 3: "i4", 4: "u1", 6: "i2", 9: "i8", 27: BF16, 7: "u2", 11: "f8", 12: "?"}


@pytest.fixture
def sdk(tmp_path_factory):
    return shared_sdk(tmp_path_factory)


@pytest.mark.parametrize(
    ("platform", "name", "supported"),
    [
        ("", "Ascend910B1", 8),
        ("a3", "Ascend910_9391", 8),
        ("ascend910a", "Ascend910A", 7),
        ("Ascend310B4", "Ascend310B4", 0),
    ],
)
def test_every_operator_type_and_product(platform, name, supported, sdk, tmp_path):
    inputs = {code: samples.values(dtype, 43, "few values", 0.1, code) for code, dtype in TYPES.items()}
    for code, x in inputs.items():
        x.tofile(tmp_path / str(code))
    pairs = [str(number) for code, x in inputs.items() for number in (code, x.itemsize)]
    done = start(build(sdk, PROGRAMS / "acl_every_function.c"), tmp_path, *pairs, TILEFOLD_PLATFORM=platform)
    assert (done.returncode, done.stdout.split()) == (0, [name, *["0"] * supported, *["161002"] * (11 - supported)])
    for code, flat in list(inputs.items())[:supported]:
        x = flat[1:].reshape(2, 7, 3).T
        record = np.dtype([("values", x.dtype, (3, 2, 2)), ("indices", "i8", (3, 2, 2)), ("all", x.dtype)])
        results = np.fromfile(tmp_path / str(code), record, offset=flat.nbytes)
        for got, median in zip(results, (tilefold.median_dim, tilefold.nanmedian_dim), strict=True):
            assert_same_bits(got["values"], np.stack([median(x, 1).values, np.zeros((3, 2), x.dtype)], -1))
            assert_same_bits(got["indices"], np.stack([np.zeros((3, 2), "i8"), median(x, 1).indices], -1))
            assert_same_bits(got["all"], median(x.ravel()).values)


@pytest.mark.parametrize(
    ("case", "status", "reported"),
    [
        ("phase_one", 1, "self is a null pointer"),
        ("phase_two", 1, "too small"),
        ("repeatable", 1, "not repeatable"),
        ("memory", 1, "double free"),
        ("synchronisation", 1, "aclrtFree: devPtr is still in use"),
        ("order", 0, ""),
        ("contexts", 1, "no context"),
        ("large", 0, "warning: aclnnNanMedianDim: self has 150000002 elements"),
    ],
)
def test_runtime(case, status, reported, sdk):
    done = start(build(sdk, PROGRAMS / "acl_cases.cpp"), case)
    assert (done.returncode, done.stdout) == (status, "passed\n"), done.stderr
    assert reported in done.stderr and bool(reported) == bool(done.stderr)


def test_a_crash_of_the_programs_own_is_left_alone(sdk):
    done = start(build(sdk, PROGRAMS / "acl_cases.cpp"), "crash")
    assert (done.returncode, done.stderr) == (-signal.SIGSEGV, "")


def test_ctrl_c_still_ends_the_program(sdk):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
    try:
        assert start(build(sdk, PROGRAMS / "acl_cases.cpp"), "interrupt").returncode == -signal.SIGINT
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("language", [("cc", "-xc", "-std=c99"), ("c++", "-xc++", "-std=c++11")])
def test_each_header_is_clean_on_its_own(language, sdk):
    headers = sorted(sdk.glob("include/acl*/*.h"))
    assert len(headers) == 14
    subprocess.run([*language, *STRICT, "-pedantic", "-fsyntax-only", *headers], check=True)


def test_libopapi_alone_serves_a_program_that_loads_it(sdk, tmp_path):
    source = tmp_path / "loader.c"
    source.write_text(
        '#include <dlfcn.h>\n#include "aclnn/acl_meta.h"\nint main(int argc, char **argv) {\n'
        '__typeof__(aclCreateTensor) *create = dlsym(dlopen(argv[argc - 1], RTLD_LAZY), "aclCreateTensor");\n'
        "return !create(0, 0, ACL_FLOAT, 0, 0, ACL_FORMAT_ND, 0, 0, 0); }"
    )
    done = start(build(sdk, source, "-ldl"), sdk / "lib64/libopapi.so")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_cmake_package(sdk, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(example CXX)\nfind_package(tilefold REQUIRED)\n"
        f'add_executable(example "{EXAMPLES}/acl_median.cpp")\ntarget_link_libraries(example tilefold::acl)\n'
        f'add_executable(planted "{PROGRAMS}/acl_planted.cpp")\ntarget_link_libraries(planted tilefold::acl)\n'
    )
    for step in (["-B", "build", f"-DCMAKE_PREFIX_PATH={sdk}"], ["--build", "build"]):
        subprocess.run(["cmake", *step], cwd=tmp_path, check=True)
    assert "the medians match" in start(tmp_path / "build/example").stdout
    assert start(tmp_path / "build/planted", "sound", "pinned_refilled_by_memcpy").stderr == ""
    assert "it writes pinned memory" in start(tmp_path / "build/planted", "bug", "pinned_refilled_by_memcpy").stderr


def test_run_builds_and_runs_the_example(capfd):
    status, printed, errors = run(capfd, EXAMPLES / "acl_median.cpp", "--platform", "A3")
    assert (status, errors) == (0, "") and "on Ascend910_9391, the medians match" in printed


def test_run_reports_a_crash(tmp_path, capfd):
    (tmp_path / "p.c").write_text("#include <stdlib.h>\nint main(void) { abort(); }")
    status, _, errors = run(capfd, tmp_path / "p.c", "--platform", "A2")
    assert status == 134 and "crashed with SIGABRT" in errors


def test_a_python_that_has_gone_gives_an_error_status(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/nowhere/bin/python")
    monkeypatch.setattr(sys, "path", [])
    monkeypatch.setattr(tilefold, "__file__", "/nowhere/tilefold/__init__.py")
    assert main(["sdk", str(tmp_path / "sdk")]) == 0
    done = start(build(tmp_path / "sdk", PROGRAMS / "acl_every_function.c"))
    assert done.returncode == 2 and "gave 500000" in done.stdout and "run `tilefold sdk` again" in done.stderr


def test_sdk_replaces_only_its_own_files(tmp_path, capsys):
    theirs = tmp_path / "include/acl/acl.h"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("precious")
    assert main(["sdk", str(tmp_path)]) == 2 and "did not write it" in capsys.readouterr().err
    assert theirs.read_text() == "precious" and not (tmp_path / "lib64").exists()
    theirs.unlink()
    assert main(["sdk", str(tmp_path)]) == main(["sdk", str(tmp_path)]) == 0


def test_a_missing_libpython_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sysconfig.get_config_var", lambda name: str(tmp_path))
    assert main(["sdk", str(tmp_path / "sdk")]) == 2
    assert "shared libpython; install it" in capsys.readouterr().err and not Path(tmp_path, "sdk").exists()


def test_random_arguments_get_a_status_and_never_an_internal_error(sdk):
    done = subprocess.run([sys.executable, PROGRAMS.with_name("fuzz_acl.py"), sdk], capture_output=True, text=True)
    assert done.returncode == 1 and not re.search("internal error|Traceback", done.stderr), done.stderr[-2000:]
    successes = json.loads(done.stdout)
    assert sum(successes.values()) > 3000
    assert all(count for name, count in successes.items() if re.match("aclmdl|aclCreate|aclrtQuery|aclrtMalloc", name))


def test_random_programs_are_reported_exactly_when_they_read_unwritten_bytes(sdk):
    script = PROGRAMS.with_name("fuzz_acl_written.py")
    done = subprocess.run([sys.executable, script, sdk], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert min(map(int, done.stdout.split())) > 100


@pytest.mark.parametrize(
    ("case", "status"),
    [("replays", 1), ("forks", 1), ("capture_misuse", 1), ("replay_hazards", 1), ("additions", 1), ("written", 0)],
)
def test_framework_calls_give_no_warning(case, status, sdk):
    done = start(build(sdk, FRAMEWORKS), case, TILEFOLD_STRICT="1")
    assert (done.returncode, done.stdout) == (status, "passed\n"), done.stderr
    assert all("(status " in line for line in done.stderr.splitlines())  # each is a failure that the case expects


def lines_marked(case):
    return [str(n) for n, line in enumerate(FRAMEWORKS.read_text().splitlines(), 1) if line.endswith(f"// {case}")]


@pytest.mark.parametrize("case", ["no_init", "list_members"])
def test_warnings_name_each_line_once_and_end_a_strict_program(case, sdk):
    done = start(build(sdk, FRAMEWORKS), case)
    assert (done.returncode, done.stdout) == (0, "passed\n"), done.stderr
    assert re.findall(r"warning: .*, at acl_frameworks.cpp:(\d+)", done.stderr) == lines_marked(case)
    assert done.stderr.count("warning") == len(lines_marked(case)) > 0
    strict = start(build(sdk, FRAMEWORKS), case, TILEFOLD_STRICT="1")
    assert (strict.returncode, strict.stdout) == (1, "") and "error: " in strict.stderr


def test_faults_name_each_line_once_and_let_the_program_go_on(sdk):
    done = start(build(sdk, FRAMEWORKS), "unwritten")
    assert (done.returncode, done.stdout) == (1, "passed\n"), done.stderr
    assert re.findall(r"error: .*, at acl_frameworks.cpp:(\d+)", done.stderr) == lines_marked("unwritten")


def test_a_fault_counts_the_unwritten_memory_and_names_the_binary_without_addr2line(sdk):
    errors = start(build(sdk, FRAMEWORKS), "unwritten", PATH="/nowhere").stderr
    assert "(1 of 6 elements, the first at byte 23 of the allocation), at acl_frameworks+0x" in errors


def test_strict_covers_the_size_warning_and_refuses_a_bad_value(sdk):
    program = build(sdk, PROGRAMS / "acl_cases.cpp")
    done = start(program, "large", TILEFOLD_STRICT="1")
    assert done.returncode == 1 and "error: aclnnNanMedianDim: self has 150000002" in done.stderr
    assert "TILEFOLD_STRICT must be 1 or 0" in start(program, "order", TILEFOLD_STRICT="maybe").stdout


def test_another_python_in_the_process_is_named(sdk, tmp_path):
    (tmp_path / "host.c").write_text(
        '#include "acl/acl.h"\nconst char *Py_GetVersion(void) { return "3.9.2 (main)"; }\n'
        "int main(void) { return aclInit(0) != ACL_ERROR_INTERNAL_ERROR; }"
    )
    done = start(build(sdk, tmp_path / "host.c", "-lascendcl", "-lruntime", "-lascend_hal", "-rdynamic"))
    assert done.returncode == 0 and "this process has Python 3.9, but" in done.stderr and sys.executable in done.stderr
    assert start(build(sdk, tmp_path / "host.c"), TILEFOLD_STRICT="1").returncode == 1


def test_the_libraries_import_the_tilefold_and_the_packages_that_built_them(tmp_path, monkeypatch):
    for place in ("ours", "installed"):
        (tmp_path / place / "tilefold").mkdir(parents=True)
        (tmp_path / place / "tilefold/__init__.py").write_text(
            f"import os, numpy\nprint({place!r}, numpy.origin, flush=True)\nos._exit(0)"
        )
    (tmp_path / "installed/numpy.py").write_text("origin = 'from the recorded path'")
    monkeypatch.setattr(sys, "path", ["", str(tmp_path / "installed"), *sys.path, str(tmp_path / "ours")])
    monkeypatch.setattr(tilefold, "__file__", str(tmp_path / "ours/tilefold/__init__.py"))
    (tmp_path / "sdk").mkdir()
    build_libraries(tmp_path / "sdk")
    (tmp_path / "p.c").write_text("int aclInit(const char *);\nint main(void) { return aclInit(0); }")
    assert start(build(tmp_path / "sdk", tmp_path / "p.c", "-lascendcl")).stdout == "ours from the recorded path\n"


@pytest.mark.slow
def test_a_function_from_newer_libraries_is_refused_with_the_fix(sdk):
    script = (
        "import ctypes, sys\nlibrary = ctypes.CDLL(sys.argv[1])\n"
        "sys.exit(library.tilefold_forward(b'aclrtFuture', 0, None) != 500000)"
    )
    done = subprocess.run([sys.executable, "-c", script, sdk / "lib64/libascendcl.so"], capture_output=True, text=True)
    assert done.returncode == 0 and re.search("aclrtFuture: .* run `tilefold sdk` again", done.stderr)


def test_the_runtime_loads_only_for_c_programs_and_keeps_its_earlier_entry():
    script = (
        "import sys, tilefold.acl\nassert 'tilefold.acl.runtime' not in sys.modules\n"
        "from tilefold.sdk.acl.entry import connect\nassert connect is tilefold.acl.runtime.entry.connect"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
