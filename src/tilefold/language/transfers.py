"""`load` and `store`."""

from __future__ import annotations

from collections.abc import Sequence

from tilefold.language.declarations import integers
from tilefold.language.errors import ArgumentError, BoundsError, KernelError
from tilefold.language.recorder import vector_core
from tilefold.language.shared_docs import documented
from tilefold.language.tiles import KernelTensor, Tile, own_tile
from tilefold.language.trace import Window

_USAGE = {"load": "pl.load(tile, tensor, offsets)", "store": "pl.store(tensor, tile, offsets)"}


def _transfer(name: str, tile: object, tensor: object, offsets: Sequence[int]) -> None:
    core = vector_core(name)
    if not isinstance(tensor, KernelTensor) or tensor._launch is not core.launch:
        raise ArgumentError(
            f"{name} needs one of the kernel's tensor arguments, not {type(tensor).__name__}", f"write {_USAGE[name]}"
        )
    tile = own_tile(core, tile, f"the tile of {name}")
    if tile.dtype.numpy != tensor.dtype.numpy:
        raise ArgumentError(
            f"{name} joins a {tile.dtype} tile and {tensor._name}, which is {tensor.dtype}",
            "use a tile of the tensor's type, and convert with pl.cast",
        )
    core.launch.trace.tried_a_transfer = True
    access = tile._access()
    if access is None:
        return
    window = Window(tensor._number, tensor._name, integers(offsets, "offsets", len(tensor._shape)), access.shape)
    if error := _out_of_bounds(name, window, tensor._shape):
        raise error
    if name == "load":
        core.record(name, name, (access,), (), window)
    elif tensor._writeable:
        core.record(name, name, (), (access,), window)
    else:
        raise ArgumentError(
            f"store writes {tensor._name}, which is read-only", "pass a writeable array that needs no gradient"
        )


def _out_of_bounds(name: str, window: Window, shape: tuple[int, ...]) -> KernelError | None:
    if len(shape) == 1 and window.shape[0] > 1:
        return BoundsError(
            f"{name} moves {window.shape[0]} rows, but {window.name} is 1-d", "use a valid shape of one row"
        )
    for at, count, size in zip(window.origin, window.extents, shape, strict=True):
        if not 0 <= at <= size - count:
            return BoundsError(
                f"{name} reaches {window}, outside the tensor's shape {list(shape)}",
                "correct the offsets, or shrink the valid shape at a ragged edge with pl.set_validshape",
            )
    return None


@documented
def load(tile: Tile, tensor: KernelTensor, offsets: Sequence[int]) -> None:
    """Fill a tile's valid region from a tensor.

    Parameters
    ----------
    tile : Tile
        Receives the elements. Its valid shape says how many.
    {tensor, offsets}

    Examples
    --------
    {kernel}
    ...         pl.store(y, a, [0, 0])
    {run}
    [[1.0, 4.0], [16.0, 9.0]]
    """
    _transfer("load", tile, tensor, offsets)


@documented
def store(tensor: KernelTensor, tile: Tile, offsets: Sequence[int]) -> None:
    """Write a tile's valid region to a tensor.

    Parameters
    ----------
    {tensor}
    tile : Tile
        Holds the elements. Its valid shape says how many.
    {offsets}

    Examples
    --------
    {kernel}
    ...         pl.set_validshape(a, [1, 2])
    ...         pl.store(y, a, [1, 0])
    {run}
    [[0.0, 0.0], [1.0, 4.0]]
    """
    _transfer("store", tile, tensor, offsets)
