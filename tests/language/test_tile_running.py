"""Compiled programs, debugging, the vendor's import, and `tilefold run`."""

import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import tilefold.language as pl
from tile_tools import launch, tile
from tilefold.cli import main

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))
OFFSET = 0


@pl.jit(auto_mutex=True)
def scaled(x: "pl.Tensor[[-1, 8], pl.DT_FP32]", z: pl.Tensor[[-1, 8], pl.DT_FP32], factor: float):
    t = tile([1, 8], 0)
    with pl.section_vector():
        for row in range(pl.core_id(), x.shape[0], pl.core_count()):
            pl.load(t, x, [row, 0])
            pl.mul(t, t, factor)
            pl.add(t, t, OFFSET)
            pl.store(z, t, [row, 0])


def matrix(rows=8):
    return np.arange(rows * 8, dtype="f4").reshape(rows, 8)


def test_a_plain_call_sees_changed_globals_and_a_program_does_not(monkeypatch):
    x, z = matrix(), np.zeros((8, 8), "f4")
    program = scaled[2].compile(x, z, 2.0)
    assert not z.any()
    monkeypatch.setitem(globals(), "OFFSET", 100)
    scaled(x, z, factor=3.0)
    np.testing.assert_array_equal(z, 3 * x + 100)
    program(x + 1, z, 2.0)
    np.testing.assert_array_equal(z, 2 * x + 2)


def test_a_program_verifies_each_call():
    x, z = matrix(), np.zeros((8, 8), "f4")
    program = scaled[2].compile(x, z, 2.0)
    for arguments, error, words in [
        ((matrix(9), z, 2.0), pl.ArgumentError, "compiled for"),
        ((x.astype("f2"), z, 2.0), pl.ArgumentError, "float16"),
        ((x, z, 3.0), pl.ArgumentError, "factor is 3.0"),
        ((x, np.broadcast_to(z, z.shape), 2.0), pl.ArgumentError, "read-only"),
        ((z.T, z, 2.0), pl.KernelError, "share memory"),
    ]:
        with pytest.raises(error, match=words):
            program(*arguments)
    assert not z.any()
    program(x.T, z[::-1], 2.0)
    np.testing.assert_array_equal(z[::-1], 2 * x.T)
    program(x, x, 2.0)
    np.testing.assert_array_equal(x, 2 * matrix())


def test_a_program_takes_the_same_nan_but_not_the_other_zero():
    x, z = matrix(), matrix()
    scaled.compile(x, z, float("nan"))(x, z, float("nan"))
    assert np.isnan(z).all()
    with pytest.raises(pl.ArgumentError, match="compiled for"):
        scaled.compile(x, z, 0.0)(x, z, -0.0)


@pytest.mark.filterwarnings("ignore::tilefold.language.CoverageWarning")
def test_debug_mode_shows_values_and_gaps(capsys):
    def body(x, z):
        t = tile([2, 3], 0, valid=[2, 2])
        pl.load(t, x, [0, 0])
        pl.store(z, t, [4, 0])
        pl.add(t, t, 100)
        pl.load(t, x, [4, 0])  # through the alias, what was just stored
        pl.set_validshape(t, [2, 3])
        print(t)

    x = matrix()
    launch(body, x, x, debug=True)
    assert "[[0.0 1.0 --]\n [8.0 9.0 --]]" in capsys.readouterr().out
    assert x[5, 1] == 9
    launch(body, x, x)
    assert "debug=True" in capsys.readouterr().out


def run(*words, folder=None, typed=""):
    command = [sys.executable, "-m", "tilefold", "run", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, input=typed, timeout=300)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example):
    done = run(example)
    assert (done.returncode, done.stderr) == (0, "")
    assert "match" in done.stdout


VENDOR_SCRIPT = """\
import sys
import numpy as np
import pypto_pro.language as pl

@pl.jit(auto_mutex=True)
def double(x: pl.Tensor[[2, 8], pl.DT_INT32]):
    kind = pl.TileType(shape=[2, 8], dtype=pl.DT_INT32, target_memory=pl.MemorySpace.Vec, valid_shape=[-1, -1])
    t = pl.make_tile_group(type=kind, addrs=0, mutex_ids=[0]).current()
    with pl.section_vector():
        pl.set_validshape(t, [2, 8])
        pl.load(t, x, [0, 0])
        pl.partadd(t, t, t)
        STEP
        pl.store(x, t, [0, 0])

x = np.full((2, 8), 21, "i4")
double(x)
double(x)
print(x[0, 0], sys.argv[1:], __name__)
"""


@pytest.fixture
def run_with(tmp_path):
    def run_script(step, *words, typed=""):
        (tmp_path / "k.py").write_text(VENDOR_SCRIPT.replace("STEP", step))
        return run(*words, folder=tmp_path, typed=typed)

    return run_script


def test_the_vendors_names_alone_give_no_warning(run_with):
    done = run_with("pass", "k.py", "a", "--size", "3", "--", "--debug")
    assert (done.stdout, done.stderr) == ("84 ['a', '--size', '3', '--debug'] __main__\n", "")


