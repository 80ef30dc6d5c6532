"""Selection in slices that are too large to gather: a graph of passes over all chunks.

Each pass computes the chunks anew, once the last has ended, so that none has to be kept.
`dask.graph_manipulation.bind` is meant for this, but it loses dependencies in graphs with a slice or a rechunk.
"""

import gc
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import methodcaller
from typing import Any, TypeAlias

import numpy as np
from dask.base import tokenize
from dask.core import flatten, toposort
from dask.task_spec import Task, TaskRef

from tilefold.backends.chunks.passes import Passes
from tilefold.backends.dask.inputs import Lazy

Graph: TypeAlias = dict[Hashable, Any]
Position: TypeAlias = tuple[int, ...]  # of a chunk, in the grid of chunks

_FAN_IN = 8  # findings that one task combines


def _combine(state: Passes, *findings: object) -> object:
    return state.combine(*findings)


def _advance(state: Passes, finding: object) -> Passes:
    return state.advance(finding)


def _after(value: object, gate: None) -> object:
    """Give `value`. As a task, this waits for `gate`."""
    return value


def _nothing(*inputs: object) -> None:
    return None


def _copyable(arrays: Sequence[Lazy]) -> Graph | None:
    """Give the arrays' tasks, inputs first, or None if they cannot be copied.

    Their results then have to be kept between passes, and spilled if need be.
    """
    try:
        from dask._task_spec import convert_legacy_graph
    except ImportError:
        return None
    nodes: Graph = {}
    for x in arrays:
        nodes |= convert_legacy_graph(dict(x.__dask_optimize__(x.__dask_graph__(), x.__dask_keys__())))
    if any(type(node).__module__.startswith("distributed") and isinstance(node, Task) for node in nodes.values()):
        return None  # a peer-to-peer shuffle finds its tasks by name
    inputs = {key: {other for other in node.dependencies if other in nodes} for key, node in nodes.items()}
    return {key: nodes[key] for key in toposort(nodes, inputs)}


def _copy(nodes: Graph, gate: str, graph: Graph) -> dict[Hashable, Hashable]:
    """Add copies of the tasks, which start once `gate` is done, and give their keys. Stored data is shared."""
    copies: dict[Hashable, Hashable] = {}
    for key, node in nodes.items():
        copy = (f"{key[0]}-{gate}", *key[1:]) if isinstance(key, tuple) else f"{key}-{gate}"
        if inputs := {other: copies[other] for other in node.dependencies if other in copies}:
            graph[copy] = node.substitute(inputs, key=copy)
            copies[key] = copy
        elif isinstance(node, Task):  # It has no copied input to wait for, so it waits for the gate itself.
            graph[copy] = Task(copy, _after, node, TaskRef(gate))
            copies[key] = copy
        else:
            graph[key] = node
    return copies


def _add(graph: Graph, key: Hashable, function: Callable[..., object], *arguments: object) -> TaskRef:
    graph[key] = Task(key, function, *arguments)
    return TaskRef(key)


def _chunk_keys(x: Lazy) -> dict[Position, Hashable]:
    return dict(zip(np.ndindex(x.numblocks), flatten(x.__dask_keys__()), strict=True))


def _advanced(graph: Graph, name: str, group: Position, search: object, findings: list[TaskRef]) -> TaskRef:
    """Add the tasks that combine one search's findings in a tree, and the one that then advances the search."""
    while len(findings) > 1:
        key = f"tilefold-combine-{name}", *group, len(findings)
        starts = range(0, len(findings), _FAN_IN)
        findings = [_add(graph, (*key, i), _combine, search, *findings[i : i + _FAN_IN]) for i in starts]
    return _add(graph, (f"tilefold-advance-{name}", *group), _advance, search, findings[0])


def _chunk_at(keys: dict[Position, Hashable], at: Position) -> Hashable:
    """Find a chunk's key. A mask has only one chunk along an axis that it is broadcast over."""
    last = next(reversed(keys))
    return keys[tuple(map(min, at, last))]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector. Making many tasks sets it off, for nothing, at a quarter of the planning's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def searched(
    scan: Callable[..., object],
    arrays: Sequence[Lazy],
    axes: tuple[int, ...],
    first: dict[Position, Passes],
    like: Lazy,
) -> Lazy:
    """Make an array with the name and chunks of `like`, in which each chunk is the list of one search's results.

    `first` has the starting state of each search. A search covers the chunks that differ only along `axes`.
    """
    keys = [_chunk_keys(array) for array in arrays]
    nodes = _copyable(arrays)
    graph: Graph = {} if nodes else {key: task for x in arrays for key, task in x.__dask_graph__().items()}
    starts = [np.cumsum((0, *cut)).tolist() for cut in arrays[0].chunks]
    searches: Mapping[Position, object] = first
    passes = next(iter(first.values())).passes
    for step in range(passes):
        name = tokenize(like.name, step)
        # The gate is done once every search has ended the pass before this one.
        gate = _add(graph, f"pass-{name}", _nothing, *(searches.values() if step else ()))
        copies = _copy(nodes or {}, gate.key, graph)
        findings: dict[Position, list[TaskRef]] = {group: [] for group in searches}
        for at in keys[0]:
            group = tuple(0 if axis in axes else number for axis, number in enumerate(at))
            start = [starts[axis][number] for axis, number in enumerate(at)]
            chunks = [TaskRef(copies.get(key, key)) for key in (_chunk_at(own, at) for own in keys)]
            findings[group].append(_add(graph, (f"tilefold-scan-{name}", *at), scan, searches[group], start, *chunks))
        searches = {group: _advanced(graph, name, group, search, findings[group]) for group, search in searches.items()}
    for group, key in _chunk_keys(like).items():
        _add(graph, key, methodcaller("finish"), searches[group])
    rebuild, arguments = like.__dask_postpersist__()
    return rebuild(graph, *arguments)
