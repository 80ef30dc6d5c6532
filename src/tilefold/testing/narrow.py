"""Look harder at a dump from a 16-bit accumulator or in a 16-bit type, where rounding can hide real faults.

Nearness proves little there. A dump is trusted if its errors are too small and too even to be a fault's, or if one
order gives it bit for bit.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from tilefold.dtypes import F64, Array, DType, is_float
from tilefold.modes import ReduceMode
from tilefold.testing import orders
from tilefold.testing.comparison import Doubt
from tilefold.testing.errors import ulp_at
from tilefold.testing.windows import FloatJudge, Reduction, Slices, terms_of

_SHARE_OF_AN_ELEMENT = 0.5  # an error of this size could be a dropped element
_LEANING_DEVIATIONS = 3.5
_CHANCE_OF_A_FLUKE = 1 / 8  # that one of the orders tried matches a dump that it did not make
_FEWEST_RARE_ORDERS = 12
_MOST_WITNESSES = 16
_WITNESS_ELEMENTS = 1 << 13
_MOST_ELEMENTS_TRIED = 100_000_000  # over all orders


def _is_narrow(dtype: DType) -> bool:
    return is_float(dtype) and dtype.itemsize <= 2


def _effect_of_an_element(slices: Slices, mode: ReduceMode) -> Array:
    """Returns how far each result moves if a typical element is dropped. A geometric mean resists outliers."""
    terms = abs(terms_of(slices.elements.astype(F64), mode))
    if mode == ReduceMode.PROD:
        terms = abs(np.log(terms))
    counts = np.isfinite(terms) & (terms > 0)
    typical = np.exp(np.log(np.where(counts, terms, 1)).sum(axis=0) / np.maximum(counts.sum(axis=0), 1))
    if mode == ReduceMode.PROD:
        return np.asarray(typical * abs(slices.true))
    if mode == ReduceMode.L2NORM:
        return np.asarray(typical / (2 * slices.true))
    return np.asarray(typical / slices.present if mode == ReduceMode.MEAN else typical)


class Scrutiny:
    """Gathers the errors that only an order's noise explains. Where both types are wider, it has no doubts."""

    def __init__(self, reduction: Reduction) -> None:
        self._reduction = reduction
        self._adds_in_16_bits = _is_narrow(reduction.accumulator)
        self._applies = self._adds_in_16_bits or (is_float(reduction.accumulator) and _is_narrow(reduction.output))
        count = reduction.results if self._applies else 0
        self._ulps = np.zeros(count)  # each error, with its sign
        self._signs = np.zeros(count)  # of the true results
        self._may_hide_an_element = np.zeros(count, bool)

    def note(self, part: slice, slices: Slices, needs_an_order: Array) -> None:
        if not self._applies or not needs_an_order.any():
            return
        output = self._reduction.output
        ulp = np.maximum(ulp_at(slices.true, output), ulp_at(slices.true, self._reduction.accumulator))
        ulps = (slices.actual.astype(F64) - slices.true) / ulp
        self._ulps[part] = np.where(needs_an_order & (slices.loss > 0) & np.isfinite(ulps), ulps, 0)
        self._signs[part] = np.sign(np.nan_to_num(slices.true))
        if not self._adds_in_16_bits:
            return
        # A fault that is smaller than an ulp shows as a whole ulp or not at all, so storing excuses no part of it.
        errors = abs(slices.actual.astype(F64) - slices.true) - slices.tolerated
        effect = _effect_of_an_element(slices, self._reduction.mode)
        self._may_hide_an_element[part] = (self._ulps[part] != 0) & (errors > _SHARE_OF_AN_ELEMENT * effect)

    def doubts(self) -> dict[Doubt, Array]:
        if self._may_hide_an_element.any():
            return {Doubt.HIDDEN_ELEMENT: self._may_hide_an_element}
        _, distinct = np.unique(self._ulps, return_index=True)  # equal rows err alike, and count once
        upward = np.sign(self._ulps[distinct])
        outward = upward * self._signs[distinct]
        by_chance = _LEANING_DEVIATIONS * math.sqrt(np.count_nonzero(upward))
        if max(abs(upward.sum()), abs(outward.sum())) > by_chance:
            return {Doubt.LEANING: self._ulps != 0}
        return {}

    def reproducing_order(
        self, axes: tuple[int, ...], chain: int | None, batches: Callable[[], Iterator[tuple[slice, Slices]]]
    ) -> str | None:
        """Names an order that gives the whole dump bit for bit. Each is first tried on the worst few slices."""
        reduction = self._reduction
        count = min(max(_WITNESS_ELEMENTS // math.prod(reduction.sizes), 1), _MOST_WITNESSES)
        is_witness = np.zeros(reduction.results, bool)
        is_witness[np.argsort(abs(self._ulps))[-count:]] = True
        found = [slices.taken(np.flatnonzero(is_witness[part])) for part, slices in batches()]
        witnesses = Slices(*(np.concatenate(arrays, axis=-1) for arrays in zip(*found, strict=True)))
        judge = FloatJudge(reduction, witnesses)
        for order in self._candidates(axes, chain)[: max(_MOST_ELEMENTS_TRIED // witnesses.elements.size, 8)]:
            everywhere = (FloatJudge(reduction, slices).is_reproduced_by(order) for _, slices in batches())
            if judge.is_reproduced_by(order) and all(everywhere):
                return order.name
        return None

    def _candidates(self, axes: tuple[int, ...], chain: int | None) -> list[orders.Order]:
        """Among many orders, one would match a few small errors by chance. So rare orders need more to go on."""
        reduction = self._reduction
        is_mean = reduction.mode == ReduceMode.MEAN
        usual, others = orders.plausible(reduction.sizes, axes, chain, is_mean, False, for_their_bits=True)
        bits_of_evidence = float(np.log2(1 + 2 * abs(self._ulps)).sum())
        affordable = int(_CHANCE_OF_A_FLUKE * 2 ** min(bits_of_evidence, 32))
        likeliest = [order for order in others if not order.scales_first][:_FEWEST_RARE_ORDERS]
        return list(dict.fromkeys([*usual, *likeliest, *others[:affordable]]))
