import os
import shutil
import sys
from pathlib import Path

import pytest

import tilefold
from tilefold.cpu.runtime import cache

# Prints the answer, and whether anything was compiled.
SUM = "import sys, tilefold; print(tilefold.sum([1, 2, 3]), 'numba' in sys.modules)"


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


def test_works_with_no_cache_and_numba_switched_off(folder, run_python):
    folder.write_text("a file is in the way")
    assert run_python(SUM, NUMBA_DISABLE_JIT=1) == "6 True"


def test_keys_follow_the_sources_and_the_processor(tmp_path, run_python):
    shutil.copytree(Path(tilefold.__file__).parent, tmp_path / "tilefold")
    script = f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        from tilefold.cpu.runtime import cache
        print(cache.key("k"))
    """
    assert run_python(script) == cache.key("k")
    assert run_python(script, NUMBA_CPU_NAME="another") != cache.key("k")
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
