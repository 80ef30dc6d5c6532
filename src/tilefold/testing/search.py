"""Look for orders that explain a dump's results, at a bounded cost."""

import math
from collections import Counter

import numpy as np

from tilefold.dtypes import Array, is_float
from tilefold.modes import ReduceMode
from tilefold.testing import integers, orders, uneven
from tilefold.testing.windows import FloatJudge, Reduction, Slices

# All three count elements, once for each order that is run on them.
_PROBE = 1 << 14
_MOST_FOR_ONE_SLICE = 250_000_000
_MOST_ONCE_DIFFERENT = 30_000_000


class Search:
    """The usual orders run on every slice. The others are tried on a few unexplained slices at a time."""

    def __init__(self, reduction: Reduction, axes: tuple[int, ...], chain: int | None) -> None:
        self._reduction, self._length = reduction, math.prod(reduction.sizes)
        is_mean, has_integer_output = reduction.mode == ReduceMode.MEAN, not is_float(reduction.output)
        self._usual, others = orders.plausible(reduction.sizes, axes, chain, is_mean, has_integer_output)
        self._untried = others[: max(8, _MOST_FOR_ONE_SLICE // self._length)]
        self._useful: list[orders.Order] = []
        self._chain, self._wasted, self._has_tried_long_blocks = chain, 0, False
        self.explained_by: Counter[str] = Counter()
        self.was_cut_short = False

    def explain(self, slices: Slices, passes: Array) -> tuple[Array, Array]:
        """Which results pass or are explained, and the widest noise of a usual order."""
        explained, reach = passes.copy(), np.zeros(len(passes))
        if not is_float(self._reduction.accumulator):
            for name, found in integers.explanations(self._reduction, slices):
                self.explained_by[name] += int((found | passes).sum())
                explained |= found
            return explained, reach
        judge = FloatJudge(self._reduction, slices)
        for order in self._usual:
            found, noise = judge.explains(order)
            found |= passes & ~np.isfinite(slices.true)  # every order passes on a NaN or an infinity
            self.explained_by[order.name] += int(found.sum())
            explained, reach = explained | found, np.maximum(reach, noise)
        pending = self._left_by(self._useful, slices, np.flatnonzero(~explained))
        pending = self._left_by_a_long_block(slices, pending)
        explained[:] = True
        explained[self._left_by_all(slices, pending)] = False
        return explained, reach

    def _left_by(self, candidates: list[orders.Order], slices: Slices, pending: Array) -> Array:
        judge = None
        for order in candidates:
            if not pending.size:
                break
            judge = judge or FloatJudge(self._reduction, slices.taken(pending))
            if not judge.may_explain(order):
                continue
            found, _ = judge.explains(order)
            if found.any():
                self.explained_by[order.name] += int(found.sum())
                pending, judge = pending[~found], None
        return pending

    def _left_by_a_long_block(self, slices: Slices, pending: Array) -> Array:
        if not pending.size or self._has_tried_long_blocks:
            return pending
        self._has_tried_long_blocks = True
        if (size := uneven.long_block(self._reduction, slices, pending, self._chain)) is None:
            return pending
        self._useful.append(orders.in_blocks(size))
        return self._left_by(self._useful[-1:], slices, pending)

    def _left_by_all(self, slices: Slices, pending: Array) -> Array:
        count, hopeless = max(1, _PROBE // self._length), []
        while pending.size and self._wasted < _MOST_ONCE_DIFFERENT:
            left, pending = self._left_by(self._untried, slices, pending[:count]), pending[count:]
            found = [order for order in self._untried if order.name in self.explained_by]
            self._untried = [order for order in self._untried if order.name not in self.explained_by]
            self._useful += found
            pending = self._left_by(found, slices, pending)
            if left.size:
                hopeless.append(left)
                self._wasted += max(self._length, _PROBE) * max(len(self._untried), 1)
        self.was_cut_short |= bool(pending.size)
        return np.concatenate([pending, *hopeless])
