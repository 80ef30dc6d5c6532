"""The instructions of a flat program, and the kernel that runs them."""

from collections.abc import Callable
from typing import NamedTuple

from tilefold.cpu.compiler.markers import driver, helper, record_at
from tilefold.cpu.runtime.scratch import program_regions
from tilefold.cpu.simd.scalars import address_of, call, copy_bytes, get, put

LOCAL_BYTES = 256 << 10

_scratch = program_regions()
JOB_ARRAYS = _scratch.take(64)
LOCAL_START = _scratch.take(LOCAL_BYTES)  # a task's local memory
SPARE_VALUES, SPARE_INDICES = (_scratch.take(LOCAL_BYTES) - LOCAL_START for _ in range(2))  # as offsets in it

LOCAL, IMMEDIATE = -1, -2  # in place of an array's number
COPY, LINES, MATRIX, JOB = range(4)


class Place(NamedTuple):
    """Where a matrix starts, and the bytes between its rows."""

    array: int  # its number, LOCAL, or IMMEDIATE for an element whose bits are in `offset`
    offset: int
    pitch: int


NOWHERE = Place(LOCAL, 0, 0)


class Instruction(NamedTuple):
    kind: int
    kernel: int
    rows: int  # JOB: its number of tasks
    columns: int  # JOB: its plan
    out: Place
    a: Place
    b: Place = NOWHERE  # JOB: the second result
    b_rows: int = 0  # COPY: the bytes between elements of `out`
    b_columns: int = 0  # COPY and MATRIX: those of `a`
    fill: int = 0  # a kernel that spreads one element of `b` along the line
    c: Place = NOWHERE  # MATRIX: a third source


INSTRUCTION_BYTES = 8 * (len(Instruction._fields) + 4 * (len(Place._fields) - 1))

# (the instruction, then the addresses of its out, a, b and c)
MatrixKernel = Callable[[Instruction, int, int, int, int], None]


class ProgramPlan(NamedTuple):
    instructions: int
    starts: int  # a table of each task's first byte in them


instruction_at = record_at(Instruction)


@helper
def resolve(place: Place, addresses: int, scratch: int) -> int:
    if place.array == IMMEDIATE:
        return address_of(place) + 8
    return place.offset + (scratch + LOCAL_START if place.array == LOCAL else get(addresses, place.array))


@driver
def run_task(plan: ProgramPlan, arrays: int, task: int, scratch: int) -> int:
    addresses, operands = get(arrays, 0), scratch + JOB_ARRAYS
    for offset in range(get(plan.starts, task), get(plan.starts, task + 1), INSTRUCTION_BYTES):
        do = instruction_at(plan.instructions + offset)
        out, a, b = (
            resolve(do.out, addresses, scratch),
            resolve(do.a, addresses, scratch),
            resolve(do.b, addresses, scratch),
        )
        if do.kind == JOB:
            put(operands, 0, a)
            put(operands, 1, out)
            put(operands, 2, b)
            for job_task in range(do.rows):
                call(do.kernel, do.columns, operands, job_task, scratch)
            continue
        if do.kind == MATRIX:
            call(do.kernel, do, out, a, b, resolve(do.c, addresses, scratch))
            continue
        for row in range(do.rows):
            if do.kind == COPY and do.kernel:
                call(do.kernel, out, do.b_rows, a, do.b_columns, do.columns)
            elif do.kind == COPY:
                copy_bytes(out, a, do.columns)
            else:
                if do.fill and (row == 0 or do.b.pitch):
                    call(do.fill, scratch, b, do.columns)
                call(do.kernel, out, a, scratch if do.fill else b, do.b_columns if row < do.b_rows else 0, do.columns)
            out, a, b = out + do.out.pitch, a + do.a.pitch, b + do.b.pitch
    return 0
