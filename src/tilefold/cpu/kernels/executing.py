"""Run one task of a flat program."""

from tilefold.cpu.compiler.markers import driver, helper, record_at
from tilefold.cpu.program import (
    COPY,
    IMMEDIATE,
    INSTRUCTION_BYTES,
    JOB,
    LOCAL,
    LOCAL_START,
    MATRIX,
    Instruction,
    Place,
    ProgramPlan,
)
from tilefold.cpu.simd.scalars import address_of, call, copy_bytes, get, put

instruction_at = record_at(Instruction)


@helper
def resolve(place: Place, addresses: int, scratch: int) -> int:
    if place.array == IMMEDIATE:
        return address_of(place) + 8
    return place.offset + (scratch + LOCAL_START if place.array == LOCAL else get(addresses, place.array))


@driver
def run_task(plan: ProgramPlan, arrays: int, task: int, scratch: int) -> int:
    addresses, operands = get(arrays, 0), scratch + LOCAL_START - 64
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
