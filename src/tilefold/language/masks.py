"""Make a mask, and choose by one."""

from __future__ import annotations

from tilefold.language.declarations import DT_UINT8
from tilefold.language.errors import ArgumentError, ConstraintError
from tilefold.language.operands import begin, broadcast_pair, require_one_type, scalar_bits, shaped, without_scalars
from tilefold.language.shared_docs import documented
from tilefold.language.tiles import Tile

_RELATIONS = ("<", "<=", "==", "!=", ">=", ">")


def _require_mask(name: str, role: str, tile: Tile) -> None:
    if tile.dtype != DT_UINT8:
        raise ConstraintError(f"{role} of {name} is {tile.dtype}, but a mask is DT_UINT8", "declare it as DT_UINT8")


@documented
def compare(out: Tile, src0: Tile, src1: Tile | float, relation: str) -> None:
    """Give 1 where `src0 relation src1` holds, and 0 elsewhere.

    Parameters
    ----------
    out : Tile
        Receives the mask. Its type is `DT_UINT8`.
    {src0, src1}
    relation : {"<", "<=", "==", "!=", ">=", ">"}
        The comparison. -0 equals +0, and only "!=" holds for NaN.

    Examples
    --------
    {kernel}
    ...         flags = pl.TileType([2, 2], pl.DT_UINT8)
    ...         large = pl.make_tile_group(flags, addrs=64, mutex_ids=[2]).current()
    ...         pl.compare(large, a, 5, ">")
    ...         pl.cast(b, large)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[0.0, 0.0], [1.0, 1.0]]
    """
    sources = {"src0": src0} | without_scalars(src1=src1)
    core = begin("compare", out=out, **sources)
    if not isinstance(relation, str) or relation not in _RELATIONS:
        raise ArgumentError(f"the relation of compare is {relation!r}", f"pass one of {list(_RELATIONS)}")
    _require_mask("compare", "out", out)
    require_one_type("compare", **sources)
    if result := out._access():
        tiles, scalar = broadcast_pair("compare", src0, src1, result.shape)
        core.record("compare", "compare", (result,), tiles, (str(relation), scalar))


@documented
def select(out: Tile, mask: Tile, src0: Tile | float, src1: Tile | float) -> None:
    """Take `src0` where the mask is nonzero and `src1` elsewhere, bit for bit.

    Parameters
    ----------
    {out}
    mask : Tile
        Its type is `DT_UINT8`. Every tile has the valid shape of `out`.
    src0 : Tile or number
        The values where the mask is nonzero.
    src1 : Tile or number
        The values where it is 0.

    Examples
    --------
    {kernel}
    ...         flags = pl.TileType([2, 2], pl.DT_UINT8)
    ...         large = pl.make_tile_group(flags, addrs=64, mutex_ids=[2]).current()
    ...         pl.compare(large, a, 5, ">")
    ...         pl.select(b, large, -1, a)
    ...         pl.store(y, b, [0, 0])
    {run}
    [[1.0, 4.0], [-1.0, -1.0]]
    """
    sources = without_scalars(src0=src0, src1=src1)
    core = begin("select", out=out, mask=mask, **sources)
    _require_mask("select", "mask", mask)
    require_one_type("select", out=out, **sources)
    if result := out._access():
        tiles = tuple(shaped("select", role, tile, result.shape) for role, tile in ({"mask": mask} | sources).items())
        scalars = tuple(None if isinstance(source, Tile) else scalar_bits(source, out) for source in (src0, src1))
        core.record("select", "select", (result,), tiles, scalars)
