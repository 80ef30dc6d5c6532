"""The checks that a vector operation makes of its own arguments."""

from typing import Any

import numpy as np

from tilefold.core.arguments import as_number
from tilefold.core.elements import element_bits
from tilefold.dtypes import is_float
from tilefold.language.errors import ArgumentError, ConstraintError
from tilefold.language.recorder import Core, vector_core
from tilefold.language.tiles import Tile, own_tile
from tilefold.language.trace import Access


def begin(name: str, **tiles: object) -> Core:
    core = vector_core(name)
    for role, tile in tiles.items():
        own_tile(core, tile, f"{role} of {name}")
    return core


def require_same(name: str, what: str, fix: str, **values: object) -> None:
    if len(set(values.values())) > 1:
        listed = ", ".join(f"{role} {list(v) if isinstance(v, tuple) else v}" for role, v in values.items())
        raise ConstraintError(f"{name} needs one {what}, but has {listed}", fix)


def require_one_type(name: str, **tiles: Tile) -> None:
    require_same(name, "element type", "convert with pl.cast", **{role: tile.dtype for role, tile in tiles.items()})


def require_float(name: str, tile: Tile) -> None:
    if not is_float(tile.dtype.numpy):
        raise ConstraintError(f"{name} is not defined for {tile.dtype}", "pl.cast to a float type first")


def shaped(name: str, role: str, tile: Tile, *allowed: tuple[int, ...]) -> Access:
    access = tile._access()
    if access is None or access.shape not in allowed:
        options = " or ".join(str(list(shape)) for shape in dict.fromkeys(allowed))
        raise ConstraintError(
            f"{role} of {name} has valid shape {list(tile.valid_shape)}, but must have {options}",
            "call pl.set_validshape on each tile of the operation",
        )
    return access


def scalar_bits(value: object, tile: Tile) -> int:
    try:
        return element_bits(as_number(value, "the scalar"), tile.dtype.numpy, "the scalar")
    except (TypeError, ValueError) as error:
        raise ArgumentError(str(error), f"pass a number that a {tile.dtype} tile can hold") from None


def without_scalars(**sources: Any) -> dict[str, Tile]:
    """The sources that must be tiles. `begin` checks that they are."""
    return {role: source for role, source in sources.items() if not np.isscalar(source)}


def broadcast_pair(
    name: str, src0: Tile, src1: Tile | float, shape: tuple[int, int]
) -> tuple[tuple[Access, ...], int | None]:
    """The tiles to read, and the bits of `src1` if it is a scalar."""
    first, (rows, columns) = shaped(name, "src0", src0, shape), shape
    if isinstance(src1, Tile):
        return (first, shaped(name, "src1", src1, shape, (1, columns), (rows, 1), (1, 1))), None
    return (first,), scalar_bits(src1, src0)


def axis_number(name: str, axis: object, fix: str) -> int:
    if not isinstance(axis, int | np.integer) or isinstance(axis, bool) or not -2 <= axis < 2:
        raise ArgumentError(f"the axis of {name} is {axis!r}", fix)
    return int(axis) % 2
