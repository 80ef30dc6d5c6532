"""The weighted mean."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from tilefold.cpu.access.masks import bits_from, line_of_bits
from tilefold.cpu.compiler.markers import inline
from tilefold.cpu.fold import endings
from tilefold.cpu.fold.base import HIDDEN_WEIGHT, State
from tilefold.cpu.fold.endings import Recipe
from tilefold.cpu.fold.recipes import Need
from tilefold.cpu.fold.sums import FloatSum
from tilefold.cpu.simd.floats import as_float, load_elements
from tilefold.cpu.simd.memory import store
from tilefold.cpu.simd.numbers import Real
from tilefold.cpu.simd.scalars import get
from tilefold.cpu.simd.vector import Vec, mask_of, where
from tilefold.dtypes import F64, I64, DType

_RESCALING = 2.0**560


def stager(dtype: DType, masked: bool) -> Callable[[int, int, int, int, int], None]:
    @inline
    def stage_some(address: int, bits: int, at: int, target: int) -> None:
        weights = as_float(load_elements(address + at * dtype.itemsize, dtype, 8), dtype).astype(F64)
        words = where(weights == weights, weights, math.nan).view(I64)
        store(target + 8 * at, where(mask_of(bits_from(bits, at, 8), 8), words, HIDDEN_WEIGHT) if masked else words)

    def stage(panel: int, lines: int, count: int, bits: int, target: int) -> None:
        """Turn a staged panel of weights into float64, line after line."""
        for line in range(lines):
            address, own_bits = get(panel, line), line_of_bits(bits, line, count)
            for at in range(0, count, 8):
                stage_some(address, own_bits, at, target + 8 * line * count)

    return stage


@dataclass(frozen=True)
class WeightedSum(FloatSum):
    """Sums the products and the weights. The careful form also sums both with each factor scaled down, and up."""

    careful: bool = False

    takes_weights = True

    @property
    def bins(self) -> int:
        return 6 if self.careful else 2

    def step_with(self, partial: State, raw: Vec, extra: Vec) -> State:
        x = as_float(raw, self.dtype).astype(F64)
        is_used = (extra.view(I64) != HIDDEN_WEIGHT) & (extra != 0)
        is_used = is_used & (x == x) if self.skipna else is_used
        x, weight = where(is_used, x, 0), where(is_used, extra, 0)
        terms = [x * weight, weight]
        for scale in (1 / _RESCALING, _RESCALING) if self.careful else ():
            # A tiny weight may be scaled to 0, which would turn an infinite element's product into NaN.
            product = where(abs(x) < math.inf, (x * scale) * (weight * scale), terms[0])
            terms += product, weight * scale
        return self.combine(partial, tuple(terms))

    def value(self, total: State) -> Real:
        products, weights, *others = self.sums(total)
        plain = where(weights != 0, products / weights, math.nan)
        if not self.careful:
            return Real(plain)
        scale = products.like(1)
        for factor, is_better in (
            (_RESCALING, ~(abs(products) < math.inf)),
            (1 / _RESCALING, (abs(products) < 2.0**-900) & (abs(others[2]) < 2.0**250)),
        ):
            products, scale = (
                where(is_better, others[2 * (factor < 1)], products),
                where(is_better, scale * factor, scale),
            )
        for factor, is_better in ((_RESCALING, ~(abs(weights) < 2.0**500)), (1 / _RESCALING, abs(weights) < 2.0**-500)):
            weights = where(is_better, others[1 + 2 * (factor < 1)], weights)
            scale = where(is_better, scale * factor**-0.5, scale)
        is_doubtful = self._is_doubtful(total)
        return Real(where(is_doubtful & (weights != 0), products / weights, plain), where(is_doubtful, scale, 1))

    def _is_doubtful(self, total: State) -> Vec:
        products, weights, *_ = map(abs, self.sums(total))
        return ~((products < math.inf) & (weights < math.inf)) | ((products < 2.0**-900) & (weights != 0))

    def doubtful(self, total: State) -> Vec | None:
        return None if self.careful else self._is_doubtful(total)


def recipe(need: Need) -> Recipe:
    return Recipe(WeightedSum(need.source, "plain", need.skips_nan, careful=need.careful), endings.convert, need.result)
