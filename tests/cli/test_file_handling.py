"""Files at the edges: empty, scalar, very many, interrupted, and on other systems."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

from tilefold.cli import main, steps, streaming
from tilefold.cli.inputs import FileOptions

X = np.arange(20, dtype="f4").reshape(4, 5)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals, limits or /proc")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("reduce sum e.npy", "0.0"),
        ("reduce sum e.npy --axis 0", "[0. 0. 0. ... 0. 0. 0.]"),
        ("reduce sum e.npy --axis 1", "[]"),
        ("reduce mean e.npy e.npy", "[]"),
        ("nanquantile e.npy -q 0.1,0.9", "[nan nan]"),
        ("nanmedian-dim e.npy -o v.fits --indices i.safetensors", ""),
        ("partadd e.npy e.npy -o sum.bin", ""),
        ("compare e.npy e.npy --tile 2x2 --plot map.png", None),
        ("compare e.npy --op max --input e.npy --input e.npy", None),
        ("compare e.npy --op sum --input e.npy --input e.npy --accumulate fp32", None),
        ("compare i.npy --op nanmedian-dim --indices --input e.npy --input e.npy", None),
    ],
)
def test_an_empty_array_costs_nothing(command, printed, capsys):
    np.save("e.npy", np.empty((0, 10**15), "f4"))
    np.save("i.npy", np.empty((0, 10**15), "i8"))
    assert main(command.split()) == 0
    assert printed in (None, capsys.readouterr().out.strip())


def test_a_result_larger_than_the_disk_is_refused(capsys):
    np.save("e.npy", np.empty((0, 10**15), "f4"))
    assert main(["reduce", "sum", "e.npy", "--axis", "0", "-o", "out.npy"]) == 2
    assert "out.npy: there is no room" in capsys.readouterr().err
    assert sorted(os.listdir()) == ["e.npy", "x.npy"]


@pytest.mark.parametrize(
    "command",
    ["nanmedian-dim s.npy", "nanmedian s.npy s.npy", "reduce sum s.bin --raw-dtype f4 --shape [] --byteorder big"],
)
def test_a_scalar_file(command):
    np.save("s.npy", np.float32(4.5))
    np.array(4.5, ">f4").tofile("s.bin")
    for name in ("out.npy", "out.fits", "out.safetensors"):
        assert main([*command.split(), "-o", name]) == 0
        assert main(["compare", name, "s.npy"]) == 0


@on_linux
def test_more_frames_than_open_files():
    for number in range(41):
        np.save(f"frame{number}.npy", X + number)
        np.savez_compressed(f"frame{number}.npz", X + number)
        fits.writeto(f"frame{number}.fits.gz", X + number)
    script = """if True:
        import resource
        from tilefold.cli import main
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))
        assert main(["nanmedian", "frame*", "-o", "all.npy"]) == 0
        assert main(["nanmedian", "frame*.npy", "-o", "some.npy"]) == 0
        assert main(["compare", "all.npy", "--op", "nanmedian", "--input", "frame*"]) == 0
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    assert (np.load("all.npy") == X + 20).all() and (np.load("some.npy") == X + 20).all()


@on_linux
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_draft(name):
    script = f"""if True:
        import pathlib, signal
        from tilefold.cli import files
        signal.signal(signal.{name}, signal.SIG_DFL)
        files.write({{pathlib.Path("x.npy"): lambda file: signal.raise_signal(signal.{name})}})
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == -getattr(signal, name)
    assert os.listdir() == ["x.npy"] and (np.load("x.npy") == X).all()


@on_linux
@pytest.mark.parametrize("command", ["partadd x.npy x.npy", "nanmedian x.npy x.npy", "reduce sum x.npy --axis 0"])
def test_an_input_is_neither_open_nor_mapped_when_it_is_replaced(command, monkeypatch):
    replace = os.replace

    def as_on_windows(draft, target):
        opened = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
        if str(target) in opened or str(target) in Path("/proc/self/maps").read_text():
            raise PermissionError(13, "in use")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    assert main([*command.split(), "-o", "x.npy"]) == 0


def test_a_file_that_shrinks_between_blocks_is_an_error():
    (stored,) = FileOptions().read([Path("x.npy")])
    os.truncate("x.npy", 140)
    with pytest.raises(ValueError, match=r"x\.npy was replaced or cut short"):
        stored[()]


def test_a_large_result_is_mapped_without_posix_fallocate(monkeypatch):
    monkeypatch.delattr(os, "posix_fallocate", raising=False)
    monkeypatch.setattr(steps, "BLOCK_BYTES", 16)
    assert not streaming.new_result(X.shape, X.dtype).flags.owndata
    assert main(["partadd", "x.npy", "x.npy", "-o", "out.npy"]) == 0
    assert (np.load("out.npy") == 2 * X).all()


def test_wildcards_that_no_shell_expanded(capsys):
    Path("night [2]").mkdir()
    for name, offset in {"night [2]/a.npy": 0, "night [2]/b.npy": 2, "[x].npy": 7}.items():
        np.save(name, X + offset)
    assert main(["nanmedian", "night [2]/*.npy", "-o", "out.npy"]) == 0
    assert (np.load("out.npy") == X + 1).all()
    assert main(["partadd", "[x].npy", "x.np?", "-o", "out.npy"]) == 0
    assert (np.load("out.npy") == 2 * X + 7).all()
    for command, words in {"nanmedian no*.npy": "no*.npy: No such file", "partadd */*.npy x.npy": "2 files"}.items():
        assert main(command.split()) == 2 and words in capsys.readouterr().err
