"""Size, time and memory, at and beyond the limits of ordinary use."""

import signal
import subprocess
import sys
import time
import timeit
import tracemalloc

import numpy as np
import psutil
import pytest

import tilefold
from reference import MODES
from vendor_tools import PROGRAMS, run

SIZE = 2**31 + 2**20
CALLS = {
    "sum": lambda x: tilefold.sum(x, 0),
    "masked mean": lambda x: tilefold.mean(x, 1, where=np.ones(x.shape[1], bool)),
    "short medians": lambda x: tilefold.nanmedian_dim(x[..., None, :].reshape(len(x), 64, -1), 1),
    "medium medians": lambda x: tilefold.nanmedian(x, 1),
    "long quantiles": lambda x: tilefold.nanquantile(x, [0.1, 0.9]),
}


def test_every_operator_past_two_billion_elements():
    x = np.ones(SIZE, "i1")
    x[: SIZE // 2 - 1], x[-1] = -1, 3
    expected = {"mean": 4 / SIZE, "max": 3, "min": -1, "prod": -3, "sum": 4, "sumsquare": SIZE + 8, "asum": SIZE + 2}
    for mode in MODES:
        assert tilefold.reduce(x, mode) == expected.get(mode, (SIZE + 8) ** 0.5), mode
    assert tilefold.median_dim(x) == (1, SIZE // 2 - 1) and tilefold.quantile(x, [0, 0.75, 1]).tolist() == [-1, 1, 3]
    shown = x > 0
    assert tilefold.count(x, where=shown) == SIZE // 2 + 1
    assert tilefold.nanmedian_dim(x, where=shown) == (1, SIZE // 2 - 1 + SIZE // 4)
    for shape, axis in (((-1, 128), 1), ((128, -1), 0), ((-1, 4096), 1)):
        assert (
            tilefold.nanmedian_dim(x.reshape(shape), axis).values[-1] == tilefold.max(x.reshape(shape), axis)[-2] == 1
        )
    matrix = x.reshape(-1, 4096)
    assert tilefold.partadd(matrix, matrix[:, :-1], out=matrix)[-1, -2:].tolist() == [2, 3]


@pytest.mark.parametrize("name", CALLS)
def test_time_and_memory_at_ten_times_the_size(name):
    large = np.random.default_rng(0).random((40_960, 4096), np.float32)
    times = [min(timeit.repeat(lambda x=x: CALLS[name](x), number=1, repeat=7)) for x in (large[:4096], large)]
    tracemalloc.start()
    CALLS[name](large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert times[1] < 20 * times[0] and peak < large.nbytes / 8


@pytest.mark.parametrize("name", [*CALLS, "one endless median", "partadd"])
def test_ctrl_c_returns_within_a_second(name):
    row = np.random.default_rng(0).random(1 << 20, np.float32)
    endless, out = np.broadcast_to(row, (1 << 14, row.size)), np.empty((4096, row.size), "i1")
    others = {
        "short medians": lambda x: tilefold.nanmedian(x.reshape(len(x), 128, -1), 1),
        "one endless median": tilefold.nanmedian,
        "partadd": lambda x: tilefold.partadd(
            np.broadcast_to(np.int8(1), (len(x) // 4, row.size)), out[:1], out=out[: len(x) // 4]
        ),
    }
    call = (CALLS | others)[name]
    call(endless[:64])
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.monotonic()
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        call(endless)
        time.sleep(5)
    signal.signal(signal.SIGALRM, before)
    assert time.monotonic() - start < 1.2


def test_no_growth_over_a_million_calls():
    x, shown, process = np.ones((40, 3000), "f4"), np.ones(3000, bool), psutil.Process()

    def calls(count):
        for i in range(count // 5):
            part = x[:4, : 64 + i % 1500 * (i % 50 == 0)]  # now and then a new shape, so that old plans must go
            tilefold.sum(part, 1), tilefold.nanmedian_dim(part, 0), tilefold.partadd(part, part)
            tilefold.nanquantile(part, i / count, 1, where=shown[: part.shape[1]]), tilefold.max(list(part), 0)

    calls(50_000)
    before = process.memory_info().rss
    calls(1_000_000)
    assert process.memory_info().rss - before < 4 << 20


def test_no_growth_over_a_million_calls_from_c(capfd):
    status, printed, errors = run(capfd, "--platform", "A2", PROGRAMS / "acl_repeating.c")
    assert (status, errors) == (0, "") and int(printed) < 4 << 20


def test_no_growth_over_a_million_dsp_calls(tmp_path):
    source = tmp_path / "p.c"
    source.write_text(
        "#include <stdio.h>\n#include <string.h>\n"
        "int main(void) { int one = 1, size = 8; ReduceParameter p = {0, &one, &one, &size, 8, 1, 4, 1};\n"
        "memset((void *)0x80000000, 0, 8192);\n"
        "for (int i = 0; i <= 550000; i++) { sys_bar(i, 1); fp_reduce_s((float *)0x80000000 + i % 2000 * !(i % 20), "
        '(float *)0x90000000, &p, 1); if (i % 500000 == 50000) puts("now"), getchar(); } return 0; }'
    )
    command = [sys.executable, "-m", "tilefold", "run", "--platform", "MT7004", "--cores", "1", source]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        sizes = []
        for _ in process.stdout:
            sizes.append(psutil.Process(process.pid).memory_info().rss)
            process.stdin.write(b"\n")
            process.stdin.flush()
    assert process.returncode == 0 and sizes[1] - sizes[0] < 4 << 20
