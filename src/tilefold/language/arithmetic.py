"""The vector operations, each as `op(out, sources...)`. An `out` with an empty valid region returns at once."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

import tilefold
from tilefold.dtypes import integer_range, is_float
from tilefold.language.errors import ArgumentError, ConstraintError, PlatformError
from tilefold.language.recorder import Core, vector_core
from tilefold.language.tiles import Tile, own_tile
from tilefold.language.trace import Access
from tilefold.modes import EXTREMES, ReduceMode, as_mode
from tilefold.ops.reduce import element_bits

F = TypeVar("F", bound=Callable[..., None])


def _begin(name: str, **tiles: object) -> Core:
    core = vector_core(name)
    for role, tile in tiles.items():
        own_tile(core, tile, f"{role} of {name}")
    return core


def _require_same(name: str, what: str, fix: str, **values: object) -> None:
    if len(set(values.values())) > 1:
        listed = ", ".join(f"{role} {list(v) if isinstance(v, tuple) else v}" for role, v in values.items())
        raise ConstraintError(f"{name} needs one {what}, but has {listed}", fix)


def _require_one_type(name: str, **tiles: Tile) -> None:
    _require_same(name, "element type", "convert with pl.cast", **{role: tile.dtype for role, tile in tiles.items()})


def _require_float(name: str, tile: Tile) -> None:
    if not is_float(tile.dtype.numpy):
        raise ConstraintError(f"{name} is not defined for {tile.dtype}", "pl.cast to a float type first")


def _shaped(name: str, role: str, tile: Tile, *allowed: tuple[int, ...]) -> Access:
    access = tile._access()
    if access is None or access.shape not in allowed:
        options = " or ".join(str(list(shape)) for shape in dict.fromkeys(allowed))
        raise ConstraintError(
            f"{role} of {name} has valid shape {list(tile.valid_shape)}, but must have {options}",
            "call pl.set_validshape on each tile of the operation",
        )
    return access


def _bits(value: Any, tile: Tile) -> int:
    try:
        return element_bits(value, tile.dtype.numpy, "the scalar")
    except (TypeError, ValueError) as error:
        raise ArgumentError(str(error), f"pass a number that a {tile.dtype} tile can hold") from None


def _named(function: F, name: str, summary: str) -> F:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return function


def _partial(name: str, arithmetic: str) -> Callable[[Tile, Tile, Tile], None]:
    def operation(out: Tile, src0: Tile, src1: Tile) -> None:
        core = _begin(name, out=out, src0=src0, src1=src1)
        if name == "partadd" and core.launch.series != "950":
            raise PlatformError(f"partadd does not exist on {core.launch.series}", "use jit(platform='950')")
        _require_one_type(name, out=out, src0=src0, src1=src1)
        fix = "declare the three tiles alike, and mark the smaller region with pl.set_validshape"
        _require_same(name, "physical shape", fix, out=out.shape, src0=src0.shape, src1=src1.shape)
        if (result := out._access()) is None:
            return
        sources = [src0._access(), src1._access()]
        (rows, columns), shapes = result.shape, (src0.valid_shape, src1.valid_shape)
        if result.shape not in shapes or any(shape[0] > rows or shape[1] > columns for shape in shapes):
            raise ConstraintError(
                f"{name} has valid shapes out {list(result.shape)}, src0 {list(shapes[0])}, src1 {list(shapes[1])}",
                "make one source's valid shape equal out's, and the other's no larger in rows or columns",
            )
        larger_first = sources if shapes[0] == result.shape else sources[::-1]
        core.record(name, "part", (result,), tuple(filter(None, larger_first)), arithmetic)

    return _named(operation, name, f"`{arithmetic}` where both sources are valid, and a copy where only one is.")


def _binary(name: str, meaning: str) -> Callable[[Tile, Tile, Tile | float], None]:
    def operation(out: Tile, src0: Tile, src1: Tile | float) -> None:
        tiles = {"out": out, "src0": src0} | ({} if np.isscalar(src1) else {"src1": src1})
        core = _begin(name, **tiles)
        _require_one_type(name, **tiles)  # type: ignore[arg-type]
        if name == "div":
            _require_float(name, out)
        if (result := out._access()) is None:
            return
        first, (rows, columns) = _shaped(name, "src0", src0, result.shape), result.shape
        if isinstance(src1, Tile):
            second = _shaped(name, "src1", src1, result.shape, (1, columns), (rows, 1), (1, 1))
            core.record(name, "binary", (result,), (first, second), None)
        else:
            core.record(name, "binary", (result,), (first,), _bits(src1, out))

    return _named(operation, name, f"{meaning}. `src1` is a tile, one row, one column or a scalar.")


def _unary(name: str, summary: str) -> Callable[[Tile, Tile], None]:
    def operation(out: Tile, src: Tile) -> None:
        core = _begin(name, out=out, src=src)
        if name != "cast":
            _require_one_type(name, out=out, src=src)
        if name in ("sqrt", "exp"):
            _require_float(name, out)
        if result := out._access():
            core.record(name, "unary", (result,), (_shaped(name, "src", src, result.shape),), None)

    return _named(operation, name, summary)


partadd = _partial("partadd", "add")
partmul = _partial("partmul", "mul")
partmax = _partial("partmax", "maximum")
partmin = _partial("partmin", "minimum")
add = _binary("add", "`src0 + src1`")
sub = _binary("sub", "`src0 - src1`")
mul = _binary("mul", "`src0 * src1`")
div = _binary("div", "`src0 / src1`, for floats")
maximum = _binary("maximum", "The larger, or NaN if either is")
minimum = _binary("minimum", "The smaller, or NaN if either is")
abs = _unary("abs", "The absolute value.")
sqrt = _unary("sqrt", "The square root, for floats.")
exp = _unary("exp", "The exponential, for floats.")
cast = _unary("cast", "Convert to `out`'s type: to nearest, ties to even. Integers saturate, and take NaN to 0.")


def fill(out: Tile, value: float) -> None:
    """Set the valid region to one value."""
    core = _begin("fill", out=out)
    if result := out._access():
        core.record("fill", "fill", (result,), (), _bits(value, out))


def _reduced(name: str, src: Tile, axis: object) -> tuple[int, tuple[int, ...]]:
    """The axis, and the valid shape of the result."""
    if not isinstance(axis, int | np.integer) or isinstance(axis, bool) or not -2 <= axis < 2:
        raise ArgumentError(f"the axis of {name} is {axis!r}", "use 0 to get one row, or 1 to get one column")
    src._access()
    rows, columns = src.valid_shape
    return int(axis) % 2, (rows, 1) if axis % 2 else (1, columns)


def _no_elements(name: str, src: Tile) -> ConstraintError:
    return ConstraintError(f"{name} of valid shape {list(src.valid_shape)} has no result", "skip it for an empty tile")


def reduce(out: Tile, src: Tile, mode: ReduceMode | int | str, axis: int) -> None:
    """`tilefold.reduce` of the valid region, as one row (axis 0) or one column (axis 1) of `out`'s type."""
    core = _begin("reduce", out=out, src=src)
    try:
        mode = as_mode(mode)
    except ValueError as error:
        raise ArgumentError(str(error), "pass one of those names or numbers") from None
    if out._access() is None:
        return
    axis, shape = _reduced("reduce", src, axis)
    result = _shaped("reduce", "out", out, shape)
    if source := src._access():
        core.record("reduce", "reduce", (result,), (source,), (axis, mode))
    elif mode in EXTREMES:
        raise _no_elements(mode.name.lower(), src)
    else:
        core.record("reduce", "fill", (result,), (), _bits(tilefold.reduce([], mode, dtype=out.dtype.numpy), out))


def nanmedian_dim(values: Tile, indices: Tile, src: Tile, axis: int) -> None:
    """`tilefold.nanmedian_dim` of the valid region, as one row (axis 0) or column (axis 1) of each result's type."""
    name = "nanmedian_dim"
    core = _begin(name, values=values, indices=indices, src=src)
    if values._access() is None:
        return
    axis, shape = _reduced(name, src, axis)
    results = _shaped(name, "values", values, shape), _shaped(name, "indices", indices, shape)
    if (source := src._access()) is None:
        raise _no_elements(name, src)
    last = source.shape[axis] - 1
    if is_float(indices.dtype.numpy) or integer_range(indices.dtype.numpy)[1] < last:
        raise ConstraintError(f"a {indices.dtype} tile cannot hold indices up to {last}", "use DT_INT32 or DT_INT64")
    core.record(name, "median", results, (source,), (axis, None))
