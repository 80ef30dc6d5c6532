"""Recognise a device that sums one long block and then a shorter rest.

As the block grows from half a slice to all of it, a stalled total takes every value that a dropped part would give.
So nearness proves nothing here, and a size counts only if it reproduces several results bit for bit.
"""

import numpy as np

from tilefold.dtypes import Array
from tilefold.testing.windows import FloatJudge, Reduction, Slices

_FEWEST_WITNESSES = 4
_MOST_WITNESSES = 16
_MOST_ADDITIONS = 20_000_000  # for one witness


def _sizes(length: int, chain: int | None) -> Array:
    """As many as there is time for, the roundest first."""
    longest = length - 1 if chain is None else min(length - 1, chain + 1)
    step = 1 << max(0, length.bit_length() - 17)  # keeps the list itself short
    sizes = np.arange((length // 2 // step + 1) * step, longest + 1, step)
    roundness = np.maximum(np.gcd(sizes, 2**40), np.gcd(sizes, 10**12))
    return sizes[np.argsort(-roundness, kind="stable")][: 4 * _MOST_ADDITIONS // length]


def long_block(reduction: Reduction, slices: Slices, pending: Array, chain: int | None) -> int | None:
    """The size of a first block that gives these results, of which the `pending` ones have no explanation yet."""
    places = np.concatenate([pending, np.arange(len(slices.actual))])
    places = places[np.isfinite(slices.actual[places])]
    _, firsts = np.unique(slices.actual[places].astype(float), return_index=True)
    witnesses = places[np.sort(firsts)][:_MOST_WITNESSES]
    if len(witnesses) < _FEWEST_WITNESSES:
        return None
    sizes = _sizes(len(slices.elements), chain)
    for place in witnesses:
        if sizes.size:
            sizes = sizes[FloatJudge(reduction, slices.taken(place[None])).is_reproduced_by_cuts(sizes)]
    return int(sizes[0]) if sizes.size else None
