"""Plan a reduction: one pass over the elements, then rounds that join the splits. Cuts depend on the layout alone."""

import triton.language as tl

from tilefold.core.call import Call
from tilefold.core.methods import GpuFold
from tilefold.dtypes import F64
from tilefold.gpu import recipes
from tilefold.gpu.kernels import reducing
from tilefold.gpu.launching import UNUSED, Known, Launch, Step, scratch, word
from tilefold.gpu.layouts import (
    TensorStrides,
    allows_vectors,
    as_group,
    c_order_strides,
    fastest_of_tile,
    lies_across,
    merged_axes,
    size_of,
)
from tilefold.sizes import ceil_div

TILE = 4096  # elements that a program reads in one step
_ENOUGH_PROGRAMS = 2048
_FEWEST_STEPS, _MOST_STEPS = 4, 256  # 256 additions and the trees that follow lose under 2**-44 of the magnitudes' sum
_MOST_STEPS_OF_MOMENTS = 32  # see `moments.step`
_MOST_JOINED = 512  # see products.py


def _columns(results: int, run: int, across: bool, elements: int) -> int:
    """Of a tile. The axis that runs along memory gets the long side, and there are few choices, so few kernels."""
    if across:
        is_tall = results >= 64 and (run < 32 or results >= _ENOUGH_PROGRAMS * 64)
        return 4 if is_tall else max(1, elements // (128 if results >= 64 else 8))
    filled = [size for size in (4, 8, 64, 512) if size < elements <= 2 * results * size] + [elements]
    return max([size for size in filled if size <= run], default=filled[0])


def plan(call: Call, layout: TensorStrides, wanted: GpuFold, parameter: int | None, fill: int | None) -> list[Step]:
    """From "x" and "where" to "values". `parameter`, which the ending takes, and `fill` are bits.

    If there is a tensor "overflows", its one word is set where an integer result does not fit.
    """
    positions = [0] * len(layout.shape)
    if wanted.fold.startswith("first"):
        for axis, stride in zip(call.axes, c_order_strides([layout.shape[axis] for axis in call.axes]), strict=True):
            positions[axis] = stride
    kept, reduced = layout.kept(call.axes), merged_axes(layout.shape, call.axes, (layout.x, layout.where, positions))
    elements = TILE // 2 if call.source.itemsize == 8 or wanted.fold in ("product", "moments") else TILE
    results, across = size_of(kept), lies_across(kept, reduced)
    shortest_run = elements // min(results, 64)
    cut = next((n for n in range(1, len(reduced)) if size_of(reduced[:n]) >= shortest_run), len(reduced))
    inner, outer = reduced[:cut], reduced[cut:]
    run, runs = size_of(inner), size_of(outer)
    columns = _columns(results, run, across, elements)
    rows, columns = elements // columns, min(columns, _MOST_JOINED) if wanted.fold == "product" else columns
    fastest, others = (kept, reduced) if across else (inner, [*kept, *outer])
    in_vectors = layout.is_aligned and (rows if across else columns) >= 16 and allows_vectors(fastest, others)

    tiles, steps = ceil_div(results, rows), ceil_div(run, columns) * runs
    fewest = max(_FEWEST_STEPS, 256 // columns)  # a split's states must be much less to write than it has to read
    most = min(_MOST_STEPS, _MOST_STEPS_OF_MOMENTS) if wanted.fold == "moments" else _MOST_STEPS
    steps_per_split = min(max(ceil_div(steps * tiles, _ENOUGH_PROGRAMS), fewest), most)
    needs_counts = wanted.ending == "mean" or wanted.fold not in ("sum", "product") or fill is not None
    is_counted = wanted.fold == "moments" or (needs_counts and (call.skips_nan or layout.has_mask))
    recipe = recipes.constants_for(wanted, call) | {"WIDE": layout.is_wide}
    # The parameter of an extreme is `initial`, which the kernels take in as one more element.
    is_extreme = wanted.fold in ("largest", "smallest")
    words = word(None if is_extreme else parameter), word(parameter if is_extreme else None), word(fill)

    def states(name: str, splits: int) -> list[Step]:
        return [scratch(name, (recipes.parts_of(wanted, call) + 1, splits, results))] * (splits > 1)

    def attempt(is_retry: bool) -> list[Step]:
        splits = ceil_div(steps, steps_per_split)
        launch = Launch(
            reducing.fold_elements,
            tiles * splits,
            ("x", "where", "values", "overflows", "scales", "states 0" if splits > 1 else UNUSED),
            as_group(kept, 3, across, in_vectors),
            as_group(inner, 3, not across, in_vectors),
            as_group(outer, 3, False, in_vectors),
            Known(results) if in_vectors and across else results,
            Known(run) if in_vectors and not across else run,
            *(runs, splits, steps_per_split, words),
            **recipe,
            IS_RETRY=is_retry,
            SKIPNA=call.skips_nan,
            COUNTS=is_counted,
            FASTEST=fastest_of_tile(across, in_vectors),
            ROWS=rows,
            COLUMNS=columns,
            warps=8,
        )
        found: list[Step] = [*states("states 0", splits), launch]
        number, (joined_rows, joined) = 0, (1, _MOST_JOINED) if results < 32 else (32, min(32, _MOST_JOINED))
        while splits > 1:
            earlier, splits, number = splits, ceil_div(splits, joined), number + 1
            launch = Launch(
                reducing.fold_states,
                ceil_div(results, joined_rows) * splits,
                (f"states {number - 1}", "values", "overflows", "scales", f"states {number}" if splits > 1 else UNUSED),
                *(as_group(kept, 3), results, earlier, splits, words),
                **recipe,
                IS_RETRY=is_retry,
                ELEMENT=getattr(tl, f"int{8 * call.source.itemsize}"),
                warps=4,
                ROWS=joined_rows,
                COLUMNS=joined,
            )
            found += [*states(f"states {number}", splits), launch]
        return found

    if wanted.fold == "moments" and call.source == F64:  # its squares may leave the range: see `moments.rescaling`
        return [scratch("scales", (results,)), *attempt(False), *attempt(True)]
    return attempt(False)
