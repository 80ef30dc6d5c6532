"""Find the counts and statistics of one array in a file, in bounded memory."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

import tilefold
from tilefold.cli import steps, streaming
from tilefold.cli.formats.stored import Stored
from tilefold.cli.source import InputFiles
from tilefold.core.blocks import Block, blocks
from tilefold.core.call import request_for
from tilefold.cpu.elementwise.patterns import count_patterns
from tilefold.dtypes import F64, I64, Array, unsigned
from tilefold.stats import STATISTICS

_QUANTILES = 0.5, 0.01, 0.99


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
    innermost_first = sorted(range(len(array.shape)), reverse=array.order == "C")
    return blocks(array.shape, innermost_first, steps.BLOCK_BYTES // array.dtype.itemsize) if array.size else []


def _parts(array: Stored, advance: Callable[[], None]) -> Iterator[Array]:
    for block in blocks_of(array):
        yield np.atleast_1d(array[block])
        advance()


def _quantile(values: Array, ends: Array, q: float) -> float:
    """`values` ascend, and `ends` has the number of elements up to and including each."""
    place = q * (int(ends[-1]) - 1)
    lower, upper = values[np.searchsorted(ends, [math.floor(place), math.ceil(place)], side="right")]
    return float(lower + (upper - lower) * (place % 1))


def _with_statistics(counted: Summary, values: Array, counts: Array) -> Summary:
    """Describe finite values that ascend, each with the number of times that it occurs."""
    ends = np.cumsum(counts)
    total = int(ends[-1])
    # Values of 16 bits times their counts are exact, so the sum is rounded only once however much of it cancels.
    mean = math.fsum((values * counts).tolist()) / total
    squares = np.square(values - mean)
    variance = float((squares * counts).sum()) / total
    kurtosis = float((np.square(squares / variance) * counts).sum()) / total - 3 if variance else math.nan
    least, greatest = float(values[0]), float(values[-1])
    median, p01, p99 = (_quantile(values, ends, q) for q in _QUANTILES)
    return counted._replace(
        min=least,
        max=greatest,
        absmax=max(abs(least), abs(greatest)),
        mean=mean,
        std=math.sqrt(variance),
        kurtosis=kurtosis,
        median=median,
        p01=p01,
        p99=p99,
    )


def _of_narrow_type(array: Stored, advance: Callable[[], None]) -> Summary:
    """One pass counts each bit pattern, and those counts hold every answer."""
    itemsize = array.dtype.itemsize
    of_every_pattern = sum(map(count_patterns, _parts(array, advance)), np.zeros(1 << 8 * itemsize, I64))
    patterns = np.flatnonzero(of_every_pattern)
    counts = of_every_pattern[patterns]
    values = patterns.astype(unsigned(itemsize)).view(array.dtype).astype(F64)
    counted = Summary(*(int(counts[kind].sum()) for kind in (np.isnan(values), np.isinf(values), values == 0)))
    finite = np.flatnonzero(np.isfinite(values))
    ascending = finite[np.argsort(values[finite])]
    return _with_statistics(counted, values[ascending], counts[ascending]) if len(finite) else counted


def _without_infinities(array: Stored) -> Stored:
    finite = copy.copy(array)
    finite.decode_with(lambda part: np.where(np.isinf(part), part.dtype.type(np.nan), part))
    return finite


def _of_wide_type(array: Stored, advance: Callable[[], None]) -> Summary:
    nan = inf = zeros = 0
    for part in _parts(array, advance):
        nan += part.size - int(tilefold.count(part))
        zeros += int(np.count_nonzero(part == 0))
        if tilefold.absmax(part, skipna=True) == math.inf:
            inf += int(np.count_nonzero(np.isinf(part)))
    if nan + inf == math.prod(array.shape):
        return Summary(nan, inf, zeros)
    source = InputFiles([_without_infinities(array) if inf else array])

    def compute(name: str, **options: object) -> Array:
        return streaming.compute(source, request_for(STATISTICS[name], None, dtype=F64, **options))[0]

    names = "min", "max", "mean", "std", "kurtosis"
    least, greatest, mean, std, kurtosis = (float(compute(name, skipna=True)) for name in names)
    median, p01, p99 = compute("nanquantile", q=_QUANTILES).tolist()
    absmax = max(abs(least), abs(greatest))
    return Summary(nan, inf, zeros, least, greatest, absmax, mean, std, kurtosis, median, p01, p99)


def summary_of(array: Stored, advance: Callable[[], None]) -> Summary:
    """`advance` is called once for each of the array's blocks."""
    with np.errstate(invalid="ignore"):  # A signalling NaN is data like any other.
        return _of_narrow_type(array, advance) if array.dtype.itemsize <= 2 else _of_wide_type(array, advance)
