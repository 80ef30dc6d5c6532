"""What is found out about one array in a file, and the blocks in which it is read."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tilefold.cli.formats.stored import Stored
from tilefold.core.blocks import Block, blocks
from tilefold.dtypes import Array

BLOCK_BYTES = 64 << 20
QUANTILES = 0.5, 0.01, 0.99


class Summary(NamedTuple):
    """Three counts, and then statistics of the finite elements. One that is undefined is NaN."""

    nan: int
    inf: int
    zeros: int
    min: float = math.nan
    max: float = math.nan
    absmax: float = math.nan
    mean: float = math.nan
    std: float = math.nan
    kurtosis: float = math.nan
    median: float = math.nan
    p01: float = math.nan
    p99: float = math.nan


def blocks_of(array: Stored) -> list[Block]:
    """Cut an array into pieces that each lie together in its file."""
    return blocks(array.shape, array.innermost_first, BLOCK_BYTES // array.dtype.itemsize) if array.size else []


def parts_of(array: Stored, advance: Callable[[], None]) -> Iterator[Array]:
    for block in blocks_of(array):
        yield np.atleast_1d(array[block])
        advance()
