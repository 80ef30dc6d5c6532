import itertools
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import samples
import tilefold
from reference import check_median_dim
from tilefold.cpu.runtime import pool
from tilefold.cpu.runtime.cgroups import cpu_quotas


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_ties_keep_their_order_on_any_number_of_threads(count, threads):
    threads(count)
    check_median_dim(samples.values("f4", (3, 400_001), "few values", nan_share=0.1), 1)


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (-1, ValueError), (10**6, ValueError), (2.0, TypeError)])
def test_a_bad_count_changes_nothing(count, error):
    before = tilefold.get_num_threads()
    with pytest.raises(error, match="from 1 to"):
        tilefold.set_num_threads(count)
    assert tilefold.get_num_threads() == before


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_environment_sets_how_many_threads_start(run_python):
    script = """
        import _thread, os, numpy as np, tilefold
        x = np.ones(4_000_000, "f4")
        others = set(os.listdir("/proc/self/task"))
        # The compiler runs on Python threads, which the system can still list for a moment after they end.
        start, note = _thread.start_new_thread, lambda: others.add(str(_thread.get_native_id()))
        _thread.start_new_thread = lambda work, _: start(lambda: (note(), work()), ())
        tilefold.sum(x[:100])
        small = len(set(os.listdir("/proc/self/task")) - others)
        tilefold.sum(x)
        print(tilefold.get_num_threads(), small, len(set(os.listdir("/proc/self/task")) - others))
    """
    assert run_python(script, TILEFOLD_NUM_THREADS=5) == "5 0 4"


def test_a_bad_environment_shows_on_a_small_call(run_python):
    script = """
        import pytest, tilefold
        print(pytest.raises(ValueError, tilefold.sum, [1, 2]).value)
    """
    assert "TILEFOLD_NUM_THREADS" in run_python(script, TILEFOLD_NUM_THREADS="abc")


