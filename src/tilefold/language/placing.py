"""Operations that put values into a tile without computing on another's."""

from tilefold.language.operands import axis_number, begin, require_one_type, scalar_bits, shaped
from tilefold.language.tiles import Tile


def fill(out: Tile, value: float) -> None:
    """Set the valid region to one value."""
    core = begin("fill", out=out)
    if result := out._access():
        core.record("fill", "fill", (result,), (), scalar_bits(value, out))


def arange(out: Tile, start: float, axis: int) -> None:
    """`start` plus each element's row number (axis 0) or column number (axis 1)."""
    core = begin("arange", out=out)
    axis = axis_number("arange", axis, "use 0 to number the rows, or 1 to number the columns")
    if result := out._access():
        core.record("arange", "arange", (result,), (), (axis, scalar_bits(start, out)))


def copy(out: Tile, src: Tile) -> None:
    """The valid region, bit for bit."""
    core = begin("copy", out=out, src=src)
    require_one_type("copy", out=out, src=src)
    if result := out._access():
        core.record("copy", "copy", (result,), (shaped("copy", "src", src, result.shape),), None)


def transpose(out: Tile, src: Tile) -> None:
    """The valid region with its rows as columns, bit for bit."""
    core = begin("transpose", out=out, src=src)
    require_one_type("transpose", out=out, src=src)
    if result := out._access():
        core.record("transpose", "transpose", (result,), (shaped("transpose", "src", src, result.shape[::-1]),), None)
