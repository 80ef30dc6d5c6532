"""Operations that turn a tile into one row or one column."""

from tilefold.backends.array.folding import result_of_nothing
from tilefold.core.call import request_for, resolve
from tilefold.dtypes import F64, integer_range, is_float
from tilefold.language.errors import ArgumentError, ConstraintError
from tilefold.language.operands import axis_number, begin, scalar_bits, shaped
from tilefold.language.tiles import Tile
from tilefold.modes import EXTREMES, ReduceMode, as_mode
from tilefold.stats import by_mode


def _reduced(name: str, src: Tile, axis: object) -> tuple[int, tuple[int, ...]]:
    """The axis, and the valid shape of the result."""
    number = axis_number(name, axis, "use 0 to get one row, or 1 to get one column")
    src._access()
    rows, columns = src.valid_shape
    return number, (rows, 1) if number else (1, columns)


def _no_elements(name: str, src: Tile) -> ConstraintError:
    return ConstraintError(f"{name} of valid shape {list(src.valid_shape)} has no result", "skip it for an empty tile")


def _skips_nan(src: Tile, skipna: bool) -> bool:
    return bool(skipna) and is_float(src.dtype.numpy)


def _require_indices(indices: Tile, last: int) -> None:
    if is_float(indices.dtype.numpy) or integer_range(indices.dtype.numpy)[1] < last:
        raise ConstraintError(f"a {indices.dtype} tile cannot hold indices up to {last}", "use DT_INT32 or DT_INT64")


def reduce(out: Tile, src: Tile, mode: ReduceMode | int | str, axis: int, skipna: bool = False) -> None:
    """`tilefold.reduce` of the valid region, as one row (axis 0) or one column (axis 1) of `out`'s type."""
    core = begin("reduce", out=out, src=src)
    try:
        mode = as_mode(mode)
    except ValueError as error:
        raise ArgumentError(str(error), "pass one of those names or numbers") from None
    if out._access() is None:
        return
    axis, shape = _reduced("reduce", src, axis)
    result = shaped("reduce", "out", out, shape)
    if source := src._access():
        core.record("reduce", "reduce", (result,), (source,), (axis, mode, _skips_nan(src, skipna)))
    elif mode in EXTREMES:
        raise _no_elements(mode.name.lower(), src)
    else:
        nothing = result_of_nothing(resolve(request_for(by_mode(mode), None, dtype=out.dtype.numpy), (0,), F64))
        core.record("reduce", "fill", (result,), (), scalar_bits(nothing[()], out))


def nanmedian_dim(values: Tile, indices: Tile, src: Tile, axis: int) -> None:
    """`tilefold.nanmedian_dim` of the valid region, as one row (axis 0) or column (axis 1) of each result's type."""
    name = "nanmedian_dim"
    core = begin(name, values=values, indices=indices, src=src)
    if values._access() is None:
        return
    axis, shape = _reduced(name, src, axis)
    results = shaped(name, "values", values, shape), shaped(name, "indices", indices, shape)
    if (source := src._access()) is None:
        raise _no_elements(name, src)
    _require_indices(indices, source.shape[axis] - 1)
    core.record(name, "median", results, (source,), (axis,))


def _find_extreme(name: str, indices: Tile, src: Tile, axis: int, skipna: bool) -> None:
    core = begin(name, indices=indices, src=src)
    if indices._access() is None:
        return
    axis, shape = _reduced(name, src, axis)
    result, skipna = shaped(name, "indices", indices, shape), _skips_nan(src, skipna)
    if (source := src._access()) is None:
        raise _no_elements(name, src)
    _require_indices(indices, source.shape[axis] - 1)
    if skipna and indices.dtype.numpy.kind == "u":
        raise ConstraintError(
            f"a {indices.dtype} tile cannot hold the -1 that {name} gives where all is NaN", "use DT_INT32 or DT_INT64"
        )
    core.record(name, "extreme", (result,), (source,), (axis, skipna))


def argmax(indices: Tile, src: Tile, axis: int, skipna: bool = False) -> None:
    """Where the first largest element is, or the first NaN. `skipna` passes over NaN, and gives -1 if all is NaN."""
    _find_extreme("argmax", indices, src, axis, skipna)


def argmin(indices: Tile, src: Tile, axis: int, skipna: bool = False) -> None:
    """As `argmax`, for the smallest element."""
    _find_extreme("argmin", indices, src, axis, skipna)
