"""Compute a statistic of files a block at a time, in bounded memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tilefold.backends import array, chunks
from tilefold.backends.chunks.passes import Passes
from tilefold.cli import scratch, steps
from tilefold.cli.progress import progress
from tilefold.cli.source import InputFiles
from tilefold.cli.steps import SliceBlock
from tilefold.core.blocks import Block
from tilefold.core.call import Call, Request, reduced_shape, resolve
from tilefold.core.operands import operand_of
from tilefold.dtypes import Array, DType


def new_result(shape: tuple[int, ...], dtype: DType) -> Array:
    """A large one lives in a temporary file."""
    is_large = math.prod(shape) * dtype.itemsize > 2 * steps.BLOCK_BYTES
    return scratch.mapped_array(shape, dtype) if is_large else np.empty(shape, dtype)


def _first_state(source: InputFiles, request: Request, block: Block) -> Passes:
    start = chunks.merger_of(request.statistic) or chunks.searcher_of(request.statistic)
    assert start, "only these have their slices cut into parts"
    return start(request, steps.sizes(block), source.dtype)


def _in_passes(
    source: InputFiles, request: Request, block: Block, parts: list[Block], advance: Callable[[], None]
) -> list[Array]:
    state = _first_state(source, request, block)
    for _ in range(state.passes):
        total = None
        for part in parts:
            inside = tuple(slice(a.start + b.start, a.start + b.stop) for a, b in zip(block, part, strict=True))
            operand = operand_of(source[inside], source.where(inside), None, source.weights(inside))
            finding = state.scan(operand, [cut.start for cut in part])
            total = finding if total is None else state.combine(total, finding)
            advance()
        state = state.advance(total)
    return state.finish()


def _run_steps(source: InputFiles, request: Request, call: Call, planned: list[SliceBlock]) -> list[Array]:
    """The request and the results keep the reduced axes."""
    shape = (*call.leading_shape, *reduced_shape(source.shape, call.axes, True))
    results = [new_result(shape, dtype) for dtype in call.dtypes]
    passes = _first_state(source, request, planned[0].block).passes if planned[0].parts else 1
    read = source.frames if source.is_stack and call.axes == (0,) else source.__getitem__
    with progress(sum(passes * len(parts) if parts else 1 for _, parts in planned)) as advance:
        for block, parts in planned:
            if parts:
                found = _in_passes(source, request, block, parts, advance)
            else:
                found = array.run(request, read(block), source.where(block), None, source.weights(block))
                advance()
            place: Any = ..., *(slice(None) if axis in call.axes else cut for axis, cut in enumerate(block))
            for result, part in zip(results, found, strict=True):
                result[place] = part
    return results


def compute(source: InputFiles, request: Request) -> list[Array]:
    call = resolve(request, source.shape, source.dtype)
    shape = (*call.leading_shape, *call.shape)
    if 0 in source.shape:  # all slices are alike, so one stands for any number
        sizes = [
            size if request.statistic.takes_dim and axis in call.axes else min(size, 1)
            for axis, size in enumerate(source.shape)
        ]
        sample = np.empty(sizes, source.dtype)
        return [
            np.broadcast_to(result, shape)
            for result in array.run(request, sample, weights=1 if request.statistic.takes_weights else None)
        ]
    results = _run_steps(source, request._replace(keepdims=True), call, steps.plan_steps(source, call))
    return [result.reshape(shape) for result in results]
