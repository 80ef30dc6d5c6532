"""Count the valid elements under a footprint, by adding those that enter and subtracting those that leave."""

from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.vector import Vec, full
from tilefold.cpu.window.staging import Elements, Staged, changing_rows, places_of
from tilefold.dtypes import I32, I64


def slider(rows: Elements) -> Callable[[Staged, int, int, int], int]:
    row_bytes = rows.lanes * I64.itemsize

    @inline
    def no_counts() -> Vec:
        return full(0, I32, rows.lanes)

    @inline
    def changed(counts: Vec, places: tuple[int, int, int], row: int, change: int) -> Vec:
        _, valid = rows.read(places, row)
        return counts + valid.astype(I32) * full(change, I32, rows.lanes)

    @inline
    def leave(target: int, counts: Vec) -> None:
        store(target, counts.astype(I64))

    def slide(staged: Staged, workspace: int, arrays: int, item: int) -> int:
        """Return nonzero if the job was abandoned."""
        places = places_of(staged, workspace)
        target = workspace + staged.results
        counts = no_counts()
        for step in range(staged.geometry.stretch + staged.geometry.window - 1):
            for run in range(staged.shape.runs):
                if must_stop(arrays, step * staged.shape.runs + run):
                    return 1
                entering, leaving = changing_rows(staged, step, run)
                if entering >= 0:
                    counts = changed(counts, places, entering, 1)
                if leaving >= 0:
                    counts = changed(counts, places, leaving, -1)
            if step >= staged.geometry.window - 1:
                leave(target, counts)
                target += row_bytes
        return 0

    return slide
