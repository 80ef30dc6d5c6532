"""Reduce files a block at a time, in bounded memory, with a progress bar on a terminal."""

import math
import mmap
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tilefold.cli.inputs import Source
from tilefold.dtypes import Array, DType
from tilefold.ops import median, reduce
from tilefold.ops.blocks import Block, blocks
from tilefold.ops.chunked import Search, Summation, unplaced
from tilefold.ops.operands import Operand

BLOCK_BYTES = 64 << 20
_SHORTEST_RUN_BYTES = 4096  # of a block's stretches in a file, where the reduced axes allow


@contextmanager
def _progress(steps: int) -> Iterator[Callable[[], None]]:
    if steps < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reducing", total=steps)
        yield lambda: bar.advance(task)


def new_result(shape: tuple[int, ...], dtype: DType) -> Array:
    """A large one lives in a temporary file."""
    size = math.prod(shape) * dtype.itemsize
    if size <= 2 * BLOCK_BYTES or not hasattr(os, "posix_fallocate"):
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as file:
        try:
            os.posix_fallocate(file.fileno(), 0, size)  # a full disk must show now, not as a crash on a later write
        except OSError as error:
            raise OSError(f"no room for a result of {size} bytes in {tempfile.gettempdir()} (TMPDIR)") from error
        return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size))


def _sizes(block: Block) -> list[int]:
    return [cut.stop - cut.start for cut in block]


def _in_passes(
    source: Source, state: Summation | Search, block: Block, parts: list[Block], step: Callable[[], None]
) -> Any:
    for _ in range(state.passes):
        total = None
        for part in parts:
            inside = tuple(slice(a.start + b.start, a.start + b.stop) for a, b in zip(block, part, strict=True))
            finding = state.scan(Operand(source[inside]), [cut.start for cut in part])
            total = finding if total is None else state.combine(total, finding)
            step()
        state = state.advance(total)  # type: ignore[arg-type]
    return state.results()


def compute(source: Source, request: reduce.Request | median.Request) -> list[Array]:
    described, most = unplaced(source.shape, source.dtype), BLOCK_BYTES // source.dtype.itemsize
    if isinstance(request, reduce.Request):
        call: Any = reduce.plan_call(request, described)
        leading, dtypes = (), [call.dtype]
    else:
        call = median.plan_call(request, described)
        leading, dtypes = request.q_shape or (), call.dtypes  # type: ignore[assignment]
    axes, order = call.axes, source.innermost_first
    kept, length = [axis for axis in order if axis not in axes], max(1, math.prod(source.shape[axis] for axis in axes))
    run = math.prod(source.shape[axis] for axis in order[: min(map(order.index, axes), default=0)])
    wide = min(run, _SHORTEST_RUN_BYTES // source.dtype.itemsize)
    is_selection = isinstance(request, median.Request)
    # A plain file is selected from in place, which takes no memory however long the slices are.
    slices = max(most // max(length, 2 * math.prod(leading)), wide if source.is_plain or not is_selection else 1)
    outer = blocks(source.shape, kept, slices)
    inner = [blocks(_sizes(block), [axis for axis in order if axis in axes], most // slices) for block in outer]
    is_whole = len(inner[0]) == 1 or (is_selection and source.is_plain) or 0 in source.shape
    per_block: Any = request._replace(keepdims=True)
    kind = Search if is_selection else Summation
    passes = 1 if is_whole else kind(per_block, _sizes(outer[0]), source.dtype).passes
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(source.shape))
    results = [new_result((*leading, *shape), dtype) for dtype in dtypes]

    with _progress(len(outer) if is_whole else passes * sum(map(len, inner))) as advance:

        def step() -> None:
            source.release()
            advance()

        for block, parts in zip(outer, inner, strict=True):
            if is_whole:
                found = _at_once(source.frames(block) if source.is_stack and axes == (0,) else source[block], per_block)
                step()
            else:
                found = _in_passes(source, kind(per_block, _sizes(block), source.dtype), block, parts, step)
            place: Any = ..., *(slice(None) if axis in axes else cut for axis, cut in enumerate(block))
            for result, part in zip(results, found, strict=True):
                result[place] = part
    return [result.reshape((*leading, *call.shape)) for result in results]


def _at_once(x: object, request: reduce.Request | median.Request) -> list[Any]:
    if isinstance(request, reduce.Request):
        return [reduce.reduce(x, None, None, request)]
    return median.select(x, None, dict.fromkeys(request.result_names), request)
