"""Compare two arrays of one shape, a block at a time, and say where they differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any, NamedTuple

import numpy as np

from tilefold.core.blocks import Block, blocks
from tilefold.dtypes import F64, Array, DType, is_float, supported
from tilefold.testing.errors import Errors, measure, unit_type

WORST_SHOWN = 5
_BLOCK_ELEMENTS = 1 << 18


class Tolerance(NamedTuple):
    """An element passes if it meets `ulps`, or `atol` plus `rtol` of the expected value."""

    ulps: float | None = None
    rtol: float | None = None
    atol: float | None = None
    equal_nan: bool = True

    @property
    def is_given(self) -> bool:
        return self[:3] != (None, None, None)

    def or_exact(self) -> "Tolerance":
        """Returns the tolerance that was given, or else none at all in place of the default ulp."""
        return self if self.is_given else self._replace(ulps=0)

    def settled(self, unit: DType) -> "Tolerance":
        for name, value in zip(self._fields, self[:3], strict=False):
            if value is not None and not 0 <= value < math.inf:
                raise ValueError(f"{name} is {value}; it must be a finite number, 0 or more")
        return self if self.is_given else self._replace(ulps=int(is_float(unit)))


class Verdict(IntEnum):
    """Each value is the command's exit status."""

    EQUAL = 0
    DIFFERENT = 1
    INCONCLUSIVE = 3


class Doubt(Enum):
    """A reason why a result that is not surely wrong is not surely right either."""

    LARGE_LOSS = "large_loss"
    STORED_PARTIALS = "stored_partials"
    HIDDEN_ELEMENT = "hidden_element"
    LEANING = "leaning"
    BLURRED = "blurred"


class Judgement(NamedTuple):
    """What an accumulator's rounding accounts for. The arrays have the result's shape."""

    accumulator: DType
    orders: dict[str, int]  # how many elements each was seen to explain
    was_cut_short: bool  # whether the search for orders stopped once the verdict was certain
    explained: Array
    doubts: dict[Doubt, Array]  # the explained results that each one touches
    reproduced_by: str | None  # an order that gives every bit, if one was looked for and found
    noise: Array  # the absolute error that the usual orders reach


class Position(NamedTuple):
    at: tuple[int, ...]
    actual: float
    expected: float
    ulps: float
    absolute: float
    relative: float
    excess: float  # the error over what is allowed


@dataclass
class Comparison:
    shape: tuple[int, ...]
    unit: DType
    tolerance: Tolerance
    tile: tuple[int, ...] | None
    different: int = 0
    unmatched: int = 0  # of those, the ones with a NaN or an infinity
    largest: tuple[float, ...] = (0.0, 0.0, 0.0)  # finite errors: ulps, absolute and relative
    worst: list[Position] = field(default_factory=list)
    first: tuple[int, ...] | None = None
    bad_tiles: Array | None = None
    notes: list[str] = field(default_factory=list)
    judgement: Judgement | None = None
    doubts: dict[Doubt, Array] = field(default_factory=dict)

    @property
    def doubted(self) -> Array:
        """Marks the results that any doubt touches. With no doubt, it is a lone False."""
        return np.asarray(np.logical_or.reduce(list(self.doubts.values())))

    @property
    def inconclusive(self) -> int:
        return int(np.count_nonzero(self.doubted))

    @property
    def verdict(self) -> Verdict:
        return Verdict.DIFFERENT if self.different else Verdict.INCONCLUSIVE if self.inconclusive else Verdict.EQUAL

    @property
    def first_bad_tile(self) -> tuple[int, ...] | None:
        if self.bad_tiles is None or not self.different:
            return None
        return tuple(map(int, np.unravel_index(self.bad_tiles.argmax(), self.bad_tiles.shape)))


