"""The paragraphs that the docstrings share. An operation's example is a few lines between `{kernel}` and `{run}`."""

from tilefold.docstrings import filled_in, parameters_in, sharing

_PARAMETERS = """
out : Tile
    Receives the result in its valid region. The rest of it stays as it is.
src : Tile
    The input. Only its valid region is read.
src0 : Tile
    The first operand, with the valid shape of `out`.
src1 : Tile or number
    The second operand. It has that shape too, or is one row, one column, one
    element or a scalar.
indices : Tile
    Receives the indices. It may have any integer type that holds them.
axis : int
    0 gives one row, `[1, columns]`, and 1 gives one column, `[rows, 1]`.
tensor : Tensor
    One of the kernel's array arguments. It must have the tile's type.
offsets : sequence of int
    Where the tile's first element lies in the tensor, with a number for each axis.
"""

_OTHERS = {
    "partial_sources": """\
src0 : Tile
    The first operand. All three tiles have one physical shape and one type.
src1 : Tile
    The second. One of the two has the valid shape of `out`, and the other has no
    more rows or columns.""",
    "skipna_of_positions": """\
skipna : bool, default False
    Whether to pass over NaN, and give -1 where nothing is left. Floats then need
    signed `indices`. Otherwise the first NaN wins.""",
    "kernel": """\
>>> import numpy as np, tilefold.language as pl
>>> Matrix = pl.Tensor[[2, 2], pl.DT_FP32]
>>> kind = pl.TileType([2, 2], pl.DT_FP32)
>>> @pl.jit(auto_mutex=True)
... def kernel(x: Matrix, y: Matrix):
...     a = pl.make_tile_group(kind, addrs=0, mutex_ids=[0]).current()
...     b = pl.make_tile_group(kind, addrs=32, mutex_ids=[1]).current()
...     with pl.section_vector():
...         pl.load(a, x, [0, 0])""",
    "index_tile": """\
...         column = pl.TileType([2, 1], pl.DT_INT32)
...         where = pl.make_tile_group(column, addrs=64, mutex_ids=[2]).current()
...         pl.set_validshape(b, [2, 1])""",
    "run": """\
>>> y = np.zeros((2, 2), np.float32)
>>> kernel(np.float32([[1, 4], [16, 9]]), y)
>>> y.astype(float).round(2).tolist()""",
    "several_cores": """\
>>> import numpy as np, tilefold.language as pl
>>> @pl.jit(auto_mutex=True)
... def kernel(y: pl.Tensor[[3, 1], pl.DT_INT32]):
...     kind = pl.TileType([1, 1], pl.DT_INT32)
...     a = pl.make_tile_group(kind, addrs=0, mutex_ids=[0]).current()
...     with pl.section_vector():
...         pl.fill(a, pl.core_count() - pl.core_id())
...         pl.store(y, a, [pl.core_id(), 0])
>>> y = np.zeros((3, 1), np.int32)
>>> kernel[3](y)
>>> y.tolist()
[[3], [2], [1]]""",
}

_PARAGRAPHS = parameters_in(_PARAMETERS) | _OTHERS

documented = sharing(_PARAGRAPHS)


def operation_docstring(summary: str, parameters: str, steps: list[str], output: str) -> str:
    """Describe an element-wise operation. In its example, `steps` change the tile `a`, which ends up as `output`."""
    lines = [
        summary,
        "",
        "Parameters",
        "----------",
        "{" + parameters + "}",
        "",
        "Examples",
        "--------",
        "{kernel}",
        *(f"...         {step}" for step in steps),
        "...         pl.store(y, a, [0, 0])",
        "{run}",
        output,
    ]
    return filled_in("\n".join(lines), _PARAGRAPHS)
