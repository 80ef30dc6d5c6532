"""Have Dask compute an array's chunks again, later, instead of keeping them.

`dask.graph_manipulation.bind` is meant for this, but it loses dependencies in graphs with a slice or a rechunk.
"""

from typing import Any

import dask
import dask.array as da
from dask._task_spec import convert_legacy_graph
from dask.core import flatten, toposort
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef


def _after(value: Any, gate: None) -> Any:
    return value


def regenerated(x: Any, gate: Any) -> Any:
    """The same array, made by tasks of its own that start once the delayed `gate` is done. Stored data is shared."""
    (x,) = dask.optimize(x)
    graph, suffix = convert_legacy_graph(dict(x.__dask_graph__())), f"-again-{dask.base.tokenize(gate.key)}"
    if any(type(node).__module__.startswith("distributed") and isinstance(node, Task) for node in graph.values()):
        return x  # a peer-to-peer shuffle finds its tasks by name, so its results are kept, and spilled if need be

    def renamed(key: Any) -> Any:
        return (f"{key[0]}{suffix}", *key[1:]) if isinstance(key, tuple) else f"{key}{suffix}"

    copied: set[Any] = set()
    layer = {}
    for key in toposort(graph, {key: node.dependencies & graph.keys() for key, node in graph.items()}):
        node = graph[key]
        inputs = {other: renamed(other) for other in node.dependencies & copied}
        if inputs:
            layer[renamed(key)] = node.substitute(inputs, key=renamed(key))
        elif isinstance(node, Task):
            layer[renamed(key)] = Task(renamed(key), _after, node, TaskRef(gate.key))
        else:
            continue
        copied.add(key)
    layer |= {renamed(key): Alias(renamed(key), key) for key in flatten(x.__dask_keys__()) if key not in copied}
    name = renamed(x.name)
    return da.Array(HighLevelGraph.from_collections(name, layer, [x, gate]), name, x.chunks, meta=x._meta)
