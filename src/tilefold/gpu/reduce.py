"""Plan a reduction: one pass over the elements, then rounds that join the splits. Cuts depend on the layout alone."""

import math

import torch
import triton.language as tl

from tilefold.core.methods import GpuFold
from tilefold.dtypes import F64, DType, is_float
from tilefold.gpu import launching
from tilefold.gpu.kernels import folds, reducing
from tilefold.gpu.launching import as_group, bits_of, kind_of, power_of_two
from tilefold.sizes import ceil_div

TILE = 4096  # elements that a program reads in one step
_ENOUGH_PROGRAMS = 2048
_FEWEST_STEPS, _MOST_STEPS = 4, 256  # 256 additions and the trees that follow lose under 2**-44 of the magnitudes' sum
_MOST_JOINED = 512  # see `folds.collapse`
_SHORTEST_RUN = 64

_TERMS = {"plain": folds.PLAIN, "magnitude": folds.MAGNITUDE, "square": folds.SQUARE}
_ENDINGS = {"convert": folds.CONVERT, "mean": folds.DIVIDE, "root": folds.ROOT}
_EXTREMES = {"largest": folds.LARGEST, "smallest": folds.SMALLEST}


def _fold_and_parts(wanted: GpuFold, source: DType, result: DType) -> tuple[tl.constexpr, int]:
    is_square = wanted.term == "square"
    match wanted.fold:
        case "count":
            return folds.COUNT, 0
        case "largest" | "smallest":
            return _EXTREMES[wanted.fold], 1
        case "product":
            return folds.PRODUCT, 2 if is_float(source) else 3
        case "sum" if source == F64:
            return folds.CAREFUL_SUM, 3 if is_square else 2
        case "sum":
            has_wide_squares = is_square and source.itemsize == 8 and (is_float(result) or wanted.ending == "root")
            return (folds.FLOAT_SUM, 1) if is_float(source) or has_wide_squares else (folds.INTEGER_SUM, 3)
    raise ValueError(f"the GPU engine has no fold named {wanted.fold!r}")


def _recipe(wanted: GpuFold, source: DType, result: DType, wraps: bool) -> dict[str, int]:
    fold, parts = _fold_and_parts(wanted, source, result)
    ending = folds.WRAP if wraps and wanted.fold not in _EXTREMES else _ENDINGS[wanted.ending]
    names = {"FOLD": fold.value, "TERM": _TERMS[wanted.term].value, "ENDING": ending.value, "PARTS": parts}
    return names | {"SOURCE": kind_of(source), "KIND": kind_of(result)}


def _tile(results: int, run: int, across: bool, elements: int, most_columns: int) -> tuple[int, int]:
    """The axis that runs along memory gets the long side."""
    rows = min(power_of_two(results), 128) if across else 1
    columns = min(power_of_two(run), elements // rows, most_columns)
    return min(power_of_two(results), elements // columns), columns


def reduce(
    x: torch.Tensor,
    where: torch.Tensor | None,
    out: torch.Tensor,
    axes: tuple[int, ...],
    wanted: GpuFold,
    types: tuple[DType, DType],
    wraps: bool,
    skips_nan: bool,
    initial: int | None,
) -> None:
    """`out` has every axis of `x`, the reduced ones with length 1. `types` are those of both; `initial` is bits."""
    strides, others = (
        [launching.strides_of(t, x.ndim) for t in (x, where, out)],
        [a for a in range(x.ndim) if a not in axes],
    )
    kept, reduced = launching.merged_axes(x.shape, others, strides), launching.merged_axes(x.shape, axes, strides[:2])
    cut = next(
        (i + 1 for i in range(len(reduced)) if math.prod(a[0] for a in reduced[: i + 1]) >= _SHORTEST_RUN), len(reduced)
    )
    results, run, runs = (math.prod(axis[0] for axis in group) for group in (kept, reduced[:cut], reduced[cut:]))
    recipe, kept_group = _recipe(wanted, *types, wraps), as_group(kept, 3)
    across = bool(kept and reduced and 0 < kept[0][1] < (reduced[0][1] or math.inf))
    elements = TILE // 2 if x.element_size() == 8 or wanted.fold == "product" else TILE
    rows, columns = _tile(results, run, across, elements, _MOST_JOINED if wanted.fold == "product" else TILE)
    tiles, steps = ceil_div(results, rows), ceil_div(run, columns) * runs
    # Each split's states must be much less to write than its elements are to read.
    fewest = max(_FEWEST_STEPS, 256 // columns)
    steps_per_split = min(max(ceil_div(steps * tiles, _ENOUGH_PROGRAMS), fewest), _MOST_STEPS)
    splits = ceil_div(steps, steps_per_split)
    halves = None if initial is None else _halves(initial)

    def new_states(count: int) -> torch.Tensor | None:
        return None if count == 1 else x.new_empty((recipe["PARTS"] + 1, count, results), dtype=torch.int64)

    states = new_states(splits)
    needs_counts = wanted.ending == "mean" or wanted.fold in _EXTREMES
    is_counted = wanted.fold == "count" or (needs_counts and (skips_nan or where is not None))
    launching.launch(
        reducing.fold_elements,
        tiles * splits,
        x.device,
        *(
            bits_of(x),
            bits_of(where),
            bits_of(out),
            states,
            kept_group,
            as_group(reduced[:cut], 2),
            as_group(reduced[cut:], 2),
        ),
        *(results, run, runs, splits, steps_per_split, halves),
        **recipe,
        SKIPNA=skips_nan,
        COUNTS=is_counted,
        WIDE=launching.is_wide(x, where, out),
        ROWS=rows,
        COLUMNS=columns,
        num_warps=max(1, min(8, rows * columns // 256)),
    )
    while states is not None:
        rows, columns = _tile(results, splits, False, 1024, _MOST_JOINED)
        earlier, earlier_splits, splits = states, splits, ceil_div(splits, columns)
        states = new_states(splits)
        launching.launch(
            reducing.fold_states,
            ceil_div(results, rows) * splits,
            x.device,
            *(earlier, bits_of(out), states, kept_group, results, earlier_splits, splits, halves),
            **recipe,
            ELEMENT=getattr(tl, f"int{8 * x.element_size()}"),
            ROWS=rows,
            COLUMNS=columns,
        )


def _halves(bits: int) -> tuple[int, int]:
    """Two signed 32-bit numbers, with `bits` equal to `high * 2**32 + low` modulo 2**64."""
    low = (bits + (1 << 31)) % (1 << 32) - (1 << 31)
    return (((bits - low) >> 32) + (1 << 31)) % (1 << 32) - (1 << 31), low
