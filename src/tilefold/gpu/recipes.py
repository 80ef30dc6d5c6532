"""Choose the fold, the term and the ending that compute a statistic on a GPU, given the types of a call."""

from types import ModuleType
from typing import NamedTuple

from tilefold.core.call import Call
from tilefold.core.methods import GpuFold
from tilefold.dtypes import F64, is_float
from tilefold.gpu.kernels.folds import (
    careful_sums,
    common,
    counts,
    extremes,
    float_sums,
    integer_sums,
    moments,
    positions,
    products,
)
from tilefold.gpu.layouts import kind_of

_TERMS = {"plain": common.PLAIN, "magnitude": common.MAGNITUDE, "square": common.SQUARE}
_ENDINGS = {"convert": common.CONVERT, "mean": common.DIVIDE, "root": common.ROOT}


class _Fold(NamedTuple):
    module: ModuleType
    parts: int  # how many of the state's three tensors it uses
    is_reversed: bool = False


_FOR_ANY_TYPE = {
    "count": _Fold(counts, 0),
    "largest": _Fold(extremes, 1),
    "smallest": _Fold(extremes, 1, is_reversed=True),
    "first largest": _Fold(positions, 2),
    "first smallest": _Fold(positions, 2, is_reversed=True),
    "moments": _Fold(moments, 3),
}


def _sum(wanted: GpuFold, call: Call) -> _Fold:
    is_square = wanted.term == "square"
    if call.source == F64:
        return _Fold(careful_sums, 3 if is_square else 2)
    # The limbs of an integer sum cannot hold the squares of 64-bit integers, which only a float result could show.
    needs_wide_squares = (
        is_square and call.source.itemsize == 8 and (is_float(call.dtypes[0]) or wanted.ending == "root")
    )
    return _Fold(float_sums, 1) if is_float(call.source) or needs_wide_squares else _Fold(integer_sums, 3)


def _fold(wanted: GpuFold, call: Call) -> _Fold:
    if wanted.fold == "sum":
        return _sum(wanted, call)
    if wanted.fold == "product":
        return _Fold(products, 2 if is_float(call.source) else 3)
    return _FOR_ANY_TYPE[wanted.fold]


def parts_of(wanted: GpuFold, call: Call) -> int:
    """Give the number of words in a state that is kept in memory, apart from its count."""
    return _fold(wanted, call).parts


def constants_for(wanted: GpuFold, call: Call) -> dict[str, object]:
    """Give the constants that tell the kernels of reducing.py their arithmetic."""
    module, parts, is_reversed = _fold(wanted, call)
    whole = getattr(module, "whole", None)
    return {
        "START": module.start,
        "STEP": module.step,
        "COLLAPSE": module.collapse,
        "FINISH": module.finish,
        "WHOLE": whole,
        "TERM": (common.REVERSED if is_reversed else _TERMS[wanted.term]).value,
        "ENDING": (common.LOW_WORD if whole and call.surely_fits else _ENDINGS[wanted.ending]).value,
        "PARTS": parts,
        "SOURCE": kind_of(call.source),
        "KIND": kind_of(call.dtypes[0]),
    }
