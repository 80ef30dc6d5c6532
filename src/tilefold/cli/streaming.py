"""Reduce files a block at a time, in bounded memory, with a progress bar on a terminal."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tilefold.cli import scratch
from tilefold.cli.inputs import Source
from tilefold.dtypes import Array, DType
from tilefold.ops import median, reduce
from tilefold.ops.blocks import Block, blocks
from tilefold.ops.chunked import Search, Summation, unplaced
from tilefold.ops.operands import Operand

Request: TypeAlias = reduce.Request | median.Request

BLOCK_BYTES = 64 << 20
_SHORTEST_RUN_BYTES = 4096  # of a block's stretches in a file, where the reduced axes allow


class Outcome(NamedTuple):
    """What a request makes of a source."""

    axes: tuple[int, ...]  # those reduced
    leading: tuple[int, ...]  # the shape of the quantiles
    shape: tuple[int, ...]
    dtypes: tuple[DType, ...]


class _Step(NamedTuple):
    block: Block  # whole slices
    parts: list[Block] | None  # the pieces of the block for each pass, if it is too large to take at once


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
    is_large = math.prod(shape) * dtype.itemsize > 2 * BLOCK_BYTES
    return scratch.mapped_array(shape, dtype) if is_large else np.empty(shape, dtype)


def outcome_of(source: Source, request: Request) -> Outcome:
    described = unplaced(source.shape, source.dtype)
    if isinstance(request, reduce.Request):
        reduction = reduce.plan_call(request, described)
        return Outcome(reduction.axes, (), reduction.shape, (reduction.dtype,))
    selection, leading = median.plan_call(request, described), request.q_shape or ()
    return Outcome(selection.axes, leading, (*leading, *selection.shape), selection.dtypes)


def _sizes(block: Block) -> list[int]:
    return [cut.stop - cut.start for cut in block]


def _plan_steps(source: Source, outcome: Outcome, is_selection: bool) -> list[_Step]:
    axes, order, most = outcome.axes, source.innermost_first, BLOCK_BYTES // source.dtype.itemsize
    length = math.prod(source.shape[axis] for axis in axes)
    run = math.prod(source.shape[axis] for axis in order[: min(map(order.index, axes), default=0)])
    wide = min(run, _SHORTEST_RUN_BYTES // source.dtype.itemsize)
    slices = max(
        most // max(length, 2 * math.prod(outcome.leading)), wide if source.is_plain or not is_selection else 1
    )
    outer = blocks(source.shape, [axis for axis in order if axis not in axes], slices)
    if is_selection and source.is_plain:  # selecting in place takes no memory, however long the slices are
        return [_Step(block, None) for block in outer]
    inner = [blocks(_sizes(block), [axis for axis in order if axis in axes], most // slices) for block in outer]
    return [_Step(block, parts if len(inner[0]) > 1 else None) for block, parts in zip(outer, inner, strict=True)]


def _at_once(x: object, request: Request) -> list[Any]:
    if isinstance(request, reduce.Request):
        return [reduce.reduce(x, None, None, request)]
    return median.select(x, None, dict.fromkeys(request.result_names), request)


def _first_state(source: Source, request: Request, block: Block) -> Summation | Search:
    if isinstance(request, reduce.Request):
        return Summation(request, _sizes(block), source.dtype)
    return Search(request, _sizes(block), source.dtype)


def _in_passes(source: Source, request: Request, block: Block, parts: list[Block], advance: Callable[[], None]) -> Any:
    state = _first_state(source, request, block)
    for _ in range(state.passes):
        total = None
        for part in parts:
            inside = tuple(slice(a.start + b.start, a.start + b.stop) for a, b in zip(block, part, strict=True))
            finding = state.scan(Operand(source[inside]), [cut.start for cut in part])
            total = finding if total is None else state.combine(total, finding)
            advance()
        state = state.advance(total)  # type: ignore[arg-type]
    return state.results()


def _run_steps(source: Source, request: Request, outcome: Outcome, steps: list[_Step]) -> list[Array]:
    """The request and the results keep the reduced axes."""
    shape = tuple(1 if axis in outcome.axes else size for axis, size in enumerate(source.shape))
    results = [new_result((*outcome.leading, *shape), dtype) for dtype in outcome.dtypes]
    passes = _first_state(source, request, steps[0].block).passes if steps[0].parts else 1
    read = source.frames if source.is_stack and outcome.axes == (0,) else source.__getitem__
    with _progress(sum(passes * len(parts) if parts else 1 for _, parts in steps)) as advance:
        for block, parts in steps:
            if parts:
                found = _in_passes(source, request, block, parts, advance)
            else:
                found = _at_once(read(block), request)
                advance()
            place: Any = ..., *(slice(None) if axis in outcome.axes else cut for axis, cut in enumerate(block))
            for result, part in zip(results, found, strict=True):
                result[place] = part
    return results


def compute(source: Source, request: Request) -> list[Array]:
    outcome = outcome_of(source, request)
    if 0 in source.shape:  # all slices are alike, so one stands for any number
        sample = np.empty([min(size, 1) for size in source.shape], source.dtype)
        return [np.broadcast_to(result, outcome.shape) for result in _at_once(sample, request)]
    steps = _plan_steps(source, outcome, isinstance(request, median.Request))
    results = _run_steps(source, request._replace(keepdims=True), outcome, steps)
    return [result.reshape(outcome.shape) for result in results]