def excess_of(errors: Errors, expected: Array, tolerance: Tolerance, allowance: Array | None = None) -> Array:
    """Each error over the most that is allowed, so that above 1 it fails."""
    with np.errstate(all="ignore"):
        share = errors.ulps / (tolerance.ulps or 0)
        if tolerance.rtol or tolerance.atol:
            allowed = (tolerance.atol or 0) + (tolerance.rtol or 0) * abs(expected.astype(F64))
            share = np.fmin(share, errors.absolute / allowed)
        if allowance is not None:  # it adds to the tolerance
            share = errors.absolute / (errors.absolute / share + np.nan_to_num(allowance, nan=0, posinf=math.inf))
        return np.where(errors.ulps == 0, 0, np.where(np.isinf(errors.ulps) | np.isnan(share), math.inf, share))


def _judged_excess(errors: Errors, expected: Array, tolerance: Tolerance, judgement: Judgement, block: Block) -> Array:
    """The judgement decides on which side of 1 an excess lies, and the noise how far."""
    excess = excess_of(errors, expected, tolerance, judgement.noise[block].reshape(-1))
    return np.where(judgement.explained[block].reshape(-1), np.minimum(excess, 1), np.maximum(excess, 1.001))


def _full_tile(tile: Sequence[int] | None, shape: tuple[int, ...]) -> tuple[int, ...] | None:
    if tile is not None and (not 0 < len(tile) <= len(shape) or min(tile) < 1):
        raise ValueError(f"tile {tuple(tile)} must have sizes of 1 or more, for the last axes of shape {shape}")
    return None if tile is None else (1,) * (len(shape) - len(tile)) + tuple(min(size, 1 << 62) for size in tile)


def _number(value: Any) -> Any:
    return float(value) if is_float(value.dtype) else int(value)


def _note_faults(result: Comparison, block: Block, a: Array, e: Array, errors: Errors, excess: Array) -> None:
    bad = np.flatnonzero(excess > 1)
    if not bad.size:
        return
    places = [
        at + cut.start
        for at, cut in zip(np.unravel_index(bad, [c.stop - c.start for c in block] or 1), block, strict=False)
    ]
    result.different += bad.size
    result.unmatched += int(np.count_nonzero(np.isinf(errors.ulps[bad])))
    if result.first is None:
        result.first = tuple(int(axis[0]) for axis in places)
    if result.bad_tiles is not None and result.tile:
        result.bad_tiles[tuple(axis // size for axis, size in zip(places, result.tile, strict=True))] = True
    for rank in np.lexsort((-errors.ulps[bad], -excess[bad]))[:WORST_SHOWN]:
        i, at = bad[rank], tuple(int(axis[rank]) for axis in places)
        result.worst.append(Position(at, _number(a[i]), _number(e[i]), *(float(x[i]) for x in (*errors, excess))))
    result.worst = sorted(result.worst, key=lambda position: (-position.excess, -position.ulps))[:WORST_SHOWN]


def compare(
    actual: Any,
    expected: Any,
    tolerance: Tolerance,
    tile: Sequence[int] | None = None,
    judgement: Judgement | None = None,
    observe: Any = None,
) -> Comparison:
    """What `judgement` explains passes too. `observe` gets each block's start and excesses."""
    shape, types = actual.shape, (supported(actual.dtype, "actual"), supported(expected.dtype, "expected"))
    result = Comparison(shape, unit_type(*types), tolerance.settled(types[0]), _full_tile(tile, shape))
    result.judgement = judgement
    if result.tile:
        result.bad_tiles = np.zeros([-(-size // step) for size, step in zip(shape, result.tile, strict=True)], bool)
    done = 0
    for block in blocks(shape, range(len(shape))[::-1], _BLOCK_ELEMENTS):
        a, e = (np.asarray(x[block], dtype).reshape(-1) for x, dtype in zip((actual, expected), types, strict=True))
        errors = measure(a, e, tolerance.equal_nan)
        if judgement is None:
            excess = excess_of(errors, e, result.tolerance)
        else:
            excess = _judged_excess(errors, e, result.tolerance, judgement, block)
        finite = (float(np.max(x, initial=0, where=np.isfinite(x))) for x in errors)
        result.largest = tuple(map(max, result.largest, finite))
        _note_faults(result, block, a, e, errors, excess)
        if observe:
            observe(done, excess)
        done += a.size
    return result
