"""Element-wise arithmetic, each as `op(out, sources...)`. An `out` with an empty valid region returns at once."""

from collections.abc import Callable
from typing import TypeVar

from tilefold.language.errors import ConstraintError, PlatformError
from tilefold.language.operands import (
    begin,
    broadcast_pair,
    require_float,
    require_one_type,
    require_same,
    shaped,
    without_scalars,
)
from tilefold.language.tiles import Tile

F = TypeVar("F", bound=Callable[..., None])


def _named(function: F, name: str, summary: str) -> F:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return function


def _partial(name: str, arithmetic: str) -> Callable[[Tile, Tile, Tile], None]:
    def operation(out: Tile, src0: Tile, src1: Tile) -> None:
        core = begin(name, out=out, src0=src0, src1=src1)
        if name == "partadd" and core.launch.series != "950":
            raise PlatformError(f"partadd does not exist on {core.launch.series}", "use jit(platform='950')")
        require_one_type(name, out=out, src0=src0, src1=src1)
        fix = "declare the three tiles alike, and mark the smaller region with pl.set_validshape"
        require_same(name, "physical shape", fix, out=out.shape, src0=src0.shape, src1=src1.shape)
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
        tiles = {"out": out, "src0": src0} | without_scalars(src1=src1)
        core = begin(name, **tiles)
        require_one_type(name, **tiles)
        if name == "div":
            require_float(name, out)
        if result := out._access():
            core.record(name, "binary", (result,), *broadcast_pair(name, src0, src1, result.shape))

    return _named(operation, name, f"{meaning}. `src1` is a tile, one row, one column or a scalar.")


def _unary(name: str, summary: str) -> Callable[[Tile, Tile], None]:
    def operation(out: Tile, src: Tile) -> None:
        core = begin(name, out=out, src=src)
        if name != "cast":
            require_one_type(name, out=out, src=src)
        if name in ("sqrt", "rsqrt", "exp", "log"):
            require_float(name, out)
        if result := out._access():
            core.record(name, "unary", (result,), (shaped(name, "src", src, result.shape),), None)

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
rsqrt = _unary("rsqrt", "One over the square root, for floats.")
log = _unary("log", "The natural logarithm, for floats.")
exp = _unary("exp", "The exponential, for floats.")
cast = _unary("cast", "Convert to `out`'s type: to nearest, ties to even. Integers saturate, and take NaN to 0.")
