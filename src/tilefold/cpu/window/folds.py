"""Any fold over a moving window, by the method of van Herk, Gil and Werman.

The steps are cut into blocks of the window's length, so a window is the end of one block and the start of the next.
Nothing is ever subtracted, so a value leaves no trace once it is out of the window.
"""

import math
from collections.abc import Callable

from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.fold.base import State
from tilefold.cpu.fold.endings import Recipe, Totals
from tilefold.cpu.fold.totals import blend
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.floats import from_float
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.vector import Vec, any_lane, full, where
from tilefold.cpu.window.reaches import rows_of, steps_of
from tilefold.cpu.window.staging import Elements, Staged, places_of
from tilefold.dtypes import F64, I32, I64, DType, unsigned

_LONG_COLUMN = 256


def total_bytes(recipe: Recipe | None) -> int:
    """Give the size of one lane's total, with its count."""
    return 8 + sum(part.itemsize for part in (recipe.fold.total_types if recipe else ()))


def unless_empty(values: Vec, counts: Vec, result: DType, nothing: int) -> Vec:
    return where(counts == 0, full(nothing, unsigned(result.itemsize), values.lanes).view(values.dtype), values)


def unless_too_few(values: Vec, counts: Vec, result: DType, min_count: int, nothing: int) -> Vec:
    values = unless_empty(values, counts, result, nothing)
    return where(counts < min_count, from_float(full(math.nan, F64, values.lanes), result), values)


def slider(
    rows: Elements, recipe: Recipe | None, in_partials: bool, varies: bool
) -> Callable[[Staged, int, int, int], int]:
    """Make the kernel. With no recipe, it counts. A window within the fold's block can be kept `in_partials`.

    That is cheaper than totals. Either way, a state here has the count first, and then the fold's own parts.
    """
    lanes = rows.lanes
    size = total_bytes(recipe) * lanes

    def start() -> State:
        assert recipe
        return recipe.fold.start_in(lanes)

    @inline
    def empty() -> State:
        count = full(0, I32, lanes)
        if recipe is None:
            return (count,)
        return count, *(start() if in_partials else recipe.fold.widen(start()))

    def merged(a: State, b: State) -> State:
        return a[0] + b[0], *(recipe.fold.merge(a[1:], b[1:]) if recipe else ())

    def total_of(suffix: State, prefix: State) -> State:
        if not (recipe and in_partials):
            return merged(suffix, prefix)
        fold = recipe.fold
        return suffix[0] + prefix[0], *fold.widen(fold.relax(fold.combine(suffix[1:], prefix[1:])))

    def stepped(partial: State, raw: Vec, row: int) -> State:
        assert recipe
        fold = recipe.fold
        if fold.takes_positions:
            return fold.relax(fold.step_with(partial, raw, full(row, I32, lanes)))
        return fold.relax(fold.step(partial, raw))

    @inline
    def include(total: State, places: tuple[int, int, int], row: int) -> State:
        raw, valid = rows.read(places, row)
        if recipe and in_partials:
            return blend(valid, (total[0] + 1, *stepped(total[1:], raw, row)), total)
        alone = recipe.fold.widen(stepped(start(), raw, row)) if recipe else ()
        return merged(total, blend(valid, (full(1, I32, lanes), *alone), empty()))

    @helper
    def include_column(total: State, places: tuple[int, int, int], step: int, column: int) -> State:
        for row in range(step * column, (step + 1) * column):
            total = include(total, places, row)
        return total

    @inline
    def keep(address: int, total: State) -> None:
        for part in total:
            store(address, part)
            address += lanes * part.dtype.itemsize

    @inline
    def finish(kept: int, prefix: State, results: int, step: int, settings: tuple[int, int, int]) -> int:
        """Merge the suffix at `kept` with `prefix`, and store the window's result. Return nonzero if it is doubtful."""
        suffix = []
        for part in prefix:
            suffix.append(load(kept, part.dtype, lanes))
            kept += lanes * part.dtype.itemsize
        counts, *total = total_of(tuple(suffix), prefix)
        if recipe is None:
            store(results + step * lanes * 8, counts.astype(I64))
            return 0
        fold = recipe.fold
        result = recipe.result
        parameter, min_count, nothing = settings
        values = recipe.ending(Totals(fold, tuple(total), counts.astype(F64), parameter), result)
        if fold.takes_positions:
            # Such a window lies along one axis, so its first row is `step`. The result counts from there.
            values = where((counts > 0) & (counts >= min_count), values - step, -1)
        else:
            values = unless_too_few(values, counts, result, min_count, nothing)
        store(results + step * lanes * result.itemsize, values)
        doubtful = fold.doubtful(tuple(total))
        return 0 if doubtful is None else any_lane(doubtful)

    def slide(staged: Staged, workspace: int, arrays: int, item: int) -> int:
        """Return nonzero if a result is doubtful, or the job was abandoned."""
        window = staged.geometry.window
        column = staged.geometry.column
        stretch = staged.geometry.stretch
        places = places_of(staged, workspace)
        suffixes = workspace + staged.own
        results = workspace + staged.results
        settings = staged.parameter, staged.min_count, staged.nothing
        first = 0
        doubts = 0
        # `must_stop` looks only now and then, and always at 0. A long column is worth a look at each step.
        every = -1 if column < _LONG_COLUMN else 0
        while first < stretch:
            total = empty()
            for step in range(window - 1, -1, -1):
                if must_stop(arrays, step & every):
                    return 1
                total = include_column(total, places, first + step, column)
                keep(suffixes + step * size, total)
            total = empty()
            for step in range(min(window, stretch - first)):
                if must_stop(arrays, step & every):
                    return 1
                if step:
                    total = include_column(total, places, first + window + step - 1, column)
                doubts |= finish(suffixes + step * size, total, results, first + step, settings)
            first += window
        return doubts

    def slide_varying(staged: Staged, workspace: int, arrays: int, item: int) -> int:
        """Do as `slide` does, for windows whose length varies. A new block starts whenever the last one is left."""
        places = places_of(staged, workspace)
        suffixes = workspace + staged.own
        settings = staged.parameter, staged.min_count, staged.nothing
        position, steps = steps_of(staged.geometry, item)
        block_stop = entered = doubts = 0
        prefix = empty()
        for step in range(steps):
            start, stop = rows_of(staged.geometry, arrays, position, step)
            if start >= block_stop:
                block_stop = entered = stop
                prefix = total = empty()
                for row in range(stop - 1, start - 1, -1):
                    if must_stop(arrays, row):
                        return 1
                    total = include(total, places, row)
                    keep(suffixes + (stop - 1 - row) * size, total)
            for row in range(entered, stop):
                prefix = include(prefix, places, row)
            entered = stop
            if must_stop(arrays, step):
                return 1
            suffix = suffixes + (block_stop - 1 - start) * size
            doubts |= finish(suffix, prefix, workspace + staged.results, step, settings)
        return doubts

    return slide_varying if varies else slide
