import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import samples
import tilefold
from reference import BF16, assert_same_bits
from tilefold.cli import main

X = samples.values("f4", (4, 5, 6), nan_share=0.2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("small.npy", X[:, :2, :3])
    Path("out.npy").write_bytes(b"precious")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("reduce sum x.npy --skipna", lambda: tilefold.sum(X, skipna=True)),
        ("reduce L2Norm x.npy --axis -1", lambda: tilefold.l2norm(X, -1)),
        ("reduce 1 x.npy --axis 0,2 --keepdims", lambda: tilefold.max(X, (0, 2), keepdims=True)),
        ("nanmedian x.npy --axis 0 --axis 2", lambda: tilefold.nanmedian(X, (0, 2))),
        ("nanmedian x.npy --axis [-1,0]", lambda: tilefold.nanmedian(X, (0, 2))),
        ("nanmedian-dim x.npy", lambda: tilefold.nanmedian_dim(X).values),
        ("partadd small.npy x.npy", lambda: tilefold.partadd(X, X[:, :2, :3])),
    ],
)
def test_result_is_saved_or_printed(command, expected, capsys):
    assert main([*command.split(), "-o", "out.npy"]) == 0
    assert_same_bits(np.load("out.npy"), np.asarray(expected()))
    capsys.readouterr()
    assert main(command.split()) == 0
    assert str(expected()) in capsys.readouterr().out


def test_indices():
    assert main(["nanmedian-dim", "x.npy", "--axis", "1", "-o", "out.npy", "--indices", "where.npy"]) == 0
    assert_same_bits(np.load("where.npy"), tilefold.nanmedian_dim(X, 1).indices)


def test_bfloat16_round_trip():
    np.save("b.npy", np.ones((600, 2), BF16))
    assert main(["reduce", "sum", "b.npy", "--axis", "0", "-o", "b.npy"]) == 0
    assert_same_bits(np.load("b.npy").view(BF16), np.full(2, 600, BF16))


def test_a_link_and_permissions_survive():
    os.chmod("out.npy", 0o640)
    os.symlink("out.npy", "link.npy")
    assert main(["nanmedian", "x.npy", "-o", "link.npy"]) == 0
    assert np.load("out.npy") == tilefold.nanmedian(X)
    assert os.stat("out.npy").st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("reduce median x.npy", "unknown mode 'median'"),
        ("reduce sum absent.npy", "absent.npy: No such file"),
        ("reduce sum .", "not a regular file"),
        ("reduce sum out.npy", "not a .npy file"),
        ("reduce sum cut.npy", "truncated"),
        ("reduce sum header.npy", "damaged"),
        ("reduce sum objects.npy", "pickled"),
        ("reduce sum complex.npy", "complex.npy has type complex128"),
        ("reduce sum x.npy --axis 3", "from -3 to 2"),
        ("reduce sum x.npy --axis one", "whole numbers"),
        ("reduce sum x.npy --axis 0,0", "repeats"),
        ("reduce sum", "Missing argument"),
        ("reduce sum x.npy --fast", "--fast"),
        ("nanmedian-dim x.npy --axis 0,1", "one axis"),
        ("nanmedian-dim x.npy --indices ./out.npy", "two results"),
        ("nanmedian-dim x.npy --indices nowhere/i.npy", "no folder"),
        ("nanmedian-dim x.npy --indices i.csv", "must end in .npy"),
        ("partadd x.npy tall.npy", "covers"),
        ("sort x.npy", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(command, words, capsys):
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
    Path("header.npy").write_bytes(Path("x.npy").read_bytes().replace(b"6)", b"6("))
    np.save("objects.npy", np.array([{}]))
    np.save("complex.npy", [1j])
    np.save("tall.npy", np.zeros((4, 9, 1), "f4"))
    assert main([*command.split(), "-o", "out.npy"]) == 2
    printed, error = capsys.readouterr()
    assert not printed and error.count("\n") == 1 and words in error
    assert Path("out.npy").read_bytes() == b"precious"


def test_a_failed_second_file_leaves_the_first(monkeypatch, capsys):
    save, before = np.save, sorted(os.listdir())

    def fill_the_disk(file, array, **options):
        if array.dtype == np.int64:
            raise OSError(28, "No space left on device")
        save(file, array, **options)

    monkeypatch.setattr(np, "save", fill_the_disk)
    assert main(["nanmedian-dim", "x.npy", "-o", "out.npy", "--indices", "where.npy"]) == 2
    assert "where.npy: No space" in capsys.readouterr().err
    assert Path("out.npy").read_bytes() == b"precious"
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize("launcher", [[sys.executable, "-m", "tilefold"], [Path(sys.executable).with_name("tilefold")]])
def test_info(launcher):
    def info(threads):
        return subprocess.run(
            [*launcher, "info"], env=os.environ | {"TILEFOLD_NUM_THREADS": threads}, capture_output=True, text=True
        )

    facts = dict(map(str.strip, line.split(":", 1)) for line in info("3").stdout.splitlines())
    assert list(facts) == ["version", "instruction set", "threads", "cache"]
    assert (facts["version"], facts["threads"]) == (tilefold.__version__, "3")
    refused = info("many")
    assert refused.returncode == 2 and "TILEFOLD_NUM_THREADS" in refused.stderr


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"tilefold {tilefold.__version__}\n"


def test_demo_checks_its_results(capsys, monkeypatch):
    monkeypatch.setattr("tilefold.cli.demo.HEIGHT", 32)
    assert main(["demo"]) == 0
    assert capsys.readouterr().out.count("matches NumPy") == 3
    monkeypatch.setattr(tilefold, "partadd", lambda a, b: a)
    assert main(["demo"]) == 1
    assert "DIFFERS" in capsys.readouterr().out


@pytest.mark.parametrize("command", [[], ["reduce"], ["var"], ["compare"], ["run"], ["sdk"], ["info"]], ids=str)
def test_help_shows_no_type_beside_a_flag(command, capsys):
    assert main([*command, "--help"]) == 0
    page = capsys.readouterr().out
    assert "--help" in page and "<bool>" not in page
