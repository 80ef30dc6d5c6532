"""Make a mask, and choose by one."""

from tilefold.language.declarations import DT_UINT8
from tilefold.language.errors import ArgumentError, ConstraintError
from tilefold.language.operands import begin, broadcast_pair, require_one_type, scalar_bits, shaped, without_scalars
from tilefold.language.tiles import Tile

_RELATIONS = ("<", "<=", "==", "!=", ">=", ">")


def _require_mask(name: str, role: str, tile: Tile) -> None:
    if tile.dtype != DT_UINT8:
        raise ConstraintError(f"{role} of {name} is {tile.dtype}, but a mask is DT_UINT8", "declare it as DT_UINT8")


def compare(out: Tile, src0: Tile, src1: Tile | float, relation: str) -> None:
    """1 where `src0 relation src1` holds, else 0. `src1` is a tile, one row, one column or a scalar."""
    sources = {"src0": src0} | without_scalars(src1=src1)
    core = begin("compare", out=out, **sources)
    if not isinstance(relation, str) or relation not in _RELATIONS:
        raise ArgumentError(f"the relation of compare is {relation!r}", f"pass one of {list(_RELATIONS)}")
    _require_mask("compare", "out", out)
    require_one_type("compare", **sources)
    if result := out._access():
        tiles, scalar = broadcast_pair("compare", src0, src1, result.shape)
        core.record("compare", "compare", (result,), tiles, (str(relation), scalar))


def select(out: Tile, mask: Tile, src0: Tile | float, src1: Tile | float) -> None:
    """`src0` where the mask is nonzero, else `src1`, bit for bit. Either may be a scalar."""
    sources = without_scalars(src0=src0, src1=src1)
    core = begin("select", out=out, mask=mask, **sources)
    _require_mask("select", "mask", mask)
    require_one_type("select", out=out, **sources)
    if result := out._access():
        tiles = tuple(shaped("select", role, tile, result.shape) for role, tile in ({"mask": mask} | sources).items())
        scalars = tuple(None if isinstance(source, Tile) else scalar_bits(source, out) for source in (src0, src1))
        core.record("select", "select", (result,), tiles, scalars)
