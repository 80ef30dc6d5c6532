import os
import re
import shutil
import sys
import time
from pathlib import Path

import pytest

import tilefold
from tilefold.cpu.runtime import cache
from tilefold.cpu.runtime.sources import SOURCES

# Prints the answer, and whether anything was compiled.
SUM = "import sys, tilefold; print(tilefold.sum([1, 2, 3]), 'tilefold.cpu.compiler.build' in sys.modules)"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TILEFOLD_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_processes_share_and_repair_the_cache(folder, run_python):
    assert run_python(SUM) == "6 True"
    assert run_python(SUM) == "6 False"

    first, second, third, *_ = files = sorted(folder.iterdir())
    assert {file.suffix for file in files} == {".kernel"}
    first.write_bytes(second.read_bytes())
    second.write_bytes(second.read_bytes()[:-9])
    third.write_bytes(b"")
    assert run_python(SUM) == "6 True"
    assert run_python(SUM) == "6 False"


def test_works_with_no_cache(folder, run_python):
    folder.write_text("a file is in the way")
    assert run_python(SUM) == "6 True"


def test_keys_follow_the_sources_and_the_processor(tmp_path, run_python):
    shutil.copytree(Path(tilefold.__file__).parent, tmp_path / "tilefold")
    script = f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        from tilefold.cpu.runtime import cache
        print(cache.key("k"))
    """
    assert run_python(script) == cache.key("k")
    assert run_python(script, NUMBA_CPU_NAME="another") == cache.key("k")
    assert run_python(script, TILEFOLD_CPU_NAME="another") != cache.key("k")
    with (tmp_path / "tilefold/cpu/simd/vector.py").open("a") as source:
        source.write("# changed\n")
    assert run_python(script) != cache.key("k")


def test_a_failed_write_leaves_nothing(folder, monkeypatch):
    def full_disk(*_):
        raise OSError("no space left")

    monkeypatch.setattr(os, "replace", full_disk)
    cache.write("name", b"code")
    assert cache.read("name") is None
    assert not list(folder.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix permissions")
def test_a_folder_that_anyone_can_write_is_not_trusted(folder):
    cache.write("name", b"code")
    assert cache.read("name") == b"code"
    folder.chmod(0o777)
    assert cache.read("name") is None


def test_versions_unused_for_a_month_are_pruned(folder):
    def aged(days, version, kernel="0", suffix=".kernel"):
        path = folder / f"tilefold_{version}{kernel * 32}{suffix}"
        path.write_bytes(b"code")
        os.utime(path, (time.time() - days * 24 * 3600,) * 2)
        return path

    folder.mkdir()
    old, recent, ours = "a" * 16 + "_", "b" * 16 + "_", cache.version() + "_"
    for stale in [(32, old), (90, old, "1"), (32, old, "1", f".{'2' * 16}.draft")]:
        aged(*stale)
    kept = [aged(90, recent), aged(29, recent, "1"), aged(90, ours), aged(90, old, "0", ".txt")]
    cache.read(kept[2].stem)
    assert sorted(folder.iterdir()) == sorted(kept)
    assert time.time() - kept[2].stat().st_mtime < 3600, "reading a kernel is a use of its version"


def test_a_running_process_outlives_its_kernels_files(folder, run_python):
    script = f"""
        import shutil, tilefold
        tilefold.sum([1, 2])
        shutil.rmtree({str(folder)!r})
        print(tilefold.sum([1, 2, 3]), tilefold.max([1, 2]))
    """
    assert run_python(script) == "6 2"


def test_ordinary_calls_import_nothing_slow(run_python):
    script = """
        import sys, numpy as np, tilefold, tilefold.cli
        tilefold.nanmedian(np.ones(9, "f2")), tilefold.mean(np.ma.ones(9))
        print(sorted({"ml_dtypes", "numba"} & sys.modules.keys()), tilefold.sum([1.5], dtype="bfloat16").dtype)
    """
    assert run_python(script) == "[] bfloat16"


def test_the_key_covers_every_module_that_the_engine_imports():
    package = Path(tilefold.__file__).parent
    imported = {name for text in SOURCES.values() for name in re.findall(r"from tilefold\.(\w+)", text.decode())}
    other_import = re.compile(r"^\s*(from tilefold import|import tilefold)", re.MULTILINE)
    assert not any(other_import.search(text.decode()) for text in SOURCES.values())
    assert "dtypes" in imported
    assert {str(package / f"{name}.py") for name in imported - {"cpu"}} <= SOURCES.keys()
