"""Plan medians, quantiles and ranks. The method follows from the slices' length and number, and the count of q."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tilefold.dtypes import DType
from tilefold.gpu.kernels import bisection, networks, radix, sorting, targets
from tilefold.gpu.launching import Known, Launch, Step, Tensors, Word, scratch, word
from tilefold.gpu.layouts import (
    TensorStrides,
    allows_vectors,
    as_group,
    fastest_of_tile,
    kind_of,
    lies_across,
    merged_axes,
    power_of_two,
    size_of,
)
from tilefold.modes import PLOTTING_POSITIONS, QuantileMethod
from tilefold.sizes import ceil_div, round_up
from tilefold.stats.common import float64_bits

LONGEST_SHORT = 32
REGISTER_BYTES = 64 << 10  # of keys that one program holds
BLOCK = 4096  # elements that a program of a search reads in one step
LONGEST_ALONE = 32  # blocks; a longer pass takes more time than a launch does
_ENOUGH_ALONE, _ENOUGH_PROGRAMS = 256, 1024
_KEYS_OF_A_WARP = 1024  # more would spill; within one warp, a step of bisection needs no barrier
_SECTOR, _BURST = 32, 64  # bytes that the caches and the memory move at once
LONGEST_SORTED_IN_REGISTERS = 4096
# The counts of q from which one sort takes fewer instructions than that many bisections or searches.
_MANY_IN_REGISTERS, _MANY_BISECTED, _MANY_SEARCHED = 7, 17, 9


class Targets(NamedTuple):
    """A method and its q; or one rank; or with neither, `ranks` for each slice, in "table"."""

    source: DType
    result: DType
    method: QuantileMethod | None = None
    q: Sequence[float] = ()
    rank: int | None = None
    ranks: int = 1
    stride: int = 0  # between the results of one slice
    skipna: bool = False
    fill: int | None = None  # bits

    @property
    def per_slice(self) -> int:
        return len(self.q) or self.ranks

    @property
    def rule(self) -> int:
        if self.method is None:
            return int((targets.GIVEN_RANKS if self.rank is None else targets.ONE_RANK).value)
        return int(getattr(targets, "PLOTTED" if self.method in PLOTTING_POSITIONS else self.method.name).value)

    @property
    def as_argument(self) -> tuple[int | None, ...]:
        alpha, beta = PLOTTING_POSITIONS.get(self.method, (0, 0))  # type: ignore[arg-type]
        one = float64_bits(self.q[0]) if self.q else self.rank or 0
        return (
            self.per_slice,
            self.stride,
            *map(word, (one, float64_bits(alpha), float64_bits(1 - alpha - beta), self.fill)),
        )


class _Planner:
    def __init__(self, layout: TensorStrides, axes: Sequence[int], wanted: Targets) -> None:
        self.layout, self.wanted = layout._replace(results=(layout.results[0], layout.results[-1])), wanted
        self.kept, self.reduced = self.layout.kept(axes), merged_axes(layout.shape, axes, (layout.x, layout.where))
        self.slices, self.length = size_of(self.kept), size_of(self.reduced)
        self.across, self.itemsize = lies_across(self.kept, self.reduced), wanted.source.itemsize

    def groups(self, is_tiled: bool = True, in_vectors: bool = False) -> tuple[object, ...]:
        return (
            as_group(self.kept, 4, is_tiled and self.across, in_vectors),
            as_group(self.reduced, 2, is_tiled and not self.across, in_vectors),
            (
                Known(self.slices) if in_vectors and self.across else self.slices,
                Known(self.length) if in_vectors and not self.across else self.length,
            ),
        )

    def launch(
        self, kernel: Any, programs: int, scratch: Sequence[str], groups: Sequence[object], *numbers: int, **others: Any
    ) -> Launch:
        wanted = self.wanted
        return Launch(
            kernel,
            programs,
            ("x", "where", "values", "indices", "table", *scratch),
            *(*groups, wanted.as_argument, *numbers),
            SOURCE=kind_of(wanted.source),
            KIND=kind_of(wanted.result),
            RULE=wanted.rule,
            SKIPNA=wanted.skipna,
            WIDE=self.layout.is_wide,
            **others,
        )

    def by_network(self) -> list[Step]:
        programs, columns = ceil_div(self.slices, 128), max(8, power_of_two(self.length))
        return [self.launch(networks.select_by_network, programs, (), self.groups(False), ROWS=128, COLUMNS=columns)]

    def tile_of_whole_slices(self) -> dict[str, int] | None:
        """If they fit in registers. Slices that lie across must be enough to use whole sectors."""
        columns, key_size = max(64, power_of_two(self.length)), max(4, self.itemsize)
        of_a_warp = _KEYS_OF_A_WARP * 4 // key_size
        side_by_side = min(_SECTOR // key_size, power_of_two(self.slices))
        rows = max(side_by_side, of_a_warp // columns) if self.across else max(1, of_a_warp // 2 // columns)
        if rows * columns * key_size > REGISTER_BYTES:
            return None
        return {"ROWS": rows, "COLUMNS": columns, "warps": max(1, rows * columns // of_a_warp)}

    def tile_of_blocks(self) -> dict[str, int]:
        elements = BLOCK * 4 // max(4, self.itemsize)
        rows = 1 if not self.across else 4 if self.slices <= 8 else min(32, _BURST // self.itemsize)
        return {"ROWS": rows, "COLUMNS": max(1, elements // rows), "warps": 8}

    def by_bisection(self, tile: dict[str, int]) -> list[Step]:
        programs, fastest = ceil_div(self.slices, tile["ROWS"]), fastest_of_tile(self.across, False)
        return [self.launch(bisection.select_by_bisection, programs, (), self.groups(), FASTEST=fastest, **tile)]

    def by_search(self) -> list[Step]:
        """Only these kernels wait for memory, and so are worth compiling a second time for vectors."""
        fastest, others = (self.kept, self.reduced) if self.across else (self.reduced, self.kept)
        in_vectors = self.layout.is_aligned and allows_vectors(fastest, others)
        tile: dict[str, Any] = {**self.tile_of_blocks(), "FASTEST": fastest_of_tile(self.across, in_vectors)}
        groups, count = self.groups(True, in_vectors), self.wanted.per_slice
        programs, blocks = ceil_div(self.slices, tile["ROWS"]) * count, ceil_div(self.length, tile["COLUMNS"])
        if programs >= _ENOUGH_ALONE or blocks <= LONGEST_ALONE:
            return [self.launch(radix.search_alone, programs, (), groups, **tile)]
        each = max(ceil_div(blocks * programs, _ENOUGH_PROGRAMS), ceil_div(blocks, radix.MOST_SPLITS.value))
        splits, passes, searches = (
            ceil_div(blocks, each),
            8 * self.itemsize // radix.DIGIT_BITS.value,
            self.slices * count,
        )
        both, last = ("tallies", "findings"), (each * tile["COLUMNS"], passes, splits)
        return [
            scratch(
                "tallies", (searches, passes + 1, radix.DIGITS.value), 8 if self.layout.is_wide else 4, zeroed=True
            ),
            scratch("findings", (searches, splits, 2)),
            *(self.launch(radix.tally, programs * splits, both[:1], groups, each, n, **tile) for n in range(passes)),
            self.launch(radix.survey, programs * splits, both, groups, each, passes, splits, **tile),
            self.launch(
                radix.conclude, searches, both, self.groups(False), *last, FASTEST=1, ROWS=1, COLUMNS=BLOCK // 4
            ),
        ]

    def by_sorting(self, whole: dict[str, int] | None) -> list[Step]:
        """In registers, given a tile of `whole` slices."""
        tile = whole or self.tile_of_blocks()
        threads = min(tile["COLUMNS"], 32 * tile["warps"] // (tile["ROWS"] if self.across else 1))  # along a row
        write = Launch(
            sorting.write_keys,
            ceil_div(self.slices, tile["ROWS"]) * ceil_div(self.length, tile["COLUMNS"]),
            ("x", "where", "keys", "counts"),
            *self.groups(),
            SOURCE=kind_of(self.wanted.source),
            STAGES=tile["COLUMNS"].bit_length() - 1 if whole else 0,
            SPREAD=threads.bit_length() - 1,
            FASTEST=fastest_of_tile(self.across, False),
            WIDE=self.layout.is_wide,
            **tile,
        )
        programs = ceil_div(self.slices, 128) * self.wanted.per_slice
        return [
            scratch("keys", (self.slices, self.length), self.itemsize),
            scratch("counts", (self.slices, 2), 4, zeroed=True),
            write,
            *[_sort_keys] * (whole is None),
            self.launch(sorting.pick_sorted, programs, ("keys", "counts"), self.groups(False), ROWS=128),
        ]

    def steps(self) -> list[Step]:
        if self.length <= LONGEST_SHORT:
            return self.by_network()
        whole, quantiles = self.tile_of_whole_slices(), len(self.wanted.q)
        if whole and self.length <= LONGEST_SORTED_IN_REGISTERS and quantiles >= _MANY_IN_REGISTERS:
            return self.by_sorting(whole)
        if quantiles >= (_MANY_BISECTED if whole else _MANY_SEARCHED) and self.length < 2**31:  # torch.sort's limit
            return self.by_sorting(None)
        return self.by_bisection(whole) if whole else self.by_search()


def _sort_keys(tensors: Tensors) -> None:
    tensors["keys"] = tensors["keys"].sort().values


def _table_of(q: Sequence[float]) -> list[Step]:
    size = sorting.WORDS.value
    words = [Word(float64_bits(one)) for one in q] + [Word(0)] * (round_up(len(q), size) - len(q))
    firsts = range(0, len(words), size)
    writes = [Launch(sorting.write_words, 1, ["table"], n, tuple(words[n : n + size]), warps=1) for n in firsts]
    return [scratch("table", (len(words),)), *writes]


def plan(layout: TensorStrides, axes: Sequence[int], wanted: Targets) -> list[Step]:
    """From "x" and "where" to "values", "indices" or both."""
    return (_table_of(wanted.q) if len(wanted.q) > 1 else []) + _Planner(layout, axes, wanted).steps()
