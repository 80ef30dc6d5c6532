"""Operations that put values into a tile without computing on another's."""

from __future__ import annotations

from tilefold.language.operands import axis_number, begin, require_one_type, scalar_bits, shaped
from tilefold.language.shared_docs import documented
from tilefold.language.tiles import Tile


@documented
def fill(out: Tile, value: float) -> None:
    """Set a tile's valid region to one value.

    Parameters
    ----------
    {out}
    value : number
        It is rounded to a float tile's type, and must fit an integer one.

    Examples
    --------
    {kernel}
    ...         pl.fill(b, 100)
    ...         pl.add(b, b, a)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[101.0, 104.0], [116.0, 109.0]]
    """
    core = begin("fill", out=out)
    if result := out._access():
        core.record("fill", "fill", (result,), (), scalar_bits(value, out))


@documented
def arange(out: Tile, start: float, axis: int) -> None:
    """Number a tile's rows or columns.

    Parameters
    ----------
    {out}
    start : number
        The value of the first row or column. Each later one has 1 more.
    axis : int
        0 numbers the rows, and 1 numbers the columns.

    Examples
    --------
    {kernel}
    ...         pl.arange(b, 100, axis=1)
    ...         pl.add(b, b, a)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[101.0, 105.0], [116.0, 110.0]]
    """
    core = begin("arange", out=out)
    axis = axis_number("arange", axis, "use 0 to number the rows, or 1 to number the columns")
    if result := out._access():
        core.record("arange", "arange", (result,), (), (axis, scalar_bits(start, out)))


@documented
def copy(out: Tile, src: Tile) -> None:
    """Copy a tile's valid region, bit for bit.

    Parameters
    ----------
    {out, src}

    Examples
    --------
    {kernel}
    ...         pl.copy(b, a)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[1.0, 4.0], [16.0, 9.0]]
    """
    core = begin("copy", out=out, src=src)
    require_one_type("copy", out=out, src=src)
    if result := out._access():
        core.record("copy", "copy", (result,), (shaped("copy", "src", src, result.shape),), None)


@documented
def transpose(out: Tile, src: Tile) -> None:
    """Copy a tile's valid region with its rows as columns. This cannot work in place.

    Parameters
    ----------
    {out, src}

    Examples
    --------
    {kernel}
    ...         pl.transpose(b, a)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[1.0, 16.0], [4.0, 9.0]]
    """
    core = begin("transpose", out=out, src=src)
    require_one_type("transpose", out=out, src=src)
    if result := out._access():
        core.record("transpose", "transpose", (result,), (shaped("transpose", "src", src, result.shape[::-1]),), None)
