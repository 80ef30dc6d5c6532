"""Ranks in a narrow window: each lane keeps its window sorted, and one pass removes a key and inserts another."""

from collections.abc import Callable

from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.runtime.workers import must_stop
from tilefold.cpu.simd.memory import gather, load, store
from tilefold.cpu.simd.vector import Vec, any_lane, constant, full, maximum, minimum, shuffle, where
from tilefold.cpu.sort.keys import hidden_key, to_elements, to_keys
from tilefold.cpu.window.picking import Picking, Settings
from tilefold.cpu.window.staging import Elements, Staged, changing_rows, places_of
from tilefold.dtypes import I32, integer_range, signed

Pair = tuple[Vec, Vec]


def slider(rows: Elements, picking: Picking) -> Callable[[Staged, int, int, int], int]:
    dtype = rows.dtype
    lanes = rows.lanes
    key_type = signed(dtype.itemsize)
    size = lanes * dtype.itemsize

    @inline
    def nothing() -> Pair:
        """Give the entry of a hidden element. An entry is a key, and the number of valid elements that it is."""
        return full(hidden_key(dtype), key_type, lanes), full(0, I32, lanes)

    @inline
    def clear(address: int) -> None:
        store(address, nothing()[0])

    @inline
    def entry(places: tuple[int, int, int], row: int) -> Pair:
        raw, valid = rows.read(places, row)
        return where(valid, to_keys(raw, dtype), hidden_key(dtype)), valid.astype(I32)

    @inline
    def begin(window: int, counts: Vec, old: Pair, new: Pair) -> tuple[Vec, Pair]:
        """Give the counts once the entry `new` has replaced `old`, and the first state for `replace`."""
        counts = counts + new[1] - old[1]
        lowest = full(integer_range(key_type)[0], key_type, lanes)
        return counts, (lowest, load(window, key_type, lanes))

    @inline
    def replace(state: Pair, address: int, old: Vec, new: Vec) -> Pair:
        """Rewrite one rank. `state` has the previous key that remains without the old one, and the key at `address`."""
        previous, here = state
        following = load(address + size, key_type, lanes)
        remaining = where(here < old, here, following)
        store(address, maximum(minimum(remaining, new), previous))
        return remaining, following

    @inline
    def place(counts: Vec, settings: Settings) -> tuple[int, Pair, Vec]:
        """Tell whether the lanes' counts differ, and give the two ranks to read and the weight of the upper."""
        lower, upper, weight = picking.placed(counts, settings)
        return any_lane(counts != shuffle(counts, [0] * lanes)), (lower, upper), weight

    @inline
    def in_rows(window: int, ranks: Pair) -> tuple[Vec, ...]:
        return tuple(load(window + rank.as_int() * size, key_type, lanes) for rank in ranks)

    @inline
    def in_lanes(window: int, ranks: Pair) -> tuple[Vec, ...]:
        columns = constant(range(0, size, dtype.itemsize), I32)
        return tuple(gather(window, rank * size + columns, key_type) for rank in ranks)

    @inline
    def finish(keys: tuple[Vec, ...], weight: Vec, counts: Vec, settings: Settings, target: int) -> None:
        pair = to_elements(keys[0], dtype), to_elements(keys[1], dtype)
        store(target, picking.finish(pair, weight, counts, dtype, settings))

    result_bytes = lanes * picking.result.itemsize

    def slide(staged: Staged, workspace: int, arrays: int, item: int) -> int:
        geometry = staged.geometry
        places = places_of(staged, workspace)
        window = workspace + staged.own
        width = staged.shape.elements
        target = workspace + staged.results
        settings = staged.parameter, staged.min_count, staged.nothing
        _, counts = nothing()
        for rank in range(width + 1):
            clear(window + rank * size)
        entered = 0
        for step in range(geometry.stretch + geometry.window - 1):
            for run in range(staged.shape.runs):
                entering, leaving = changing_rows(staged, step, run)
                if entering < 0:
                    continue
                if must_stop(arrays, entered):
                    return 1
                entered += 1
                old = entry(places, leaving) if leaving >= 0 else nothing()
                new = entry(places, entering)
                counts, state = begin(window, counts, old, new)
                for rank in range(min(width, entered)):
                    state = replace(state, window + rank * size, old[0], new[0])
            if step >= geometry.window - 1:
                differ, ranks, weight = place(counts, settings)
                keys = in_lanes(window, ranks) if differ else in_rows(window, ranks)
                finish(keys, weight, counts, settings, target)
                target += result_bytes
        return 0

    return slide
