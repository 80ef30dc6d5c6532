"""The tile language: partadd over float16 tiles of 64x128, the smaller source 32 rows of each."""

import time
import tracemalloc
from importlib.util import find_spec

import numpy as np
import torch

import tilefold.language as pl
from cases import random_array
from measuring import fastest_times, print_head, print_row

ROWS, SMALL_ROWS, COLUMNS, TILES = 64, 32, 128, 1024
Matrix = pl.Tensor[[-1, COLUMNS], pl.DT_FP16]


@pl.jit(auto_mutex=True)
def partadd_tiles(x: Matrix, y: Matrix, z: Matrix):
    kind = pl.TileType(shape=[ROWS, COLUMNS], dtype=pl.DT_FP16, valid_shape=[-1, -1])
    groups = [pl.make_tile_group(type=kind, addrs=0x8000 * i, mutex_ids=[2 * i, 2 * i + 1]) for i in range(3)]
    with pl.section_vector():
        for tile in range(pl.core_id(), x.shape[0] // ROWS, pl.core_count()):
            a, b, c = (group.next() for group in groups)
            pl.set_validshape(a, [ROWS, COLUMNS])
            pl.set_validshape(b, [SMALL_ROWS, COLUMNS])
            pl.set_validshape(c, [ROWS, COLUMNS])
            pl.load(a, x, [tile * ROWS, 0])
            pl.load(b, y, [tile * SMALL_ROWS, 0])
            pl.partadd(c, a, b)
            pl.store(z, c, [tile * ROWS, 0])


def operands(tiles: int) -> list[np.ndarray]:
    return [random_array("float16", (tiles * rows, COLUMNS)) for rows in (ROWS, SMALL_ROWS, ROWS)]


def speed() -> None:
    arrays = operands(TILES)
    x, y, z = (torch.from_numpy(array).view(TILES, -1, COLUMNS) for array in arrays)

    def by_halves() -> None:
        torch.add(x[:, :SMALL_ROWS], y, out=z[:, :SMALL_ROWS])
        z[:, SMALL_ROWS:] = x[:, SMALL_ROWS:]

    program = partadd_tiles.compile(*arrays)
    calls = {
        "PyTorch, add and copy halves": by_halves,
        "PyTorch, copy then add": lambda: z.copy_(x)[:, :SMALL_ROWS].add_(y),
        "tilefold, plain call": lambda: partadd_tiles(*arrays),
        "tilefold, compiled": lambda: program(*arrays),
    }
    if find_spec("triton"):
        import triton_partadd

        calls["Triton's interpreter"] = lambda: triton_partadd.partadd_tiles[(TILES,)](
            x, y, z, ROWS, SMALL_ROWS, COLUMNS
        )
    expected = torch.cat([x[:, :SMALL_ROWS] + y, x[:, SMALL_ROWS:]], 1)
    for call in calls.values():
        z.zero_()
        call()
        assert torch.equal(z, expected)
    times = fastest_times(calls)
    print_head(f"{TILES:,} tiles", "ms", "over a plain call", "over a compiled call")
    for name, seconds in times.items():
        ratios = (f"{seconds / times[f'tilefold, {kind}']:.3g}" for kind in ("plain call", "compiled"))
        print_row(name, f"{seconds * 1e3:.2f}", *ratios)


def growth() -> None:
    print_head("tiles", "recording and checking, µs a tile", "peak bytes a tile")
    for tiles in (TILES, 10 * TILES):
        arrays, seconds = operands(tiles), []
        for _ in range(3):
            start = time.perf_counter()
            partadd_tiles.compile(*arrays)
            seconds.append(time.perf_counter() - start)
        tracemalloc.start()
        partadd_tiles.compile(*arrays)
        print_row(
            f"{tiles:,}", f"{min(seconds) / tiles * 1e6:.0f}", f"{tracemalloc.get_traced_memory()[1] / tiles:.0f}"
        )
        tracemalloc.stop()


def tiles() -> None:
    speed()
    growth()
