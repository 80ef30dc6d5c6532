"""Element-wise arithmetic, each as `op(out, sources...)`. An `out` with an empty valid region returns at once."""

from __future__ import annotations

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
from tilefold.language.shared_docs import operation_docstring
from tilefold.language.tiles import Tile

F = TypeVar("F", bound=Callable[..., None])


def _named(function: F, name: str, docstring: str) -> F:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = docstring
    return function


def _partial(name: str, arithmetic: str, result_name: str, output: str) -> Callable[[Tile, Tile, Tile], None]:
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

    summary = f"Give the {result_name} where both sources are valid, and a copy where only one is."
    steps = ["pl.set_validshape(b, [1, 2])", "pl.fill(b, 3)", f"pl.{name}(a, a, b)"]
    return _named(operation, name, operation_docstring(summary, "out, partial_sources", steps, output))


def _binary(name: str, summary: str, output: str) -> Callable[[Tile, Tile, Tile | float], None]:
    def operation(out: Tile, src0: Tile, src1: Tile | float) -> None:
        tiles = {"out": out, "src0": src0} | without_scalars(src1=src1)
        core = begin(name, **tiles)
        require_one_type(name, **tiles)
        if name == "div":
            require_float(name, out)
        if result := out._access():
            core.record(name, "binary", (result,), *broadcast_pair(name, src0, src1, result.shape))

    return _named(operation, name, operation_docstring(summary, "out, src0, src1", [f"pl.{name}(a, a, 5)"], output))


def _unary(name: str, summary: str, output: str, steps: list[str] | None = None) -> Callable[[Tile, Tile], None]:
    def operation(out: Tile, src: Tile) -> None:
        core = begin(name, out=out, src=src)
        if name != "cast":
            require_one_type(name, out=out, src=src)
        if name in ("sqrt", "rsqrt", "exp", "log"):
            require_float(name, out)
        if result := out._access():
            core.record(name, "unary", (result,), (shaped(name, "src", src, result.shape),), None)

    return _named(operation, name, operation_docstring(summary, "out, src", steps or [f"pl.{name}(a, a)"], output))


# Each `output` is what the docstring's example prints, for the input [[1, 4], [16, 9]].
partadd = _partial("partadd", "add", "sum", output="[[4.0, 7.0], [16.0, 9.0]]")
partmul = _partial("partmul", "mul", "product", output="[[3.0, 12.0], [16.0, 9.0]]")
partmax = _partial("partmax", "maximum", "larger", output="[[3.0, 4.0], [16.0, 9.0]]")
partmin = _partial("partmin", "minimum", "smaller", output="[[1.0, 3.0], [16.0, 9.0]]")
add = _binary("add", "Compute `src0 + src1`.", output="[[6.0, 9.0], [21.0, 14.0]]")
sub = _binary("sub", "Compute `src0 - src1`.", output="[[-4.0, -1.0], [11.0, 4.0]]")
mul = _binary("mul", "Compute `src0 * src1`.", output="[[5.0, 20.0], [80.0, 45.0]]")
div = _binary("div", "Compute `src0 / src1`, for floats.", output="[[0.2, 0.8], [3.2, 1.8]]")
maximum = _binary("maximum", "Take the larger, or NaN if either is NaN.", output="[[5.0, 5.0], [16.0, 9.0]]")
minimum = _binary("minimum", "Take the smaller, or NaN if either is NaN.", output="[[1.0, 4.0], [5.0, 5.0]]")
abs = _unary(
    "abs", "Take the absolute value.", steps=["pl.sub(a, a, 5)", "pl.abs(a, a)"], output="[[4.0, 1.0], [11.0, 4.0]]"
)
sqrt = _unary("sqrt", "Take the square root, for floats.", output="[[1.0, 2.0], [4.0, 3.0]]")
rsqrt = _unary("rsqrt", "Take one over the square root, for floats.", output="[[1.0, 0.5], [0.25, 0.33]]")
log = _unary("log", "Take the natural logarithm, for floats.", output="[[0.0, 1.39], [2.77, 2.2]]")
exp = _unary(
    "exp",
    "Take the exponential, for floats.",
    steps=["pl.div(a, a, 4)", "pl.exp(a, a)"],
    output="[[1.28, 2.72], [54.6, 9.49]]",
)
cast = _unary(
    "cast",
    "Convert to the type of `out`: to nearest, ties to even. Integers saturate, and take NaN to 0.",
    steps=[
        "small = pl.TileType([2, 2], pl.DT_INT8)",
        "c = pl.make_tile_group(small, addrs=64, mutex_ids=[2]).current()",
        "pl.mul(a, a, 10)",
        "pl.cast(c, a)",
        "pl.cast(a, c)",
    ],
    output="[[10.0, 40.0], [127.0, 90.0]]",
)
