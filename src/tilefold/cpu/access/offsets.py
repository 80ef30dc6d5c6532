"""Turn flat numbers into addresses."""

from tilefold.cpu.access.layout import Cuts, Walk
from tilefold.cpu.compiler.markers import helper, inline
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.scalars import get, put
from tilefold.cpu.simd.vector import Vec, constant
from tilefold.dtypes import I64

TABULATED_TOGETHER = 4


@inline
def evenly_spaced(first: int, step: int) -> Vec:
    return constant(range(TABULATED_TOGETHER), I64) * step + first


@inline
def put_and_advance(address: int, values: Vec, step: int) -> Vec:
    store(address, values)
    return values + step * TABULATED_TOGETHER


@helper
def locate(walk: Walk, number: int) -> int:
    if walk.table:
        return get(walk.table, number)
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
    """Write the addresses of `count` numbers from `first` on, and up to three more words."""
    run, step, row_step = walk.run, walk.step, walk.row_step
    done = 0
    while walk.table and done < count:
        put(table, done, base + get(walk.table, first + done))
        done += 1
    while done < count:
        column = (first + done) % run
        row_start = base + locate(walk, first + done - column)
        plane_end = min(count, done - column + (walk.rows - (first + done) // run % walk.rows) * run)
        while done < plane_end:
            length = min(run - column, plane_end - done)
            addresses = evenly_spaced(row_start + column * step, step)
            for i in range(done, done + length, TABULATED_TOGETHER):
                addresses = put_and_advance(table + 8 * i, addresses, step)
            done += length
            column = 0
            row_start += row_step


@helper
def piece(cuts: Cuts, number: int) -> tuple[int, int]:
    """The start and length of a piece."""
    within = number % cuts.per_span
    start = within * cuts.width
    return number // cuts.per_span * cuts.span + start, cuts.span - start if within == cuts.per_span - 1 else cuts.width