def test_each_addition_warns_once_at_its_line(run_with):
    done = run_with("pl.abs(t, t); pl.abs(t, t); x.shape", "k.py")
    assert done.returncode == 0
    assert done.stderr.count("PortabilityWarning") == 2
    assert "k.py:13: PortabilityWarning: pl.abs" in done.stderr and "tensor.shape" in done.stderr


def test_strictness_refuses_an_addition(run_with):
    assert run_with("pass", "--strict", "k.py").returncode == 0
    done = run_with("pl.abs(t, t)", "--strict", "k.py")
    assert (done.returncode, done.stdout) == (1, "")
    assert "k.py:13: pl.abs is a tilefold addition" in done.stderr and "tilefold/language" not in done.stderr


def test_the_alias_exists_only_on_request(run_python):
    script = """
        import importlib.util, tilefold.language
        print(importlib.util.find_spec("pypto_pro"))
        tilefold.language.install_alias()
        from pypto_pro.language import partadd
        print(partadd is tilefold.language.partadd)
    """
    assert run_python(script) == "None\nTrue"


def test_breakpoint_shows_values(run_with):
    assert "[[42 42" in run_with("breakpoint()", "--debug", "k.py", typed="p t\nc\nc\n").stdout


@pytest.mark.parametrize(
    ("step", "status", "words"),
    [("sys.exit(7)", 7, ""), ("int('x')", 1, "ValueError"), ("pl.load(t, x, [1, 0])", 1, "k.py:13: load reaches")],
)
def test_how_a_script_ends(step, status, words, run_with):
    done = run_with(step, "k.py")
    assert done.returncode == status and words in done.stderr
    assert "tilefold/language" not in done.stderr


def test_a_missing_script():
    done = run("absent.py")
    assert done.returncode == 2 and done.stderr.count("\n") == 1


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_report(run_with, tmp_path):
    assert run_with("pass", "k.py", "--report", "good.html").returncode == 0
    good = Page(tmp_path / "good.html").text
    assert all(
        words in good for words in ("0x00000 to 0x00040", "Load pipe", "after #0", "x6464", "Every check passed")
    )
    assert "FAULT" not in good

    foreign = "u = pl.make_tile_group(kind, 0, [1]).current(); pl.set_validshape(u, [2, 8]); pl.partadd(t, t, u)"
    done = run_with(
        f"{foreign}; pl.make_tile_group(pl.TileType([1, 8], pl.DT_INT32), 0, [0])", "k.py", "--report", "w.html"
    )
    assert done.returncode == 0 and done.stderr.count("k.py:13: OverlapWarning") == 1
    warned = Page(tmp_path / "w.html").text
    assert all(words in warned for words in ("OverlapWarning", "WARNING partadd", "a view"))
    assert "Every check passed" not in warned

    markup = "<script>alert(1)</script><img src=x>"
    fresh = "t = pl.make_tile_group(kind, 64, [0]).current(); pl.set_validshape(t, [1, 8])"
    step = f"{fresh}; pl.store(x, t, [0, 0])  # {markup}"
    assert run_with(step, "--report", "bad.html", "k.py").returncode == 1
    bad = Page(tmp_path / "bad.html")
    assert all(words in bad.text for words in ("UndefinedDataError", "FAULT store", markup))
    assert not bad.tags & {"script", "img", "link"}


CATCHING_SCRIPT = """\
import sys
import numpy as np
import tilefold.language as pl

@pl.jit
def kernel(x: pl.Tensor[[2, 8], pl.DT_FP32]):
    t = pl.make_tile_group(pl.TileType([2, 8], pl.DT_FP32), 0).current()
    with pl.section_vector():
        pl.load(t, x, [0, 0])
        pl.store(x, t, [0, 0])

for _ in range(3):
    try:
        kernel(np.zeros(({rows}, 8), "f4"))
    except Exception as error:
        {handler}
hasattr(pl, "matmul")
{ending}
"""


@pytest.mark.parametrize(
    ("rows", "handler", "ending", "strict", "status", "reports"),
    [
        (2, "pass", "", "0", 1, ["k.py:10: this store"]),
        (2, "pass", "sys.exit(0)", "0", 1, ["k.py:10: this store"]),
        (2, "pass", 'kernel(np.zeros((2, 8), "f4"))', "0", 1, ["k.py:10: this store"]),
        (2, "error.dismiss()", "", "1", 0, []),
        (2, "_ and error.dismiss()", "", "0", 1, ["k.py:10: this store"]),
        (3, "pass", "", "0", 0, ["k.py:6: kernel: x has shape"]),
        (3, "pass", "", "1", 1, ["k.py:6: kernel: x has shape"]),
    ],
)
def test_a_caught_error_still_counts(rows, handler, ending, strict, status, reports, tmp_path, monkeypatch, capsys):
    (tmp_path / "k.py").write_text(CATCHING_SCRIPT.format(rows=rows, handler=handler, ending=ending))
    monkeypatch.setenv("TILEFOLD_STRICT", strict)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr("tilefold.cli.script.install_alias", lambda: None)  # it would outlast the test
    assert main(["run", str(tmp_path / "k.py")]) == status
    printed = capsys.readouterr().err
    assert [printed.count(report) for report in reports] == [1] * len(reports) and bool(printed) == bool(reports)
