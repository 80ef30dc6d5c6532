"""Turn flat numbers into addresses, and move elements between strided runs."""

from collections.abc import Callable
from functools import cache

from tilefold.cpu.layout import Cuts, Walk
from tilefold.cpu.simd.bridge import helper, inline
from tilefold.cpu.simd.memory import load, store
from tilefold.cpu.simd.scalars import get, put
from tilefold.cpu.simd.vector import Vec, shuffle, swap_bytes
from tilefold.dtypes import unsigned


@helper
def locate(walk: Walk, number: int) -> int:
    if number < walk.run:
        return walk.start + number * walk.step
    row = number // walk.run
    offset = walk.start + number % walk.run * walk.step + row % walk.rows * walk.row_step
    rest = row // walk.rows
    for axis in range(walk.depth):
        size = get(walk.outer, 2 * axis)
        offset += rest % size * get(walk.outer, 2 * axis + 1)
        rest //= size
    return offset


@helper
def tabulate(walk: Walk, base: int, first: int, count: int, table: int) -> None:
    """Write the addresses of `count` numbers from `first` on. It divides once per plane, not once per run."""
    run, step, row_step = walk.run, walk.step, walk.row_step
    done = 0
    while done < count:
        column = (first + done) % run
        row_start = base + locate(walk, first + done - column)
        plane_end = min(count, done - column + (walk.rows - (first + done) // run % walk.rows) * run)
        while done < plane_end:
            length = min(run - column, plane_end - done)
            for i in range(length):
                put(table, done + i, row_start + (column + i) * step)
            done += length
            column = 0
            row_start += row_step


@helper
def piece(cuts: Cuts, number: int) -> tuple[int, int]:
    """The start and length of a piece."""
    within = number % cuts.per_span
    start = within * cuts.width
    return number // cuts.per_span * cuts.span + start, cuts.span - start if within == cuts.per_span - 1 else cuts.width


def load_native(address: int, itemsize: int, lanes: int, swapped: bool) -> Vec:
    bits = load(address, unsigned(itemsize), lanes)
    return swap_bytes(bits) if swapped and itemsize > 1 else bits


@cache
def element_mover(itemsize: int, swapped: bool) -> Callable[[int, int], None]:
    @inline
    def move(target: int, origin: int) -> None:
        store(target, load_native(origin, itemsize, 0, swapped))

    return move


@cache
def run_copier(itemsize: int, swapped: bool) -> Callable[[int, int, int, int], None]:
    """Gathers a strided run into contiguous memory."""
    lanes = 32 // itemsize
    move = element_mover(itemsize, swapped)

    @inline
    def forwards(target: int, origin: int) -> None:
        store(target, load_native(origin, itemsize, lanes, swapped))

    @inline
    def backwards(target: int, origin: int) -> None:
        bits = load_native(origin - (lanes - 1) * itemsize, itemsize, lanes, swapped)
        store(target, shuffle(bits, range(lanes)[::-1]))

    @inline
    def alternate(target: int, origin: int) -> None:
        store(target, shuffle(load_native(origin, itemsize, 2 * lanes, swapped), range(0, 2 * lanes, 2)))

    @helper
    def copy_run(target: int, origin: int, step: int, count: int) -> None:
        done = 0
        if step == itemsize:
            while done + lanes <= count:
                forwards(target + done * itemsize, origin + done * itemsize)
                done += lanes
        elif step == -itemsize:
            while done + lanes <= count:
                backwards(target + done * itemsize, origin - done * itemsize)
                done += lanes
        elif step == 2 * itemsize:
            while done + lanes < count:  # a load takes in the gap after its last element, so another must follow
                alternate(target + done * itemsize, origin + 2 * done * itemsize)
                done += lanes
        while done < count:
            move(target + done * itemsize, origin + done * step)
            done += 1

    return copy_run
