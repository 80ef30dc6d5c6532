"""What the loops of a fold share: taking a step, and loading, storing, merging and finishing totals.

In memory, totals have one row for each of their parts, and the rows lie `pitch` bytes apart.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, cast

from tilefold.cpu.access.masks import bits_from
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.fold.base import Fold, State
from tilefold.cpu.fold.endings import Recipe, Totals
from tilefold.cpu.runtime.target import vector_bytes
from tilefold.cpu.simd.floats import load_elements
from tilefold.cpu.simd.memory import load, prefetch, store
from tilefold.cpu.simd.numbers import Whole, small_to_float
from tilefold.cpu.simd.shuffles import concatenate
from tilefold.cpu.simd.vector import Vec, any_lane, bitmask, constant, full, lanes_between, mask_of, where
from tilefold.dtypes import F64, I32, I64

Line = tuple[int, int]  # the address of its elements, and that of their bits or weights

CACHE_LINE = 64  # bytes
PADDING = 64  # spare totals after the last, since kernels read and write whole vectors
TOTAL_LANES = 8


class Accumulator(Protocol):
    def __call__(
        self,
        panel: int,
        lines: int,
        count: int,
        totals: int,
        pitch: int,
        fresh: bool,
        scratch: int,
        bits: int,
        origin: int,
    ) -> None:
        """Fold a panel of `lines` lines and `count` positions into `totals`, which are still unwritten if `fresh`.

        `bits` has the bits of any masks, or else the weights. `origin` is where the panel starts in its slices.
        """


def load_totals(fold: Fold, totals: int, pitch: int, first: int, lanes: int) -> State:
    parts = enumerate(fold.total_types)
    return tuple(load(totals + row * pitch + first * dtype.itemsize, dtype, lanes) for row, dtype in parts)


@inline
def store_totals(totals: int, pitch: int, first: int, state: State) -> None:
    for row, part in enumerate(state):
        store(totals + row * pitch + first * part.dtype.itemsize, part)


def blend(mask: Vec, changed: State, unchanged: State) -> State:
    return tuple(where(mask, new, old) for new, old in zip(changed, unchanged, strict=True))


def only_lanes(start: int, stop: int, changed: State, unchanged: State) -> State:
    """Take the change only in the lanes from `start` up to `stop`."""
    return blend(lanes_between(start, stop, changed[0].lanes), changed, unchanged)


def take_step(
    fold: Fold, partial: State, lines: Sequence[Line], at: int, reads_bits: bool, row: int | None = None
) -> State:
    """Fold in the elements from position `at` on. The lines share the lanes evenly.

    When folding across lines, `row` is the line's number.
    """
    lanes = partial[0].lanes // len(lines)
    parts = [load_elements(address + at * fold.dtype.itemsize, fold.dtype, lanes) for address, _ in lines]
    if fold.takes_weights:
        weights = [load(address + 8 * at, F64, lanes) for _, address in lines]
        return fold.step_with(partial, concatenate(parts), concatenate(weights))
    if fold.takes_positions:
        places = (constant([*range(lanes)] * len(lines), I32) + at) if row is None else full(row, I32, lanes)
        stepped = fold.step_with(partial, concatenate(parts), places)
    else:
        stepped = fold.step(partial, concatenate(parts))
    if not reads_bits:
        return stepped
    visible = sum(bits_from(bits, at, lanes) << (number * lanes) for number, (_, bits) in enumerate(lines))
    return blend(mask_of(visible, partial[0].lanes), stepped, partial)


def side_bits(fold: Fold) -> int:
    """Give the number of bits that lie beside each element: 64 for a weight, or 1 for the masks."""
    return 64 if fold.takes_weights else 1


def starter(fold: Fold, lanes: int) -> Callable[[], State]:
    """Let a kernel start a partial. A bound method cannot itself be marked as inline."""
    return inline(lambda: fold.start_in(lanes))


def fits_registers(fold: Fold) -> bool:
    """Tell whether a whole partial leaves half of the vector registers free. If not, loops take half as many lanes."""
    registers = 32 if vector_bytes() == 64 else 16
    return fold.lanes * sum(part.dtype.itemsize for part in fold.start()) <= registers // 2 * vector_bytes()


def settling(fold: Fold) -> Callable[[State], int]:
    """Let a kernel ask whether a partial cannot yet take the steps of `fold.settled()`."""

    @inline
    def is_unsettled(partial: State) -> int:
        lanes = fold.unsettled(partial)
        return 0 if lanes is None else any_lane(lanes)

    return is_unsettled


def fetch_vector(fold: Fold, address: int) -> None:
    """Prefetch the elements of one step."""
    for byte in range(0, fold.lanes * fold.dtype.itemsize, CACHE_LINE):
        prefetch(address + byte)


def merger(fold: Fold) -> Callable[[int, int, int, int, int], None]:
    """Make the kernel that merges one set of totals into another."""

    @inline
    def merge_some(totals: int, others: int, pitch: int, at: int, others_at: int) -> None:
        mine = load_totals(fold, totals, pitch, at, TOTAL_LANES)
        store_totals(totals, pitch, at, fold.merge(mine, load_totals(fold, others, pitch, others_at, TOTAL_LANES)))

    def merge(totals: int, others: int, others_first: int, count: int, pitch: int) -> None:
        """Merge `count` of `others`, from `others_first` on. This spoils up to a vector of totals past `count`."""
        for at in range(0, count, TOTAL_LANES):
            merge_some(totals, others, pitch, at, others_first + at)

    return merge


def finished(recipe: Recipe, total: State, lengths: Vec, parameter: int) -> tuple[Vec, Vec | None]:
    """Give the results of some totals, and mark any that are doubtful. `lengths` serves a fold that keeps no count."""
    fold = recipe.fold
    counts = fold.counted(total)
    values = recipe.ending(Totals(fold, total, lengths if counts is None else counts, parameter), recipe.result)
    if recipe.checks_fit:
        return values, cast(Whole, fold.value(total)).overflows(recipe.result)
    return values, fold.doubtful(total)


def finisher(recipe: Recipe) -> Callable[[int, int, int, int, int, int, int], int]:
    """Make the kernel that applies a recipe's ending."""
    fold = recipe.fold
    result = recipe.result
    # Totals with only narrow parts take more lanes, to fill 32 bytes.
    lanes = max(TOTAL_LANES, 32 // max(part.itemsize for part in fold.total_types))

    @inline
    def finish_some(totals: int, pitch: int, at: int, count: int, lengths: int, parameter: int, values: int) -> int:
        total = load_totals(fold, totals, pitch, at, lanes)
        results, doubtful = finished(recipe, total, small_to_float(load(lengths, I64, lanes)), parameter)
        store(values + at * result.itemsize, results)
        return 0 if doubtful is None else bitmask(doubtful & lanes_between(0, count - at, lanes))

    def finish(totals: int, pitch: int, count: int, lengths: int, step: int, parameter: int, values: int) -> int:
        """Turn totals into contiguous results. Return nonzero if one of them is doubtful.

        `lengths` has the counts, for a fold that keeps none: a word for each total if `step` is 8, and one vector for
        all if it is 0.
        """
        doubts = 0
        for at in range(0, count, lanes):
            doubts |= finish_some(totals, pitch, at, count, lengths + at * step, parameter, values)
        return doubts

    return finish
