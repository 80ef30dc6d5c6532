"""tilefold beside forks, signals and the ways in which people set up Python."""

import os
import sys
from pathlib import Path

import pytest

import tilefold

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def test_entries_of_the_path_in_any_spelling(run_python, tmp_path):
    for entry in ("./", "tilefold/..//"):
        script = f"""
            import os, sys
            os.chdir({str(Path(tilefold.__file__).parents[1])!r})
            sys.path.insert(0, {entry!r})
            import tilefold
            os.chdir({str(tmp_path)!r})
            print(tilefold.sum([1.0, 2]))
        """
        assert run_python(script, TILEFOLD_CACHE_DIR=tmp_path) == "3.0"


def test_first_calls_import_only_while_a_fork_waits(run_python):
    script = """
        import sys, numpy as np, tilefold
        from tilefold.forking import NO_FORK
        class Watcher:
            def find_spec(name, path, target=None):
                if not NO_FORK._is_owned():
                    print(name)
        sys.meta_path.insert(0, Watcher)
        x = np.ones((3, 5000), "f4")
        tilefold.sum(x, dtype="bfloat16"), tilefold.mean(x, where=x > 0), tilefold.partadd(x, x), tilefold.topk(x, 2)
        tilefold.mad(x), tilefold.quantile(x.repeat(20), np.linspace(0, 1, 50)), tilefold.average(x, x)
        tilefold.moving(x, "max", 2), tilefold.grouped(x, "median", [0, 1, 1], 0)
        sys.meta_path.remove(Watcher)
    """
    assert run_python(script) == ""


@needs_fork
def test_a_fork_while_another_thread_plans(run_python):
    script = """
        import os, signal, threading, numpy as np, tilefold
        from tilefold.backends.array import ordering
        planning, forked, plan = threading.Event(), threading.Event(), ordering.TopK
        def held_up(*arguments):
            ordering.TopK = plan
            planning.set(), forked.wait()
            return plan(*arguments)
        ordering.TopK = held_up
        threading.Thread(target=tilefold.topk, args=([1.0, 2], 1)).start()
        planning.wait()
        if not (child := os.fork()):
            signal.alarm(100)
            os._exit(int(tilefold.topk([1.0, 2], 1).indices[0]))
        forked.set()
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_python(script) == "1"


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_a_signal_stops_one_endless_task(run_python):
    script = """
        import signal, numpy as np, tilefold
        endless = np.broadcast_to(np.float32(1), 1 << 50)
        tilefold.topk(endless[:9999], 2)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            tilefold.topk(endless, 2)
        except KeyboardInterrupt:
            print(tilefold.topk([1.0, 3, 2], 2).indices)
    """
    assert run_python(script) == "[1 2]"
