"""Shorter forms of the conformance checks that take longest in Triton's interpreter.

The interpreter spends its time on each block of the input. A stand-in takes the same kernels as its check, and still
spans several blocks. A GPU runs the checks themselves, and so does `make stress`.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import conformance
import tilefold


def mean_of_a_constant(length):
    x = np.full((length, 2), 287.3, "f4")
    conformance.right_answer(lambda: tilefold.mean(x, axis=0), x[0])


class StandIn(NamedTuple):
    check: Callable[[], None]
    sizes: dict[str, int]  # constants of the selection's planner


STAND_INS = {
    "right answer 7": StandIn(partial(mean_of_a_constant, 10_000), {}),
    "missing_values 20001": StandIn(partial(conformance.missing_values, 2101), {}),
    "ranks i1 33000 C 1": StandIn(partial(conformance.ranks, "i1", 2100, "C", 1), {"LONGEST_ALONE": 2}),
    "ranks u1 20001 Fortran 2": StandIn(partial(conformance.ranks, "u1", 4501, "Fortran", 2), {"REGISTER_BYTES": 64}),
}