def test_concurrent_callers(threads):
    threads(4)

    def work(seed):
        x = samples.values("i4", (700 + seed % 3, 501), seed=seed)
        sums, middles = x.sum(0), np.sort(x, 1)[:, 250]
        for _ in range(30):
            np.testing.assert_array_equal(tilefold.sum(x, 0), sums)
            np.testing.assert_array_equal(tilefold.nanmedian_dim(x).values, middles)
        check_median_dim(x.ravel(), 0)

    with ThreadPoolExecutor(16) as callers:
        list(callers.map(work, range(16)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_while_other_threads_compile_and_compute(run_python, tmp_path):
    script = """
        import os, signal, threading, numpy as np, tilefold
        x = np.ones(2_000_000, "i4")
        assert tilefold.sum(x) == x.size
        def keep_busy():
            tilefold.max(x), tilefold.min(x)
            while True:
                tilefold.sum(x)
        threading.Thread(target=keep_busy, daemon=True).start()
        for _ in range(10):
            child = os.fork()
            if child == 0:
                signal.alarm(120)
                os._exit(int(tilefold.sum(x) != x.size or tilefold.min(x[1:]) != 1))
            print(os.waitpid(child, 0)[1], end="")
    """
    assert run_python(script, TILEFOLD_NUM_THREADS=3, TILEFOLD_CACHE_DIR=tmp_path) == "0" * 10


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_a_signal_interrupts_an_endless_call(run_python):
    script = """
        import signal, numpy as np, tilefold
        row = np.ones(1 << 20, "f4")
        tilefold.sum(np.broadcast_to(row, (64, row.size)))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            tilefold.sum(np.broadcast_to(row, (1 << 24, row.size)), 1)
        except KeyboardInterrupt:
            print(tilefold.sum(row))
    """
    assert float(run_python(script)) == 1 << 20


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_no_signal_is_lost_in_a_compilation(run_python, tmp_path):
    script = """
        import signal, numpy as np, tilefold
        row = np.ones(1 << 20, "f4")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for turn in range(30):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.005 + 0.001 * turn)
                tilefold.sum(np.broadcast_to(row, (1 << 24, row.size)), 1)
            except KeyboardInterrupt:
                pass
        print(tilefold.sum(row))
    """
    assert float(run_python(script, TILEFOLD_CACHE_DIR=tmp_path)) == 1 << 20


@pytest.mark.parametrize(
    "call",
    [
        "sum(x, 1)",
        "quantile(x, 0.3, where=x > 0)",
        "partadd(x, x)",
        "moving(x, 'median', 5)",
        "grouped(x, 'sum', [0] * 9)",
    ],
)
def test_a_first_call_imports_nothing_where_a_signal_could_be_lost(run_python, call):
    script = f"""
        import sys, threading, numpy as np, tilefold
        x, main, imported = np.ones((4, 9), "f4"), threading.get_ident(), []
        sys.addaudithook(lambda event, given: event == "import" and imported.append((threading.get_ident(), given[0])))
        tilefold.{call}
        print(bool(imported), [module for thread, module in imported if thread == main])
    """
    assert run_python(script) == "True []"


@pytest.mark.parametrize("shape", [(600_001,), (40, 9000), (9000, 40)], ids=str)
def test_another_thread_may_change_the_input(shape):
    x, where = samples.values("f4", shape), np.ones(shape, bool)
    done, guarded = threading.Event(), np.full((3, *shape[1:]), -7)

    def meddle():
        for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            x[...] = (np.nan, turn, -turn, np.inf)[turn % 4]
            where[...] = turn % 3

    meddler = threading.Thread(target=meddle)
    meddler.start()
    try:
        for _ in range(30):
            for mask in (None, where):
                indices = tilefold.median_dim(
                    x, 0, out=(np.empty(shape[1:], "f4"), guarded[1, ...]), where=mask
                ).indices
                assert ((indices >= 0) & (indices < len(x))).all()
                assert (
                    tilefold.nanquantile(x, [0.2, 0.5], 0, where=mask).shape[1:]
                    == tilefold.mean(x, 0, where=mask).shape
                )
    finally:
        done.set()
        meddler.join()
    assert (guarded[::2] == -7).all()


def test_exit_with_work_in_flight(run_python):
    script = """
        import threading, time, numpy as np, tilefold
        x = np.ones((64, 1 << 16), "f4")
        def keep_busy():
            while True:
                tilefold.nanmedian_dim(x, 0), tilefold.sum(x, 1)
        tilefold.nanmedian_dim(x, 0), tilefold.sum(x, 1)
        for _ in range(3):
            threading.Thread(target=keep_busy, daemon=True).start()
        time.sleep(0.1)
        print("leaving")
    """
    assert run_python(script, TILEFOLD_NUM_THREADS=4) == "leaving"


def test_the_floating_point_mode_does_not_matter(run_python):
    script = """
        import dask, dask.array as da, numpy as np, torch, tilefold
        x = np.arange(2000 * 501).reshape(2000, 501).view("f8")  # subnormal numbers
        lazy, whole = da.from_array(x[5], 100), x.view("i8")
        for flushing in (True, False):
            torch.set_flush_denormal(flushing)
            assert (tilefold.sum(x, 1).view("i8") == whole.sum(1)).all()
            assert tilefold.sum(lazy).compute().view("i8") == whole[5].sum()
            with dask.config.set({"array.chunk-size": "1B"}):
                assert tilefold.median_dim(lazy).indices.compute() == 250
            print(bool(x[0, 1] * 2 == 0))
    """
    assert run_python(script, TILEFOLD_NUM_THREADS=3).split() == ["True", "False"]


def test_a_call_goes_on_with_no_memory_for_more_threads(monkeypatch, threads):
    def exhausted():
        raise MemoryError

    x = np.ones(40_000_000, "u1")
    tilefold.sum(x[:9])
    monkeypatch.setattr(pool, "_new_workspace", exhausted)
    threads(100)
    assert tilefold.sum(x) == x.size


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}, 1.5),
        ("0::/", {"cpu.max": "300000 100000"}, 3),
        ("4:cpu,cpuacct:/a/b\n0::/", {"cpu/a/b/cpu.cfs_quota_us": "-1", "cpu/a/cpu.cfs_quota_us": "2000"}, 2),
        ("4:cpu,cpuacct:/docker/1f/job", {"cpu,cpuacct/job/cpu.cfs_quota_us": "500"}, 0.5),
        ("3:cpuset:/a", {"cpu/cpu.cfs_quota_us": "500"}, None),
    ],
)
def test_quotas_of_control_groups(tmp_path, membership, files, cores):
    periods = {name.replace("quota", "period"): "1000" for name in files if "quota" in name}
    texts = {f"sys/fs/cgroup/{name}": text for name, text in (files | periods).items()}
    for name, text in (texts | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert min(cpu_quotas(tmp_path), default=None) == cores
