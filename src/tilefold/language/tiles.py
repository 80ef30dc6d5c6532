"""What a kernel's code holds: tensors, tiles and groups of tiles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tilefold.dtypes import F32, Array, is_float
from tilefold.language.declarations import RUN_TIME, TileType, check_valid_shape, data_type_of, integers
from tilefold.language.errors import AddressError, ArgumentError, ValidShapeError, user_location
from tilefold.language.machine import ALIGNMENT, BUFFER_BYTES
from tilefold.language.recorder import Core, Launch, current_core
from tilefold.language.shared_docs import documented
from tilefold.language.trace import Access, Buffer


class KernelTensor:
    """An array argument as the kernel sees it. Its elements are reached only by `load` and `store`."""

    def __init__(self, launch: Launch, number: int, name: str, array: Array) -> None:
        self._launch, self._number, self._name = launch, number, name
        self._shape: tuple[int, ...] = array.shape
        self._writeable = array.flags.writeable
        data_type = data_type_of(array.dtype)
        assert data_type is not None, "the kernel's signature has checked it"
        self.dtype = data_type

    @property
    def shape(self) -> tuple[int, ...]:
        self._launch.uses_addition("tensor.shape")
        return self._shape

    def __repr__(self) -> str:
        return f"Tensor({self._name}, shape={list(self._shape)}, dtype={self.dtype})"

    def __getitem__(self, *_: object) -> Any:
        raise ArgumentError(f"tensor {self._name} is indexed directly", "move its data with pl.load and pl.store")

    __setitem__ = __getitem__


class Tile:
    """A buffer in the Unified Buffer, and its valid shape. In debug mode, printing it shows its values."""

    def __init__(self, core: Core, buffer: Buffer, valid: tuple[int, ...]) -> None:
        self._core, self._buffer, self._valid = core, buffer, valid
        self.shape, self.dtype = buffer.shape, buffer.kind

    @property
    def valid_shape(self) -> tuple[int, ...]:
        return self._valid

    @valid_shape.setter
    def valid_shape(self, shape: object) -> None:
        raise ArgumentError("a tile's valid_shape is assigned to", "call pl.set_validshape(tile, [rows, columns])")

    def _has_no_value(self, *_: object) -> Any:
        raise ArgumentError(
            "a tile is used as a Python value, but its data does not exist while the kernel is recorded",
            "compute with operations such as pl.add(out, a, b), and branch only on shapes and scalars",
        )

    __bool__ = __getitem__ = __setitem__ = __lt__ = __le__ = __gt__ = __ge__ = __neg__ = _has_no_value
    __add__ = __sub__ = __mul__ = __truediv__ = __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _has_no_value

    def __eq__(self, other: object) -> bool:
        return self is other if other is None or isinstance(other, Tile) else bool(self._has_no_value())

    __hash__ = object.__hash__

    def _access(self) -> Access | None:
        """The valid region, or None if it is empty."""
        if 0 in self._valid:
            return None
        if RUN_TIME in self._valid:
            raise ValidShapeError(
                f"the valid shape of {self._buffer} is still {list(self._valid)}: it was never set",
                "call pl.set_validshape(tile, [rows, columns]) first, for each buffer of a group",
            )
        return self._buffer.access(*self._valid)

    def __repr__(self) -> str:
        title = f"Tile({self._buffer.address:#x}, {self.dtype}, shape={list(self.shape)}, valid={list(self._valid)})"
        stepper, access = self._core.launch.stepper, self._access() if min(self._valid) > 0 else None
        if stepper is None:
            return f"{title}  # values show with jit(debug=True)"
        if access is None:
            return title
        values = stepper.values(access)
        undefined = access.elements_in(self._core.memory.undefined_in(access))
        shown = values.astype(F32) if is_float(values.dtype) else values
        return f"{title}\n{np.ma.array(shown, mask=undefined) if undefined.any() else shown}"


def own_tile(core: Core, tile: object, role: str) -> Tile:
    if not isinstance(tile, Tile):
        fix = "pass group.current()" if isinstance(tile, TileGroup) else "pass a tile; the order is op(out, sources...)"
        raise ArgumentError(f"{role} must be a tile, not {type(tile).__name__}", fix)
    if tile._core is not core:
        raise ArgumentError(f"{role} is a tile of another core or launch", "make tiles inside the kernel, on each core")
    return tile


class TileGroup:
    """Buffers of one type that a kernel takes turns on."""

    def __init__(self, tiles: list[Tile]) -> None:
        self._tiles, self._turn = tiles, 0

    def __repr__(self) -> str:
        return f"TileGroup(buffer {self._turn} of {len(self._tiles)}: {self.current()})"

    def current(self) -> Tile:
        return self._tiles[self._turn]

    def next(self) -> Tile:
        """Advance, wrapping round, and return the new current buffer."""
        current_core("next").launch.uses_addition("group.next()")
        self._turn = (self._turn + 1) % len(self._tiles)
        return self.current()


def _check_address(buffer: Buffer, position: int) -> None:
    what = f"buffer {position} of the group, {buffer.size} bytes," if position else f"a tile of {buffer.size} bytes"
    if buffer.address % ALIGNMENT:
        raise AddressError(
            f"{what} starts at {buffer.address:#x}, which is not a multiple of {ALIGNMENT}",
            f"pad the tile's size to a multiple of {ALIGNMENT}"
            if position
            else f"use {buffer.address + -buffer.address % ALIGNMENT:#x}",
        )
    if not 0 <= buffer.address <= BUFFER_BYTES - buffer.size:
        raise AddressError(
            f"{what} lies at {buffer.address:#x} to {buffer.address + buffer.size:#x}, "
            f"outside the Unified Buffer's 0x0 to {BUFFER_BYTES:#x} ({BUFFER_BYTES // 1024} KiB)",
            "use a lower address, a smaller tile or fewer buffers",
        )


@documented
def make_tile_group(type: TileType, addrs: int, mutex_ids: Sequence[int] | None = None) -> TileGroup:
    """Place tiles in the core's buffer: one for each mutex id, laid end to end.

    Parameters
    ----------
    type : TileType
        The shape and the element type of each tile.
    addrs : int
        The first tile's address in bytes, which is a multiple of 32.
    mutex_ids : sequence of int, optional
        With `auto_mutex`, operations on tiles that share an id are ordered. Without
        any ids there is one tile, which only barriers order.

    Returns
    -------
    TileGroup
        Its `current()` gives the present tile, and `next()` moves on to another.

    Examples
    --------
    {kernel}
    ...         pl.sqrt(b, a)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[1.0, 2.0], [4.0, 3.0]]
    """
    core = current_core("make_tile_group")
    if not isinstance(type, TileType):
        raise ArgumentError(f"type is {type!r}", "pass a pl.TileType")
    if not hasattr(addrs, "__index__"):
        raise ArgumentError(f"addrs is {addrs!r}", "pass the first buffer's address as one whole number")
    mutexes = (None,) if mutex_ids is None else integers(mutex_ids, "mutex_ids")
    if not mutexes:
        raise ArgumentError("mutex_ids is empty", "give one id for each buffer")
    if mutex_ids is None:
        core.launch.uses_addition("a group with no mutex_ids")
    if len(mutexes) > 1:
        core.launch.uses_addition("a group of several buffers")
    tiles: list[Tile] = []
    address = int(addrs)
    for mutex in mutexes:
        buffer = Buffer(type, address, mutex, user_location(), group=int(addrs))
        core.launch.trace.buffers.append(buffer)
        _check_address(buffer, len(tiles))
        tiles.append(Tile(core, buffer, type.valid_shape))
        address += buffer.size
    return TileGroup(tiles)


@documented
def set_validshape(tile: Tile, shape: Sequence[int]) -> None:
    """Set how many rows and columns later operations use. The tile's bytes do not move.

    Parameters
    ----------
    tile : Tile
        The tile to change.
    shape : pair of int
        The rows and the columns. They must lie within the tile's physical shape.

    Examples
    --------
    {kernel}
    ...         pl.set_validshape(a, [1, 2])
    ...         pl.fill(a, 0)
    ...         pl.set_validshape(a, [2, 2])
    ...         pl.store(y, a, [0, 0])
    {run}
    [[0.0, 0.0], [16.0, 9.0]]
    """
    tile = own_tile(current_core("set_validshape"), tile, "the first argument")
    valid = integers(shape, "the valid shape", 2)
    check_valid_shape(valid, tile.shape)
    tile._valid = valid
