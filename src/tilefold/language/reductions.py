"""Operations that turn a tile into one row or one column."""

from __future__ import annotations

from tilefold.backends.array.folding import result_of_nothing
from tilefold.core.call import request_for, resolve
from tilefold.dtypes import F64, integer_range, is_float
from tilefold.language.errors import ArgumentError, ConstraintError
from tilefold.language.operands import axis_number, begin, scalar_bits, shaped
from tilefold.language.shared_docs import documented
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


@documented
def reduce(out: Tile, src: Tile, mode: ReduceMode | int | str, axis: int, skipna: bool = False) -> None:
    """Reduce a tile to one row or one column, as `tilefold.reduce` does.

    Parameters
    ----------
    out : Tile
        Receives the result, which is converted once to its type.
    {src}
    mode : ReduceMode, int or str
        The reduction, such as "sum".
    {axis}
    skipna : bool, default False
        Whether to ignore NaN.

    Examples
    --------
    {kernel}
    ...         pl.set_validshape(b, [2, 1])
    ...         pl.reduce(b, a, "sum", axis=1)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[5.0, 0.0], [25.0, 0.0]]
    """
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


@documented
def nanmedian_dim(values: Tile, indices: Tile, src: Tile, axis: int) -> None:
    """Find the lower median of each row or column, as `tilefold.nanmedian_dim` does.

    Parameters
    ----------
    values : Tile
        Receives the medians, in its own type.
    {indices, src, axis}

    Examples
    --------
    {kernel}
    {index_tile}
    ...         pl.nanmedian_dim(b, where, a, axis=1)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[1.0, 0.0], [9.0, 0.0]]
    """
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


@documented
def argmax(indices: Tile, src: Tile, axis: int, skipna: bool = False) -> None:
    """Find where the first largest element of each row or column is.

    Parameters
    ----------
    {indices, src, axis, skipna_of_positions}

    Examples
    --------
    {kernel}
    {index_tile}
    ...         pl.argmax(where, a, axis=1)
    ...         pl.cast(b, where)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[1.0, 0.0], [0.0, 0.0]]
    """
    _find_extreme("argmax", indices, src, axis, skipna)


@documented
def argmin(indices: Tile, src: Tile, axis: int, skipna: bool = False) -> None:
    """Find where the first smallest element of each row or column is.

    Parameters
    ----------
    {indices, src, axis, skipna_of_positions}

    Examples
    --------
    {kernel}
    {index_tile}
    ...         pl.argmin(where, a, axis=1)
    ...         pl.cast(b, where)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[0.0, 0.0], [1.0, 0.0]]
    """
    _find_extreme("argmin", indices, src, axis, skipna)
