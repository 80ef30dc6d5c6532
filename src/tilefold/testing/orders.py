"""The orders in which a device may plausibly combine the elements of a slice."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

PAIRS = 2
RUNNING = 1 << 62  # a fan-in that takes everything in one chain
WIDE = RUNNING + 1  # likewise, but in float32, and then rounded once


class Order(NamedTuple):
    """Each block is summed in interleaved lanes. Then its lanes are folded, and then the blocks' totals.

    A fold adds groups of `fan-in` values, each in a chain, until one value is left.
    """

    name: str
    block: int = RUNNING
    lanes: int = 1  # with 1, the block's elements are folded directly
    inner_fan_in: int = RUNNING
    outer_fan_in: int = RUNNING
    is_backward: bool = False
    axes: tuple[int, ...] = ()  # if given, these reduced axes are summed one after another
    stores_each_axis: bool = False  # in the output's type
    truncates: bool = False  # when it stores an integer
    scales_first: bool = False  # a mean that divides the elements, not the total
    folds_halves: bool = False  # its pairs are half a row apart, not neighbours

    def chains(self, sizes: tuple[int, ...]) -> list[int]:
        """The additions in each chain that an element passes through."""
        if self.axes:
            return [chain for size in sizes for chain in _chains_of_fold(size, self.inner_fan_in)]
        length = math.prod(sizes)
        block = min(self.block, length)
        in_lane, folded = (-(-block // self.lanes), min(self.lanes, block)) if self.lanes > 1 else (1, block)
        inner = _chains_of_fold(folded, self.inner_fan_in)
        return [in_lane - 1, *inner, *_chains_of_fold(-(-length // block), self.outer_fan_in)]


def _chains_of_fold(count: int, fan_in: int) -> Iterator[int]:
    while count > 1:
        yield min(count, fan_in) - 1
        count = -(-count // fan_in)


def _lanes(count: int) -> Order:
    return Order(f"{count} lanes", lanes=count)


def in_blocks(size: int) -> Order:
    return Order(f"blocks of {size}", block=size)


def _cores(count: int, length: int, lanes: int = 1) -> Order:
    return Order(f"{count} cores" + f" of {lanes} lanes" * (lanes > 1), block=-(-length // count), lanes=lanes)


def _in_pairs(order: Order) -> Order:
    inner = PAIRS if order.lanes > 1 else RUNNING
    return order._replace(name=f"{order.name}, then pairs", inner_fan_in=inner, outer_fan_in=PAIRS)


def _paired_blocks(size: int) -> Order:
    return Order(f"pairs in blocks of {size}", block=size, inner_fan_in=PAIRS)


def axis_sequences(count: int) -> list[tuple[int, ...]]:
    """Every sequence of a few axes; of many, only the two directions."""
    forward = tuple(range(count))
    return list(itertools.permutations(forward)) if count <= 3 else [forward, forward[::-1]]


def _axis_by_axis(numbers: tuple[int, ...], stores: bool) -> Iterator[Order]:
    for axes in axis_sequences(len(numbers)):
        steps = "axis " + " then ".join(str(numbers[axis]) for axis in axes) + ", each rounded to the output" * stores
        for name, fan_in in (("running sums", RUNNING), ("pairs", PAIRS)):
            yield Order(f"{name} over {steps}", inner_fan_in=fan_in, axes=axes, stores_each_axis=stores)


def _usual(sizes: tuple[int, ...], numbers: tuple[int, ...], chain: int | None) -> Iterator[Order]:
    length = math.prod(sizes)
    yield Order("pairs", inner_fan_in=PAIRS)
    yield Order("running sum")
    yield Order("running sum, backward", is_backward=True)
    yield from (_lanes(count) for count in (8, 64) if count < length)
    if length > 256:
        yield in_blocks(256)
    if length > 4:
        yield _cores(4, length)
    if chain and 1 < chain < length:  # the noisiest orders that the limit leaves
        share = -(-length // chain)
        yield from (_paired_blocks(share), _in_pairs(_lanes(share)), _in_pairs(in_blocks(chain)))
        yield Order(f"nested blocks of {chain}", inner_fan_in=chain)
    if len(sizes) > 1:
        forward = tuple(range(len(sizes)))
        yield from (order for order in _axis_by_axis(numbers, True) if order.axes in (forward, forward[::-1]))


def _ladder(most: int, per_doubling: int) -> list[int]:
    steps = range(per_doubling, int(per_doubling * math.log2(max(most, 1))) + 1)
    return sorted({round(2 ** (step / per_doubling)) for step in steps})


def _unusual(sizes: tuple[int, ...], numbers: tuple[int, ...]) -> Iterator[Order]:
    """The likeliest come first, since a very long slice has time for only a few."""
    length = math.prod(sizes)
    if len(sizes) > 1:
        yield from (*_axis_by_axis(numbers, True), *_axis_by_axis(numbers, False))
    yield from map(_lanes, (2, 3, 4, 16, 32, 48, 128, 5, 6, 7, 256, 1024))
    yield from (_cores(count, length) for count in (2, 3, 8, 32))
    yield from map(in_blocks, (2, 4, 16, 64, 1024, 4096, *_ladder(length, 1)))
    counts = sorted({*range(2, 65), *_ladder(min(length // 2, 4096), 8), 96, 100, 192})
    for count in counts:
        yield from (_lanes(count), _cores(count, length), in_blocks(count))
    yield from map(in_blocks, _ladder(length // 2, 8))
    for count in _ladder(length // 2, 2):
        yield from (_in_pairs(_lanes(count)), _in_pairs(in_blocks(count)), _paired_blocks(count))
        yield Order(f"nested blocks of {count}", inner_fan_in=count)
    for cores, lanes in itertools.product((2, 3, 4, 5, 6, 8, 12, 16, 24, 32), (2, 3, 4, 8, 16, 32, 64)):
        yield _cores(cores, length, lanes)
    for count in (2, 3, 4, 8, 16):
        for order in (_lanes(count), _cores(count, length)):
            yield order._replace(name=f"{order.name}, backward", is_backward=True)


def _vector_forms(length: int) -> Iterator[Order]:
    """Yields the usual ways of vector units, whose noise is like that of other orders but whose bits are their own."""
    yield Order("halves", inner_fan_in=PAIRS, folds_halves=True)
    widths = [2**power for power in range(2, 9)]
    blocks = [in_blocks(2**power) for power in range(3, 14) if 2**power < length]
    blocks += [_cores(count, length) for count in (2, 4, 8, 16, 32) if count < length]
    for outer in (Order("one block"), *blocks):
        for lanes in (1, *(width for width in widths if width < min(outer.block, length))):
            name = outer.name if lanes == 1 else f"{outer.name} in {lanes} lanes"
            order = outer._replace(name=name, lanes=lanes)
            paired = order._replace(name=f"{name}, folded in pairs", inner_fan_in=PAIRS)
            halved = paired._replace(name=f"{name}, folded in halves", folds_halves=True)
            wide = order._replace(name=f"{name}, folded in float32", inner_fan_in=WIDE)
            yield from (order, paired, halved, wide)
            if outer.block < length:
                yield from (tree._replace(name=f"{tree.name} twice", outer_fan_in=PAIRS) for tree in (paired, halved))
                yield wide._replace(name=f"{wide.name} twice", outer_fan_in=WIDE)


def plausible(
    sizes: tuple[int, ...],
    numbers: tuple[int, ...],
    chain: int | None,
    is_mean: bool,
    has_integer_output: bool,
    for_their_bits: bool = False,
) -> tuple[list[Order], list[Order]]:
    """The usual orders for reduced axes of these sizes and numbers, and the others. No `chain` rules out pairs."""
    length, seen = math.prod(sizes), set()

    def kept(orders: Iterable[Order]) -> Iterator[Order]:
        for order in orders:
            form = order._replace(name="", block=min(order.block, length))
            fits = chain is None or max(order.chains(sizes)) <= max(chain, 1)
            if fits and form not in seen and order.lanes < max(form.block, 2):
                seen.add(form)
                yield order

    def scaled(order: Order) -> Order:
        return order._replace(name=f"{order.name}, of divided elements", scales_first=True)

    usual = list(kept(_usual(sizes, numbers, chain)))
    others = list(kept(_unusual(sizes, numbers)))
    if for_their_bits:
        in_turns = itertools.zip_longest(others, kept(_vector_forms(length)))
        others = [order for pair in in_turns for order in pair if order]
    if has_integer_output:
        storing = [order for order in (*usual, *others) if order.stores_each_axis]
        others[:0] = [order._replace(name=f"{order.name} toward zero", truncates=True) for order in storing]
    if is_mean:
        others = [*map(scaled, usual), *(form for order in others for form in (order, scaled(order)))]
    return usual, others
